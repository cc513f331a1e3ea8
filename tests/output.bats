#!/usr/bin/env bats
# How the output of many tasks is delivered: whole, in order or in lines, and before a task counts as done.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

teardown() { close_terminal; }

task() { run-task --print-tasks "$@"; }
has_line() { grep -qx "$2" "$1"; }
has_text() { grep -qF "$2" "$1"; }

@test "the outputs of tasks that overlap stay whole, small or large, in a list and in a graph" {
  write_meet
  for size in 1 200000; do
    rm -f begun.*
    script="seq $size | sed 's/^/{n} /'; sh meet list 2; seq $size | sed 's/^/{n} /'"
    run-task --vary n=a,b -j2 -c "$script" | cut -c 1 | uniq -c | sort -k 2 >counts
    same "$(tr -s ' ' <counts | words)" " $((2 * size)) a  $((2 * size)) b"
    rm begun.*
    task --vary n=a,b -c "$script" | run-task --graph - -j2 --log log >out
    same "$(cut -c 1 out | uniq | sort | words)" "a b"
  done
}

@test "nothing is added to a graph's output" {
  printf abc >f
  task --name a gzip -c f | run-task --graph - -j2 --log log | zcat | cmp - f
  same "$(task --vary n=1,2 printf x | run-task --graph - -j1 --log log | od -An -c | tr -d ' ')" xx
}

@test "with one slot, --tag or --line-buffer, output is seen while the task runs" {
  mkfifo gate
  for option in -j1 --tag --line-buffer; do
    run-task --vary n=1 -j2 "$option" -c 'echo early; cat gate' >out 3>&- &
    eventually has_text out early
    : >gate
    wait $!
  done
}

@test "on a terminal, output is seen while the task runs" {
  mkfifo gate
  open_terminal
  type_line "run-task --vary n=1 -j2 -c 'echo \$((6 * 7)); cat gate'"
  eventually screen_shows 42
  : >gate
}

@test "a bar that is drawn with carriage returns is seen as it goes, and CRLF is no bar" {
  mkfifo gate
  for bar in '\r10%%' '10%%\r'; do
    run-task --vary n=1 -j2 -c "printf '$bar' >&2; cat gate" 2>err 3>&- &
    eventually has_text err 10%
    : >gate
    wait $!
  done
  run-task --vary n=1..4 -j4 --tag -c 'seq 100000 | sed "s/$/\r/"' >out
  same "$(grep -cE $'^n=[1-4]\t[0-9]+\r$' out)" 400000
}

@test "only the last attempt's output is delivered, even with one slot" {
  for option in -j1 -j2 --keep-order; do
    run-task --vary n=1 --retries 2 "$option" -c 'echo attempt $RUN_TASK_ATTEMPT; [ $RUN_TASK_ATTEMPT = 2 ]' >out
    same "$(cat out)" "attempt 2"
  done
  fails 1 "exited with status 1" run-task --vary n=1 -j2 --retries 1 -c 'echo attempt $RUN_TASK_ATTEMPT; false'
  same "$output" "attempt 2"
}

@test "a task whose output cannot be written has failed, and a resume runs it again" {
  for option in -j1 -j2 --keep-order --line-buffer; do
    rm -f log
    run -3 sh -c "run-task --vary n=1 $option --log log echo result >/dev/full"
    has "$output" "No space left"
    holds log 'length == 1 and .[0].status == "failed" and .[0].error.type == "output"'
    run-task --vary n=1 "$option" --log log --resume echo result >out
    same "$(cat out)" result
  done
}

@test "a file that fills up keeps no part of a task's output, so a resume completes it" {
  list=(run-task --vary 'n=10,100000,20' -j2 --keep-order --log log --resume seq '{n}')
  touch all
  # The limit is on stdout alone, because it is set for a file that is nearly as large already.
  truncate -s 10M all
  run ! bash -c 'ulimit -f $((10 * 1024 + 100)); exec "$@" >>all' bash "${list[@]}"
  "${list[@]}" >>all
  tail -c +$((10 * 1048576 + 1)) all | cmp - <(seq 10 && seq 100000 && seq 20)
}

@test "output that is held when run-task is killed is made again by a resume, once" {
  mkfifo gate
  list=(run-task --vary n=1..3 -j3 --keep-order --log log --resume -c 'echo {n}; [ {n} != 1 ] || [ -e open ] || cat gate')
  "${list[@]}" >>all 3>&- &
  eventually states_are n=1:running
  kill -KILL $!
  ends_with 137 $!
  touch open
  "${list[@]}" >>all
  same "$(words <all)" "1 2 3"
}

