#!/usr/bin/env bats
# What a result depends on beside its declared files, and what the log must know for --resume to be right.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

setup() {
  isolate
  mkdir project && cd project || return
}

# ran OPTION...: resumes on ./log, and prints the names of the tasks that ran. Messages go to ../said.
ran() {
  local before
  touch log
  before=$(wc -l <log)
  run-task --log log --resume "$@" >/dev/null 2>../said || echo "status $?"
  tail -n +$((before + 1)) log | jq -r 'select(.start_us).name' | sort | words
}

said() { cat ../said; }

@test "a script, a settings file and a program on PATH are compared by content" {
  mkdir bin
  echo 'true' | tee bin/tool script >settings
  chmod +x bin/tool
  PATH=$PWD/bin:$PATH
  for command in 'sh script --config=settings tool' '-c|env tool && cd bin && sh ../script "$FILE"'; do
    if [[ $command == -c* ]]; then IFS='|' read -ra options <<<"$command"; else read -ra options <<<"$command"; fi
    export FILE=$PWD/settings
    same "$(ran --name t "${options[@]}")" t
    for file in script settings bin/tool; do
      touch $file
      same "touched $file: $(ran --name t "${options[@]}")" "touched $file: "
      echo true >>$file
      same "edited $file: $(ran --name t "${options[@]}")" "edited $file: t"
      has "$(said)" "--touch accepts"
    done
  done
  holds log 'all(.numerics.input_bytes == null)'
}

@test "a named file that has gone is no change, and one that has appeared is, unless it is empty" {
  seq 3 >a.fq
  same "$(ran --name t gzip -f a.fq)" t
  same "$(ran --name t gzip -f a.fq)" ""
  seq 4 >a.fq
  same "$(ran --name t gzip -f a.fq)" t
  same "$(ran --name u -c 'cat optional || true')" u
  touch optional
  same "$(ran --name u -c 'cat optional || true')" ""
  echo 1 >optional
  same "$(ran --name u -c 'cat optional || true')" u
}

@test "a program that gives way to the system's has changed" {
  mkdir bin
  printf '#!/bin/sh\n' >bin/sort
  chmod +x bin/sort
  same "$(PATH=$PWD/bin:$PATH ran --name t sort /dev/null >/dev/null; ran --name t sort /dev/null)" t
  same "$(ran --name t sort /dev/null)" ""
  holds log '.[-1].named == []'
}

@test "a table to which all append is no input" {
  echo 'echo $1 >>"$2"' >trial
  echo header >results.csv
  same "$(ran --vary n=1,2 sh trial '{n}' results.csv)" "n=1 n=2"
  same "$(ran --vary n=1..3 sh trial '{n}' results.csv)" n=3
  echo '# a comment' >>trial
  run-task --log log --touch --vary n=1..3 sh trial '{n}' results.csv
  same "$(ran --vary n=1..4 sh trial '{n}' results.csv)" n=4
  same "$(ran --vary n=1..4 sh trial '{n}' results.csv)" ""
  same "$(ran --vary m=1,2 -c '[ {m} = 1 ] || echo {m} >>results.csv')" "m=1 m=2"
  same "$(ran --vary m=1,2 -c '[ {m} = 1 ] || echo {m} >>results.csv')" ""
}

@test "a file that like tasks only read, or the task's own script, was edited if it changes under a task" {
  echo 1 >settings
  echo '[ -z "$EDIT" ] || [ $1 != 2 ] || echo "#" >>"$EDIT"' >trial
  for file in settings trial; do
    rm -f log
    same "$(EDIT=$file ran -j1 --vary n=1..3 sh trial '{n}' settings)" "n=1 n=2 n=3"
    has "$(said)" "n=2: '$file' changed while it ran"
    same "$(ran -j1 --vary n=1..3 sh trial '{n}' settings)" "n=1 n=2"
    same "$(ran -j1 --vary n=1..3 sh trial '{n}' settings)" ""
  done
}

@test "a program that a script builds and then runs is no edit" {
  touch program
  for expected in t ""; do same "$(ran --name t -c 'cp /bin/true program; chmod +x program; ./program')" "$expected"; done
}

@test "a variable that a script mentions counts, and a secret leaves no trace" {
  script='echo $MINQ $MY_TOKEN $SLURM_JOB_NAME'
  same "$(MINQ=20 MY_TOKEN=abcdefgh ran --name t -c "$script")" t
  same "$(MINQ=20 MY_TOKEN=hgfedcba SLURM_JOB_NAME=x OTHER=1 ran --name t -c "$script")" ""
  same "$(MINQ=30 ran --name t -c "$script")" t
  has "$(said)" "the variable 'MINQ' has changed"
  same "$(ran --name t -c "$script")" t
  holds log '.[0].variables | length == 1 and (.[0] | test("^MINQ=[0-9a-f]{8}$"))'
}

