#!/usr/bin/env bats
# --observe in each mode, what it does when it cannot see, and that the task is otherwise just as it would have been.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"
# shellcheck source=tests/observing.bash
source "$BATS_TEST_DIRNAME/observing.bash"

setup() {
  enter_project
  echo 1 >file
  echo 'cat file' >script.sh
}

teardown() { close_terminal; }

task() { run-task --print-tasks "$@"; }
resume() { run-task --graph tasks --log log --resume --observe "${options[@]}"; }
options=()

@test "a list runs again only the tasks whose files have changed, from a file or from a pipe" {
  echo 'cat "in-$1"' >script.sh
  for source in '--vary x=a,b sh script.sh {x}' '--each - sh script.sh'; do
    rm -f log
    echo 1 | tee in-a in-b
    # shellcheck disable=SC2086,SC2317  # several words; runs() calls it
    resume() { printf '%s\n' a b | cat | run-task --log log --resume --observe $source || ((PIPESTATUS[2] == 0)); }
    runs_once 2
    echo 2 >in-b
    runs_once
    has "$messages" "'in-b'"
  done
}

@test "the key observe is printed, and a task may turn it off" {
  task --name a --observe sh script.sh >tasks
  holds tasks '.[0].observe == true'
  echo '{"name": "b", "observe": false, "cmd": "sh script.sh"}' >>tasks
  runs_once 2
  holds log 'map({(.name): .reads}) | add == {a: ["file", "script.sh"], b: null}'
  holds log 'map(select(.name == "b"))[0] | has("observed") | not'
}

@test "a finished task runs again when it is first observed, and not when --observe is dropped" {
  run-task --name it --log log --resume sh script.sh
  observe sh script.sh
  runs_once
  has "$messages" "it has not run under --observe; --touch accepts"
  # shellcheck disable=SC2317  # runs() calls it
  resume() { run-task --name it --log log --resume sh script.sh; }
  runs 0
  echo 2 >file
  runs_once
}

@test "--touch accepts an edit and goes on watching, and says where it has nothing to watch" {
  echo 'cat file; [ ! -e flag ] || cat flag; ls data' >script.sh
  mkdir data
  observe sh script.sh
  runs_once
  echo 2 | tee file flag data/new
  run-task --name it --log log --touch --observe sh script.sh
  runs 0
  for edited in file flag data/newer; do
    echo 33 >"$edited"
    runs_once
  done
  run-task --name other --log log --resume sh script.sh
  fails 0 "other: not all that it reads has been observed" run-task --name other --log log --touch --observe sh script.sh
  fails 0 "other: up to date" run-task --name other --log log --resume --observe sh script.sh
}

@test "a task that reads another's output without depending on it fails, with the --input to add" {
  task --name maker --output made -c 'echo 1 >made' >maker
  run-task --graph maker --log log --observe
  echo 'cat made >copy' >script.sh
  { cat maker && task --name reader --output copy sh script.sh && task --name last --input copy true; } >tasks
  options=(-j1)
  fails 1 "reader: it read 'made', an output of 'maker', on which it does not depend; add --input made" resume
  holds log 'map(select(.name == "reader")) | length == 1 and (.[0] | .status == "failed" and .error.type == "missing_edge")'
  holds log 'map(select(.name == "last") | .status) == ["skipped"]'
  { cat maker && task --name reader --input made --output copy sh script.sh; } >tasks
  runs_once
  [[ ! -e .run-task-aside ]]
}

@test "the edge is named too if the reader comes first, whether or not it then fails" {
  options=(-j1 --on-failure skip)
  for script in 'cat made' 'cat made || true'; do
    rm -f made log
    echo "$script" >script.sh
    { task --name reader --time 1h sh script.sh && task --name maker --output made -c 'echo 1 >made'; } >tasks
    fails 1 "it looked for 'made', an output of 'maker', on which it does not depend; add --input made" resume
  done
}

@test "an up-to-date task is held to a new task that makes what it read" {
  task --name reader sh script.sh >tasks
  runs_once
  task --name maker --output file -c 'echo 2 >file' >>tasks
  fails 1 "'file', an output of 'maker', on which it does not depend" resume
}

@test "an output may be read through any chain of edges, and is then followed by its content" {
  echo 'cat first >last' >script.sh
  pipeline() {
    task --name a --output first -c "echo $1 >first # $2"
    task --name b --input first --output second -c 'echo same >second'
    task --name c --input second --output last sh script.sh
  }
  pipeline 1 "" >tasks
  runs_once 3
  pipeline 1 again >tasks
  runs_once 1
  pipeline 2 "" >tasks
  runs_once 3
  same "$(cat last)" 2
}