@test "a reader that lags holds back the next tasks, and loses nothing" {
  mkfifo pipe
  exec {reader}<>pipe
  run-task --vary n=1..6 -j2 --log log -c 'echo {n} >>ran; seq 100000' >pipe 3>&- {reader}<&- &
  eventually states_are "n=1:waiting:output n=2:waiting:output n=3:waiting:slot n=4:waiting:slot n=5:waiting:slot n=6:waiting:slot"
  [[ ! -s log ]]
  same "$(head -n 600000 <&"$reader" | grep -cx 100000)" 6
  wait $!
}

@test "with --keep-order, a task's record follows its prerequisite's, so a second resume runs nothing" {
  mkfifo gate
  { task --name slow -c 'cat gate; echo slow'
    task --name after --dep before -c 'echo after >>ran; : >gate'
    task --name before -c 'echo before | tee -a ran'; } >graph
  run-task --graph graph -j2 --keep-order --log log --resume >out
  same "$(words <out)" "slow before"
  rm ran
  run-task --graph graph -j2 --keep-order --log log --resume >out
  [[ ! -e ran && ! -s out ]]
}

@test "held output waits on the disk" {
  needs_plain_build
  mkfifo gate
  run-task --log outer run-task --vary n=1..2001 -j2 --keep-order \
    -c 'case {n} in 1) cat gate ;; 2) head -c 100M /dev/zero ;; 2001) : >gate ;; *) head -c 50000 /dev/zero ;; esac' | wc -c >size
  same "$(cat size)" $((100 * 1048576 + 1998 * 50000))
  holds outer '.[0].mem_bytes < 40 * 1048576'
}

@test "a task whose output finds no room in TMPDIR has failed, and small outputs need none" {
  fails 1 "set TMPDIR" env TMPDIR=/absent run-task --vary n=100000 -j2 seq '{n}'
  same "$output" ""
  same "$(TMPDIR=/absent run-task --vary n=2 -j2 seq '{n}' | words)" "1 2"
}

@test "what a task's daemon writes later is still passed on" {
  mkfifo gate
  run-task --vary n=1 -j2 --linger 0.1 -c 'echo first; { cat gate; echo later; } 3>&- &' >out 2>said 3>&-
  has "$(cat said)" "running with its stdout"
  : >gate
  eventually has_line out later
  same "$(words <out)" "first later"
}

@test "--on-failure kill cancels what is running, and skips the rest" {
  mkfifo started
  fails 1 "0 ok, 1 failed, 1 cancelled, 1 skipped" run-task --vary n=1..3 -j2 --on-failure kill --log log \
    -c 'if [ {n} = 1 ]; then : >started; sleep 600; else cat started; false; fi'
  holds log 'map(select(.name == "n=1"))[0].error.message == "cancelled because another task failed"'
}

@test "what a task's processes write after its shell has exited is part of its output" {
  for option in -j3 -j1; do
    run-task --vary n=a,b,c "$option" -c 'exec > >(sort); seq -f {n}%g 30000' >out
    same "$(cut -c 1 out | uniq -c | sort -k 2 | tr -s ' ' | words)" " 30000 a  30000 b  30000 c"
  done
}

@test "a cancelled task's output is dropped where a resume would repeat it, and delivered where none can" {
  mkfifo started
  script='echo begun; [ -e open ] || { : >started; sleep 600; }; echo ended'
  for log in /dev/null log; do
    run-task --vary n=1 -j2 --log "$log" -c "$script" >>all 3>&- &
    cat started
    kill $!
    ends_with 143 $!
    same "$(cat all)" begun
  done
  touch open
  same "$(run-task --vary n=1 -j2 --log log --resume -c "$script" | words)" "begun ended"
}

@test "a message does not land inside an output that is being written to the same pipe" {
  mkfifo gate
  run-task --vary n=a,b -j2 --keep-order --log log -c '[ {n} = a ] || { cat gate; exit 1; }; seq -f a%g 200000' 2>&1 3>&- |
    { head -c 100000 && : >gate && eventually test -s log && cat; } >out || true
  same "$(grep -cE '^a[0-9]+$' out)" 200000
  has_line out "run-task: n=b: exited with status 1"
}

@test "a task that prints for ever ends when its reader has gone" {
  run -141 bash -o pipefail -c "timeout 100 run-task --vary n=1 -j2 -c 'while echo {n}; do sleep 0.01; done' | true"
}