@test "a moved project runs nothing, and another checkout on its log does" {
  mkdir logs w
  step() { run-task --log "$1" --resume --name t --cwd "$PWD/w" --output o -c 'echo 1 >o' 2>&1; }
  step logs/
  cd .. && mv project moved && cd moved
  has "$(step logs/)" "up to date"
  mkdir -p ../other/w && cd ../other
  echo 1 >w/o
  has "$(step ../moved/logs/)" "it last ran in another directory"
  same "$(find .run-task-aside -type f | wc -l)" 1
}

@test "inputs count in their order, and stdin makes an edge" {
  printf '%s\n' a b >samples
  pipeline() {
    run-task --print-tasks --name copy --stdin all --stdout copy cat
    run-task --print-tasks --each samples --stdout '{}.out' echo
    run-task --print-tasks --name gather --input '*.out' --stdout all cat '{inputs}'
  }
  same "$(pipeline | ran --graph -) $(words <copy)" "a b copy gather a b"
  printf '%s\n' b a >samples
  same "$(pipeline | ran --graph -) $(words <copy)" "copy gather b a"
  same "$(pipeline | tsort-gb | tail -n 2 | words)" "gather copy"
}

@test "a flag counts as new each time, also between commands" {
  steps() {
    ran --name db --input in --output flag -c 'touch flag'
    ran --name use --input flag true
  }
  echo 1 >in
  same "$(steps | xargs)" "db use"
  touch flag
  cp -r . ../copy && cd ../copy
  same "$(steps | xargs)" ""
  echo 2 >in
  same "$(steps | xargs)" "db use"
  same "$(steps | xargs)" ""
}

@test "a task follows what it names in deps, even if that wrote the same" {
  printf '%s\n' '{"name":"a","cmd":"echo 1 >o","outputs":"o"}' '{"name":"b","cmd":"true","deps":["a"],"inputs":"tasks"}' >tasks
  ran --graph tasks
  same "$(ran --graph tasks --redo a)" "a b"
}

@test "above --hash-limit, a sample tells two files of one size and time apart" {
  seq 100000 >big
  same "$(ran --name t --hash-limit 1K --input big true)" t
  cp -p big same && mv same big
  same "$(ran --name t --hash-limit 1K --input big true)" ""
  tr 1 2 <big >other && touch -r big other && mv other big
  same "$(ran --name t --hash-limit 1K --input big true)" t
}

@test "an edit that keeps size, time and inode is seen" {
  echo old >in
  touch -d 2020-01-01 in
  ran --name t --input in true
  echo new >in
  touch -d 2020-01-01 in
  same "$(ran --name t --input in true)" t
}

@test "Python's cache and the log are no part of a directory" {
  mkdir -p src/__pycache__
  echo 1 >src/m.py
  same "$(ran --name t --input . true)" t
  echo 1 >src/__pycache__/m.pyc
  same "$(ran --name t --input . true)" ""
  echo 2 >src/m.py
  same "$(ran --name t --input . true)" t
}

@test "a file that many tasks name is read once, and once more in a copied tree" {
  head -c 30M /dev/zero >ref
  bytes_read() { run-task --log - run-task --log log --resume --vary n=1..12 -j4 true ref '{n}' 2>/dev/null | jq .read_bytes; }
  (($(bytes_read) / 1000000 < 45))
  cp -r . ../copy && cd ../copy
  (($(bytes_read) / 1000000 < 45))
  (($(bytes_read) / 1000000 < 15))
}

@test "--touch accepts edits to finished tasks that have no outputs, and does not finish the rest" {
  echo '[ $1 != 2 ]' >trial
  ran --vary n=1,2 sh trial '{n}'
  echo '# a comment' | cat - trial >new && mv new trial
  has "$(run-task --log log --resume --dry-run --vary n=1..3 sh trial '{n}' 2>&1 | head -n 1)" "'trial' has changed; --touch accepts"
  has "$(run-task --log log --touch --vary n=1..3 sh trial '{n}' 2>&1)" "recorded 1 task as done; left out 2"
  same "$(ran --vary n=1..3 sh trial '{n}' | words)" "status 1 n=2 n=3"
}

@test "a list from a pipe names the edited file before it runs anything" {
  echo 1 >a
  echo a | ran --each - cat
  echo 2 >a
  has "$(echo a | run-task --log log --resume --each - cat 2>&1 | head -n 1)" "'a' has changed; --touch accepts"
}