@test "a temp file that may be deleted first, and the output of a later task, are refused" {
  {
    task --name a --temp first --output second -c 'echo 1 | tee first second'
    task --name b --input second --output third -c 'cat fir?t >third'
    task --name c --input first --input third true
  } >tasks
  fails 1 "b: it read 'first', a temp output of 'a', which may be deleted before it runs; add --input first" resume
  { task --name early sh script.sh && task --name late --dep early --output file -c 'echo 2 >file'; } >tasks
  fails 1 "it read 'file', which an earlier run left: that is an output of 'late', which runs after it" resume
}

@test "to list a directory, or to look for what a later task makes, is no missing edge" {
  echo 'ls -l >/dev/null; cat *.sh >/dev/null; [ -e index ] || true; echo >"log-$1"' >script.sh
  {
    task --vary x=1..3 --name 'work-{x}' --output 'out-{x}' -c 'sh script.sh {x}; touch out-{x}'
    task --name index --input 'out-*' --output index touch index
  } >tasks
  runs_once 4
}

@test "a wildcard that would find a new task's output is noticed" {
  echo 'cat out/*.txt' >script.sh
  { task --name a --output out/a.txt -c 'echo a >out/a.txt' && task --name all --dep a sh script.sh; } >tasks
  runs_once 2
  task --name b --output out/b.txt -c 'echo b >out/b.txt' >>tasks
  resume
  fails 1 "all: it read 'out/b.txt', an output of 'b'" resume
}

@test "the names in another task's output directory need an edge, and are followed along any" {
  echo 'ls tree >names' >script.sh
  pipeline() {
    task --name a --input file --output tree/ --output mark -c 'touch "tree/$(cat file)"; echo >mark'
    task --name b "$@" --output names sh script.sh
  }
  pipeline >tasks
  options=(-j1)
  fails 1 "it looked for 'tree', an output of 'a', on which it does not depend; add --input tree" resume
  pipeline --input mark >tasks
  resume
  echo 2 >file
  runs_once 2
  same "$(cat names)" 2
}

@test "an edge is missed for a file outside the task's own directory too" {
  mkdir work
  { task --name reader --time 1h --cwd work -c 'cat ../ma"de" || true' && task --name maker --output made touch made; } >tasks
  options=(-j1)
  fails 1 "an output of 'maker', on which it does not depend" resume
}

@test "tasks that read very many files beside each other's outputs succeed" {
  seq -f '%g.csv' 1100 | xargs touch
  echo 'cat ./*.csv' >script.sh
  task --vary x=1,2 --stdout '{x}.txt' sh script.sh >tasks
  runs 2
}

@test "the kept output of a failed attempt is no new name" {
  echo 'cat ./*.sh; [ "$RUN_TASK_ATTEMPT" = 2 ]' >script.sh
  task --vary x=1,2 --retries 1 --stdout '{x}.log' sh script.sh >tasks
  options=(-j1)
  runs_once 4
}

@test "a missing edge is named where neither task declares the file" {
  { task --name writer --time 1h -c 'echo 2 >file' && task --name reader sh script.sh; } >tasks
  options=(-j1)
  fails 0 "'reader' read 'file', which 'writer' writes, and neither depends on the other; add --input file" resume
  { task --name writer --time 1h --output other --stdout file -c 'echo 3 | tee other' && task --name reader sh script.sh; } >tasks
  fails 1 "'reader' read an old version of 'file', which 'writer' writes" resume
}

@test "a run fails if a task has read an undeclared file before another rewrote it" {
  { task --name reader --time 1h sh script.sh && task --name writer -c 'echo new >file'; } >tasks
  options=(-j1)
  fails 1 "'reader' read an old version of 'file', which 'writer' writes" resume
  resume
  holds log 'map(.name) == ["reader", "writer", "reader"]'
}

@test "--clean leaves a dropped task's output that another was seen to read" {
  task --name maker --output made -c 'echo 1 >made' >tasks
  resume
  echo 'cat made' >script.sh
  task --name reader sh script.sh >tasks
  resume
  run-task --graph tasks --log log --clean
  [[ -e made ]]
}

