#!/usr/bin/env bats
# run-task's transparency to terminals and signals, and its limits.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

setup() {
  isolate
  export RUN_TASK_LOG=$PWD/log
  mkfifo started
}

teardown() { close_terminal; }

@test "inherited descriptors reach the command, and none of ours does" {
  printed=$(run-task --cpus 1 sh -c 'cat <&7; ls /proc/$$/fd' 7<<<seven)
  same "$printed" "$(sh -c 'cat <&7; ls /proc/$$/fd' 7<<<seven)"
}

@test "the command has the signal mask, ignored signals and limits that it would have had" {
  state='grep -E "^Sig(Blk|Ign)" /proc/self/status; ulimit -n'
  same "$(trap '' HUP && ulimit -Sn 200 && run-task --cpus 1 bash -c "$state")" "$(trap '' HUP && ulimit -Sn 200 && bash -c "$state")"
}

@test "SIGTERM reaches the command, ends its tree, and still leaves a record" {
  run-task --retries 3 sh -c 'setsid sleep 600 & echo $! >started; wait' 3>&- &
  child=$(cat started)
  kill $!
  ends_with 143 $!
  is_gone "$child"
  holds log 'map([.status, .signal, .error.message]) == [["cancelled", 15, "cancelled by SIGTERM"]]'
}

@test "a command that handles a signal decides the outcome" {
  run-task sh -c 'trap "exit 0" USR1; echo >started; while :; do sleep 0.05; done' 3>&- &
  cat started
  kill -USR1 $!
  wait $!
  holds log '.[0].status == "ok"'
}

@test "when run-task is killed outright, its tree is ended and recorded" {
  run-task sh -c 'setsid sleep 600 & echo $! >started; wait' 3>&- &
  child=$(cat started)
  kill -KILL $!
  eventually test -s log
  is_gone "$child"
  holds log '.[0].status == "cancelled"'
}

@test "a daemon in a session of its own is left alone, whatever becomes of its task" {
  daemon='setsid sh -c "echo \$\$ >pid; exec sleep 600" >&- 2>&- 3>&- & until [ -s pid ]; do sleep 0.01; done'
  for ending in ':0' '--cpus=1:0' '--output=pid:0' '--cpus=1:3'; do
    rm -f pid
    # shellcheck disable=SC2086  # the option may be none
    fails "${ending#*:}" "" run-task ${ending%:*} -c "$daemon; exit ${ending#*:}"
    run ! is_gone "$(cat pid)"
    kill "$(cat pid)"
  done
}

@test "what a failed attempt leaves running is ended, and what a plain success leaves is not" {
  fails 1 "" run-task -c 'sleep 600 & echo $! >failed; false'
  is_gone "$(cat failed)"
  run-task -c 'sleep 600 >&- 2>&- 3>&- & echo $! >succeeded'
  run ! is_gone "$(cat succeeded)"
  kill "$(cat succeeded)"
}

@test "--timeout ends the whole tree, with KILL for what ignores TERM" {
  fails 124 "timed out after 1.0s" run-task --timeout 1 --kill-after 100ms sh -c \
    'trap "" TERM; setsid sleep 600 & echo $! >child; wait'
  is_gone "$(cat child)"
  holds log '.[0] | .status == "timeout" and .signal == 9 and .requested.timeout_us == 1000000'
}

@test "--mem-limit applies to the tree's sum, and gives oom" {
  fails 143 "over the memory limit of 150 MiB" run-task --mem-limit 150M sh -c \
    'setsid workload keep 100 <>started & echo $! >child; workload keep 100 <>started'
  is_gone "$(cat child)"
  holds log '.[0] | .status == "oom" and .mem_bytes > 150 * 1048576'
}

@test "retries count from 1, read stdin again, and raise the limit that was hit" {
  echo input >in
  same "$(run-task --retries 5 sh -c 'cat; [ $RUN_TASK_ATTEMPT = 3 ]' <in | words)" "input input input"
  holds log 'map([.attempt, .status]) == [[1, "failed"], [2, "failed"], [3, "ok"]]'
  fails 124 "timed out" run-task --log grown --retries 2 --timeout 10ms --retry-grow 3 --mem 1M sleep 600
  holds grown 'map(.requested | [.timeout_us, .mem_bytes]) == [[10000, 1048576], [30000, 1048576], [90000, 1048576]]'
}