@test "the order of a log directory does not go by the clock" {
  step() { run-task --log logs/ --resume --name t -c "echo $1 >>result" 2>/dev/null; }
  step one
  mv logs/*.jsonl logs/9000000000000000-ahead.jsonl
  step two
  step two
  step one
  same "$(words <result)" "one two one"
}

@test "a task that was started and has no record is not done, and what it left running is ended" {
  mkfifo ../started
  echo '[ -z "$HANG" ] || { sleep 600 & echo $! $PPID >"$HANG"; wait; }' >step
  ran --vary n=1,2 sh step
  HANG=../started run-task --log log -j1 --vary n=1,2 sh step 3>&- &
  read -r child supervisor <../started
  kill -STOP $!
  kill -KILL "$supervisor" $!
  wait $! || true
  run ! is_gone "$child"
  same "$(run-task --log log --resume --dry-run --vary n=1,2 sh step 2>/dev/null | cut -f 1 | words)" "n=1 n=2"
  same "$(ran --vary n=1,2 sh step)" "n=1 n=2"
  is_gone "$child"
  same "$(ran --vary n=1,2 sh step) $(entries)" " log step"
}

@test "a grown request is remembered across a resume" {
  options=(--name t --retries 1 --timeout 100ms sleep 600)
  ran "${options[@]}"
  ran "${options[@]}"
  holds log 'map(.requested.timeout_us / 1000) == [100, 200, 200, 400]'
}

@test "a row's name comes from the columns that its task uses, in order of heading" {
  printf 'sample,note,lane\nA,x,1\n' >sheet.csv
  same "$(ran --table sheet.csv --vary k=1 echo '{sample}' '{lane}')" k=1,lane=1,sample=A
  same "$(ran --table sheet.csv --stdout '{}.out' echo '{sample}')" sample=A,note=x,lane=1
}

@test "a --print-tasks that fails ends its stream with a line that every reader refuses" {
  half() { echo '{"name":"a","cmd":"touch ran"}' && ! run-task --print-tasks "$@" 2>/dev/null; }
  for mistake in --no-such-option --table=absent.csv; do
    half "$mistake" true >tasks
    fails 1 "tasks:2: tasks are missing here" run-task --graph tasks
    run -1 run-task --graph tasks
    same "${#lines[@]}" 1
    fails 1 "tasks are missing here" tsort-gb tasks
    fails 1 "tasks are missing here" tsort-gb <(tail -n 1 tasks)
  done
  [ ! -e ran ]
}

@test "a script runs under bash -eo pipefail, or sh -e where there is no bash" {
  fails 1 "" run-task --log log -c 'false | true; echo reached'
  same "$output" ""
  fails 1 "" run-task --log log --wrap env -c 'false | true'
  fails 141 "SIGPIPE: a reader such as head" run-task --log log -c 'yes | head -n 1'
  same "$(run-task --log log --shell sh -c 'false | true; false; echo reached')" reached
  for wrap in "" "--wrap=$(type -P env)"; do
    # shellcheck disable=SC2086  # the option may be none
    fails 1 "" run-task --log log $wrap --env PATH=/nowhere -c 'false | true; echo reached; false; echo too far'
    same "$output" reached
  done
  fails 125 "has no place" run-task -c true extra
}

@test "a table to which only some tasks append is no input either" {
  printf '%s\n' '#!/bin/sh' '[ $(($1 % 2)) = 1 ] || echo $1 >>"$2"' >tool
  chmod +x tool
  for start in absent present; do
    rm -f log hits
    [[ $start == absent ]] || touch hits
    ran -j1 --vary n=1..8 ./tool '{n}' hits
    same "$start: $(ran -j1 --vary n=1..8 ./tool '{n}' hits)/$(words <hits)" "$start: /2 4 6 8"
  done
}

@test "a script behind a wrapper is the task's own, and a file that was only touched is still read" {
  printf '%s\n' '#!/bin/sh' 'touch "$1"; [ -z "$EDIT" ] || echo "#" >>"$0"' >tool
  chmod +x tool
  echo 1 >settings
  options=(--name t -c 'true; timeout 600 ./tool settings')
  EDIT=1 ran "${options[@]}"
  same "$(ran "${options[@]}")/$(ran "${options[@]}")" t/
  echo 2 >settings
  same "$(ran "${options[@]}")" t
}

@test "one command that is interrupted does not exit with 0, even if its program does" {
  mkfifo ../started
  run-task --log log --output o -c 'trap "exit 0" TERM; echo half >o; echo >../started; sleep 600 & wait' 3>&- &
  cat ../started
  kill $!
  ends_with 143 $!
}

@test "damaged notes of a killed run do not stop the next" {
  mkdir .log.live
  printf '\0\0\n\0\n' >.log.live/x.started
  same "$(ran --name t true) $(entries)" "t log"
}