@test "each recipe of --make is observed, those of a sub-make too" {
  mkdir sub
  echo 1 >sub/own
  printf 'all: top\n\t$(MAKE) -C sub\ntop:\n\tsh script.sh >top\n' >Makefile
  printf 'inner:\n\tcp own inner\n' >sub/Makefile
  fails 0 "" run-task --make --observe --log log make -s
  holds log 'map({(.name): [.reads, .writes]}) | add
    == {top: [["file", "script.sh"], ["top"]], "sub/inner": [["own"], ["inner"]], all: [null, null]}'
  holds log 'all(.[]; has("warnings") | not)'
}

@test "a map's tasks are observed" {
  same "$(echo a | pack | run-task --map --observe --log log sh -c 'cat - file' | unpack | words)" "a 1"
  holds log '.[0].reads == ["file"]'
}

@test "profile why shows what was observed, and goes on through it" {
  echo 'cat file >between' >first.sh
  echo 'cat between >result' >second.sh
  run-task --name first --log log --observe sh first.sh
  run-task --name second --log log --observe --output result sh second.sh
  echo 2 >file
  run -0 profile why result log
  has "$output" "  read   between, from first"
  has "$output" "  read   file (changed)"
  has "$output" "  wrote  between"
  profile why result log --json >why
  holds why 'map(.name) == ["second", "first"] and (.[1].reads | map([.path, .state])) == [["file", "changed"]]'
  fails 1 "'file' is a raw input: 'first' read it" profile why file log
}

@test "an observed record survives CSV" {
  run-task --name it --log log --observe sh script.sh
  profile export --to csv log | profile import --from csv - >again
  same "$(jq -c '[.reads, .observed]' again)" "$(jq -c '[.reads, .observed]' log)"
}

@test "where observing is forbidden, the task is refused and does not run" {
  fails 125 "cannot observe the task (ptrace: Operation not permitted); this machine or container may forbid it" \
    file-user without-ptrace run-task --observe --log log touch ran
  fails 125 "cannot observe the task (seccomp: " file-user without-seccomp run-task --observe --log log touch ran
  needs_command strace
  fails 125 "strace traces it" strace -f -o /dev/null run-task --observe --log log touch ran
  [[ ! -e ran ]]
  holds log 'length == 3 and all(.[]; .status == "failed" and .error.type == "setup")'
}

# escapes REASON: each resume runs the task again, and says why.
escapes() {
  runs 1
  has "$messages" "--observe cannot know all that it read, because $1"
  runs 1
  has "$messages" "--observe could not see all that it read"
}

@test "a task is never up to date if it has used io_uring, or has had others do its work" {
  observe file-user io-uring file
  escapes "it called io_uring_setup"
  cp "$(type -P true)" srun
  observe -c ./srun
  escapes "it ran srun"
  observe file-user socket ../server.sock
  # shellcheck disable=SC2317  # runs() calls it
  resume() { rm -f ../server.sock && file-user socket ../server.sock run-task --name it --log log --resume --observe "${observed[@]}"; }
  escapes "it called the server at"
}

@test "a server of the task's own is no escape" {
  observe -c 'rm -f own.sock; file-user socket own.sock file-user socket own.sock'
  runs_once
}

@test "a task is never up to date if one of its processes cannot be inspected" {
  local as_user=()
  ((EUID != 0)) || as_user=(setpriv --bounding-set -sys_ptrace --inh-caps -sys_ptrace)
  # shellcheck disable=SC2317  # runs() calls it
  resume() { "${as_user[@]}" run-task --name it --log log --resume --observe file-user hidden file; }
  escapes "file-user could not be inspected"
}

@test "a task inside an observed one runs, and the outer one has its files" {
  observe run-task --name inner --log ../inner --resume --observe sh script.sh
  runs_once
  has "$messages" "because it ran inside an observed task"
  last_record '.reads | index("file")'
}

@test "if the observer is killed, so is the task, which fails and says why" {
  mkfifo ../never
  run-task --observe --log log sh -c 'cat ../never & sed -n "s/^TracerPid:\t//p" /proc/$$/status >../tracer; wait' 3>&- &
  eventually test -s ../tracer
  kill -KILL "$(cat ../tracer)"
  ends_with 137 $!
  holds log '.[0] | .status == "signaled" and .error.type == "observer" and (has("observed") | not)'
}