@test "on a terminal the command reads it, and the record is a line for people" {
  open_terminal
  type_line 'RUN_TASK_LOG= run-task --name read sh -c "echo >started; read -r x; [ -t 0 -a -t 1 -a -t 2 ] && echo got-\$x"'
  cat started
  type_line typed
  eventually screen_shows "run-task: read: ok, "
  screen_shows got-typed
}

@test "Ctrl-C is recorded, and stops a shell loop" {
  open_terminal
  type_line 'bash -c "for i in 1 2; do run-task sh -c \"echo >started; exec sleep 600\"; done"; echo over'
  cat started
  terminal send-keys C-c
  type_line 'echo "status=$?"'
  eventually screen_shows "status=130"
  holds log 'map([.status, .signal]) == [["cancelled", 2]]'
}

@test "Ctrl-C reaches a command that handles it once, and it carries on" {
  open_terminal
  echo 'trap "echo caught >>caught" INT; echo >started; until [ -e finish ]; do sleep 0.05; done' >script
  type_line 'run-task --kill-after 0 sh script'
  cat started
  terminal send-keys C-c
  eventually test -s caught
  touch finish
  eventually test -s log
  same "$(cat caught) $(jq -r .status log)" "caught ok"
}

@test "Ctrl-Z stops the command, and fg continues it" {
  open_terminal
  type_line 'run-task sh -c "echo \$\$ >started; read -r x"'
  command=$(cat started)
  terminal send-keys C-z
  eventually screen_shows Stopped
  is_stopped() { [[ $(ps -o state= -p "$command") == T ]]; }
  eventually is_stopped
  type_line fg
  is_running() { ! is_stopped; }
  eventually is_running
  type_line answer
  eventually test -s log
  holds log '.[0].status == "ok"'
}

@test "on a terminal a graph shows its progress, and Ctrl-C cancels it" {
  open_terminal
  printf '%s\n' '{"name":"a","cmd":"true"}' '{"name":"b","deps":["a"],"cmd":["sleep","600"]}' '{"name":"c","deps":["b"],"cmd":"true"}' >tasks
  type_line 'run-task --graph tasks'
  eventually screen_shows "1/3 done (1 ok), 1 running, about "
  terminal send-keys C-c
  eventually screen_shows "1 ok, 1 cancelled, 1 skipped"
  holds log 'map(.status) | sort == ["cancelled", "ok", "skipped"]'
}

@test "limits hold while the reader of a task's output has stopped" {
  mkfifo stalled
  echo '{"name":"a","cmd":"echo $$ >started; exec yes","timeout":"500ms"}' >tasks
  run-task --graph tasks >stalled 2>said 3>&- &
  exec 7<stalled
  eventually is_gone "$(cat started)"
  kill $!
  ends_with 143 $!
  holds log '.[0].status == "timeout"'
}

@test "a timeout ends the wait for a FIFO" {
  fails 124 "timed out before it could start" run-task --timeout 100ms --stdin started cat
}

@test "a retry gets all that the first attempt read from a pipe, and no more is taken than was read" {
  seq 100000 >whole
  run-task --retries 2 -c '[ $RUN_TASK_ATTEMPT = 3 ] || { head -c ${RUN_TASK_ATTEMPT}0000 >/dev/null; exit 1; }; cat >got' < <(cat whole)
  cmp whole got
  same "$(seq 3 | { run-task --retries 1 -c 'read -r line; false' || cat; } | words)" "2 3"
  mkfifo idle
  run-task --retries 1 -c '[ $RUN_TASK_ATTEMPT = 2 ]' <>idle
}

@test "a retry that cannot have its input is not made" {
  fails 1 "no retry is made" env TMPDIR=/nowhere run-task --retries 1 -c 'cat >>got; false' < <(echo data)
  fails 1 "no retry is made" run-task --retries 1 --stdin <(echo data) -c 'cat >>got; false'
  same "$(words <got)" "data data"
  holds log 'map(.status) == ["failed", "skipped", "failed", "skipped"]'
}

# signalled_once WHOM OPTION...: run-task leads a process group. WHOM is "-" for all of that, or empty.
signalled_once() {
  cat >task <<'END'
trap 'echo TERM >>got' TERM
echo >started
until [ -s got ]; do :; done
for ((i = 0; i < 100000; i++)); do :; done
END
  for _ in 1 2 3 4 5; do
    rm -f got
    setsid run-task "${@:2}" 3>&- &
    cat started
    eventually has_witness $!
    kill -TERM -- "$1$!"
    wait $! || true
    same "$(words <got)" TERM
  done
}