@test "the observer ends with the task, or with the last daemon that the task has left" {
  mkfifo ../go
  run-task --observe --log log sh -c 'sed -n "s/^TracerPid:\t//p" /proc/$$/status >../tracer'
  is_gone "$(cat ../tracer)"
  run-task --observe --log log --output made sh -c 'sed -n "s/^TracerPid:\t//p" /proc/$$/status >../tracer; touch made
    setsid sh -c "touch ../ready; cat ../go; cp file ../copy" <&- >/dev/null 2>&1 &
    until [ -e ../ready ]; do sleep 0.01; done' 3>&-
  holds log 'all(.[]; .status == "ok")'
  echo >../go
  eventually is_gone "$(cat ../tracer)"
  same "$(cat ../copy)" 1
}

@test "a command's status, signal, arguments and failure to start are as without --observe" {
  printf 'exit 7\n' >no-first-line
  chmod +x no-first-line
  for command in 'exit 3' 'kill -USR1 $$'; do
    run -"$(sh -c "$command"; echo $?)" run-task --observe --log log sh -c "$command"
  done
  run -7 run-task --observe --log log ./no-first-line
  fails 127 "cannot run 'absent'" run-task --observe --log log absent
  fails 127 "cannot run './absent'" run-task --observe --log log ./absent
  fails 126 "cannot run './file'" run-task --observe --log log ./file
  holds log 'map(.error.type) == ["exit", "signal", "exit", "launch", "launch", "launch"]'
  inherited='echo $0; ls /proc/$$/fd; exec grep ^Sig[BI] /proc/self/status'
  printed=$(run-task --observe --log log sh -c "$inherited")
  same "$printed" "$(run-task --log log sh -c "$inherited")"
}

@test "a signal makes no call on a file fail, and still ends the wait for a FIFO" {
  mkfifo ../never
  run-task --observe --log log file-user under-signals file ../never
  file-user without-notification run-task --observe --log log file-user under-signals file ../never
}

@test "with ptrace alone, as on an older kernel, the same files are seen" {
  mkdir data
  ln -s ../file data/link
  script='cat "$(realpath data/link)"; [ -e flag ] || ls data; stat script.sh >made; grep Seccomp_filters /proc/self/status'
  run-task --observe --log log sh -c "$script"
  run -0 file-user without-notification run-task --observe --log log sh -c "$script"
  holds log '.[0].observed == .[1].observed and .[1].reads == ["file", "data/link"] and .[1].writes == ["made"]'
  # One filter is file-user's, and one is the observer's.
  filters=$(sed -n 's/^Seccomp_filters:\t//p' /proc/self/status)
  if [[ $filters ]]; then has "$output" "Seccomp_filters:"$'\t'"$((filters + 2))"; fi
}

@test "limits and signals reach an observed task" {
  run -124 run-task --observe --log log --timeout 0.1 sh -c 'sleep 100 & kill -STOP $$'
  run-task --observe --log log sh -c 'trap "exit 5" TERM; touch ../ready; while :; do sleep 0.01; done' 3>&- &
  eventually test -e ../ready
  kill -TERM $!
  ends_with 5 $!
  holds log 'map(.status) == ["timeout", "cancelled"]'
}

@test "Ctrl-Z stops an observed task until it is continued" {
  mkfifo ../go
  open_terminal
  type_line 'run-task --observe --log log sh -c "echo \$\$ >../pid; cat ../go; echo go-\$((1 + 1))"'
  eventually test -s ../pid
  terminal send-keys C-z
  eventually screen_shows Stopped
  is_stopped() { [[ $(ps -o state= -p "$(cat ../pid)") == [tT] ]]; }
  eventually is_stopped
  type_line fg
  echo >../go
  eventually screen_shows go-2
}

# bats test_tags=native
@test "the observer's time and memory are not the task's" {
  needs_plain_build
  mkdir data
  (cd data && seq 30000 | xargs touch)
  script='for file in $(seq 30000); do : <"data/$file"; done'
  run-task --log log sh -c "$script"
  run-task --log log --observe sh -c "$script"
  holds log '.[1].mem_bytes < .[0].mem_bytes + 1500000 and .[1].read_bytes < .[0].read_bytes + 20000'
  # The shell's `times` gives its own use and its children's, which is all that the record should have.
  run-task --log log --observe bash -c "$script; times >../times"
  own=$(tr ' ms' '\n  ' <../times | awk '{ total += 60 * $1 + $2 } END { print total * 1e6 }')
  holds log ".[2] | .user_us + .sys_us < $own + 30000"
}