@test "a signal reaches the command once, whether it was sent to the process group or to run-task" {
  echo '{"name":"a"}' >tasks
  for whom in - ""; do
    signalled_once "$whom" bash task
    signalled_once "$whom" --graph tasks bash task
    signalled_once "$whom" setsid bash task
  done
}

@test "a child that got the group's signal gets no second one when the command ends" {
  signalled_once - bash -c 'bash task; true'
}

@test "a signal to run-task and its own children reaches the command" {
  run-task sh -c 'trap "exit 7" TERM; echo >started; while :; do sleep 0.05; done' 3>&- &
  cat started
  eventually has_witness $!
  read -ra children <<<"$(pgrep -d ' ' -P $!)"
  kill "${children[@]}" $!
  ends_with 7 $!
}

@test "a signal to the group also reaches the tasks that were being started" {
  { echo '{"name":"first","time":"1h","cmd":"kill -TERM 0"}' && printf '{"name":"%s","time":"1s"}\n' {1..60}; } >tasks
  run ! setsid -w run-task --graph tasks -j60 --kill-after 1m sleep 600
  holds log 'length == 61 and all(.signal != 9)'
}

@test "--mem-limit holds for what a leased task leaves running" {
  mkfifo never
  fails 143 "over the memory limit" run-task --cpus 1 --linger 5m --mem-limit 50M sh -c 'workload keep 100 <>never &'
}

@test "what a leased task leaves running has time to finish" {
  fails 0 "" run-task --cpus 1 --linger 5m bash -c 'seq 200000 | tee >(sleep 0.3; gzip >out.gz) >/dev/null'
  same "$(gzip -cd out.gz | tail -n 1)$(cat .stderr)" 200000
  holds log '.[0] | .status == "ok" and .warnings == null and .stragglers_killed == null'
}

@test "what is idle for --linger is ended, and fails the attempt" {
  fails 1 "left sleep running and idle for 500ms" run-task --name a --cpus 1 --linger 500ms sh -c 'sleep 600 &'
  holds log '.[0] | .status == "failed" and .exit == 0 and .stragglers_killed == 1'
}

@test "what is still writing an output is waited for beyond --linger" {
  run-task --linger 2s --output out -c 'for i in $(seq 25); do echo $i >>out; sleep 0.1; done &'
  same "$(wc -l <out)" 25
}

@test "where /proc hides processes, a timeout still ends them, and a memory limit says what it cannot see" {
  needs_plain_build
  unshare --mount true || skip "mounting needs root"
  # An ordinary user must be able to reach the programs and write the log.
  hiding() {
    unshare --mount --pid --fork sh -c 'mount -t proc -o hidepid=2 proc /proc && mount -t tmpfs none /mnt &&
      cp -R "$0/bin" "$0/libexec" "$0/testbin/workload" /mnt && cd /mnt && mkfifo -m 666 never &&
      setpriv --reuid 65534 --regid 65534 --clear-groups bin/run-task --log - --kill-after 100ms "$@"; exit' "$build" "$@"
  }
  for script in 'exec ./workload keep-hidden 1 <>never' 'trap "" TERM; ./workload keep-hidden 1 <>never; true'; do
    fails 124 "hidepid" hiding --timeout 500ms --mem-limit 1G sh -c "$script"
    holds <(echo "$output") '.[0] | .status == "timeout" and (.warnings[0] | contains("--mem-limit"))'
  done
  fails 143 "over the memory limit" hiding --mem-limit 50M sh -c './workload keep 100 <>never'
  lacks "$(cat .stderr)" hidepid
}

@test "a task whose background writer the run's signal has killed is not done, although its command exits with 0" {
  mkfifo gate
  # The run gets a process group of its own. If ours were left with no parent in its session, as under setsid, the
  # kernel would send the stopped run a SIGHUP.
  set -m
  # shellcheck disable=SC2016  # for the inner shell
  run-task --vary x=1 --log log --output out -c '(sleep 600 & echo $! >writer); echo $$ >shell; cat gate >out' 2>said 3>&- &
  driver=$!
  set +m
  eventually test -s shell
  # A signal to the group reaches the writer at once, and the supervisor only once run-task has had its turn.
  kill -STOP $driver
  kill -TERM $driver "$(cat writer)"
  eventually test ! -e "/proc/$(cat writer)"
  : >gate
  eventually test ! -e "/proc/$(cat shell)"
  kill -CONT $driver
  ends_with 143 $driver
  holds log 'map(.status) == ["cancelled"]'
}
