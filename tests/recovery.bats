#!/usr/bin/env bats
# Graphs: packing, failure, output and resuming.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

with_a_failure() {
  cat >tasks <<'END'
{"name":"bad","cmd":"echo noise >&2; echo the cause >&2; exit 3","time":"1h"}
{"name":"child","deps":["bad"],"time":"1s"}
{"name":"grandchild","deps":["child"],"time":"1s"}
{"name":"other","time":"1s"}
END
}

@test "stop, the default, starts nothing new; the record keeps the end of stderr" {
  with_a_failure
  fails 1 "bad: exited with status 3" run-task --graph tasks -j1 --log log true
  same "$(outcomes)" "bad:failed child:skipped grandchild:skipped other:skipped"
  holds log '.[0].error.message == "exited with status 3\nnoise\nthe cause"
    and (.[1:] | all(.wall_us == null) and map(.error.type) == ["dependency", "dependency", "stopped"])'
}

@test "skip leaves out only the dependants, and ignore runs them" {
  with_a_failure
  fails 1 "1 ok, 1 failed, 2 skipped" run-task --graph tasks -j1 --log log --on-failure skip true
  same "$(outcomes)" "bad:failed child:skipped grandchild:skipped other:ok"
  rm log
  sed -i '1s/^{/{"on_failure":"ignore",/' tasks
  fails 1 "3 ok, 1 failed" run-task --graph tasks -j1 --log log true
}

@test "a task that succeeds on a retry lets the graph succeed" {
  printf '%s\n' '{"name":"a","retries":2,"cmd":"[ $RUN_TASK_ATTEMPT = 2 ]"}' '{"name":"b","deps":["a"],"cmd":"true"}' >tasks
  fails 0 "attempt 2 follows" run-task --graph tasks --log log
  same "$(outcomes)" "a:failed a:ok b:ok"
}

@test "GPUs and memory are packed, never overbooked" {
  for i in {1..12}; do echo "{\"name\":\"g$i\",\"gpus\":1}" && echo "{\"name\":\"m$i\",\"mem\":\"400M\"}"; done >tasks
  write_meet
  CUDA_VISIBLE_DEVICES=0,1 run-task --graph tasks -j8 --mem-total 1300M --log log sh -c 'case {} in g*) sh meet g 2 ;; m*) sh meet m 3 ;; esac'
  holds log 'def most: [.[] | [.start_us, 1], [.start_us + .wall_us, -1]] | sort | [foreach .[] as $e (0; . + $e[1])] | max;
    (group_by(.gpus) | map(most)) == [3, 1, 1]'
}

@test "a task that can never fit is refused before anything starts" {
  printf '%s\n' '{"name":"a"}' '{"name":"b","mem":"2G"}' >tasks
  fails 1 "tasks:2: the task asks for 2.0 GiB of memory, but the run has only" run-task --graph tasks --mem-total 1G touch ran
  CUDA_VISIBLE_DEVICES=0 fails 1 "tasks:1: the task asks for 2 GPUs, which is more than is available" run-task --graph tasks --gpus 2 touch ran
  [ ! -e ran ]
}

@test "--dry-run prints the plan, heaviest path first, and touches nothing" {
  printf '%s\n' '{"name":"small","time":"1s"}' '{"name":"gate","time":"1s"}' '{"name":"a b","deps":["gate"],"time":"8s"}' >tasks
  same "$(run-task --graph tasks -j1 --log log --dry-run touch {})" $'gate\ttouch gate\na b\ttouch \'a b\'\nsmall\ttouch small'
  same "$(ls)" tasks
}

@test "lines of concurrent tasks never mix, however long" {
  printf '{"name":"%s"}\n' a b c d >tasks
  run-task --graph tasks -j4 --line-buffer --log log sh -c 'for n in 10 5000 3000000 70000 1; do head -c $n /dev/zero | tr "\0" {}; echo; done' | cat >out
  same "$(tr -s abcd <out | sort | uniq -c | tr -s ' ' | words)" " 5 a  5 b  5 c  5 d"
  same "$(wc -c <out)" $((4 * 3075016))
}

@test "a line of 300 MB passes in little memory" {
  needs_plain_build
  echo '{"name":"a","cmd":"head -c 300000000 /dev/zero"}' >tasks
  same "$(run-task --log outer run-task --graph tasks --log log | wc -c)" 300000000
  holds outer '.[0].mem_bytes < 30 * 1048576'
}

@test "a daemon that a task leaves neither holds up the graph nor counts for the next task" {
  needs_plain_build
  mkfifo gate started
  printf '%s\n' '{"name":"a","cmd":"workload keep 100 <>gate >started 3>&- & echo $! >pid; read -r _ <started"}' \
    '{"name":"b","deps":["a"],"cmd":"sleep 0.1"}' >tasks
  run-task --graph tasks -j1 --log log >out 2>&1 3>&-
  kill "$(cat pid)"
  holds log '.[1].mem_bytes < 10 * 1048576'
}

@test "when the log is full, the record goes to stderr and nothing new starts" {
  echo a b | tsort-gb --to tasks >tasks
  fails 3 '"name":"a"' run-task --graph tasks --log /dev/full touch {}
  [ ! -e b ]
}

@test "SIGTERM cancels running tasks and records the rest as skipped" {
  mkfifo started
  echo a b | tsort-gb --to tasks >tasks
  run-task --graph tasks --log log --retries 2 sh -c 'setsid sleep 600 & echo $! >started; wait' 3>&- &
  child=$(cat started)
  kill $!
  ends_with 143 $!
  is_gone "$child"
  same "$(outcomes)" "a:cancelled b:skipped"
}

@test "a killed supervisor costs its task, and no other" {
  mkfifo gate
  printf '%s\n' '{"name":"other","cmd":"cat gate"}' '{"name":"a","cmd":"setsid sleep 600 & echo $! >child; kill -KILL $PPID; wait"}' \
    '{"name":"b","deps":["a"],"cmd":": >gate"}' >tasks
  fails 1 "a: its supervisor was killed by SIGKILL" run-task --graph tasks -j2 --log log --on-failure ignore
  is_gone "$(cat child)"
  same "$(outcomes)" "a:signaled b:ok other:ok"
}

@test "--resume runs what failed, changed, or follows something that has run since" {
  echo a b b c x y | tsort-gb --to tasks >tasks
  resumed() { run-task --graph "${2:-tasks}" -j1 --log "$1" --resume --on-failure skip sh -c 'echo {}; [ ! -e fail-{} ]' | sort | words; }
  for log in log logs/; do
    touch fail-b
    same "$(resumed $log || echo "status $?")" $'a b x y\nstatus 1'
    rm fail-b
    same "$(resumed $log)" "b c"
    same "$(resumed $log)" ""
    jq -c 'if .name == "b" then .env.A = "1" else . end' tasks >changed
    same "$(resumed $log changed)" "b c"
    run-task --graph <(echo '{"name":"x"}') --log $log sh -c 'echo {}; [ ! -e fail-{} ]'
    same "$(resumed $log changed)" "y"
  done
  fails 2 "--resume needs --log" run-task --graph tasks --resume true
}

@test "--redo runs a finished task again, and what follows it" {
  echo a b b c x y | tsort-gb --to tasks >tasks
  resumed() { run-task --graph tasks -j1 --log log --resume "$@" echo {}; }
  resumed
  same "$(resumed --redo b --redo y | sort | words)" "b c y"
  same "$(resumed)" ""
  fails 2 "--redo: 'd' is no task" resumed --redo d
  fails 2 "--redo goes with --resume" run-task --graph tasks --redo a true
}

@test "--resume after SIGKILL at any moment repeats only what was unfinished" {
  make-input dag 150 300 | tr / - | tsort-gb --to tasks >tasks
  step=(sh -c 'echo {} >>started')
  touch started
  for ((kills = 0; kills < 12; kills++)); do
    setsid run-task --graph tasks -j3 --log log --resume "${step[@]}" 2>/dev/null 3>&- &
    # The moment is whenever this loop notices progress; every other time the whole group is killed.
    while (($(wc -l <started) <= 9 * kills)) && kill -0 $! 2>/dev/null; do :; done
    kill -KILL -- "$( ((kills % 2)) && echo -)$!" 2>/dev/null || true
    wait $! || true
  done
  run-task --graph tasks -j3 --log log --resume "${step[@]}"
  holds log "map(select(.status == \"ok\") | .name) | length == $(wc -l <tasks) and length == (unique | length)"
  (($(wc -l <started) <= $(wc -l <log)))
  jq -c 'select(.status == "ok")' log >ok
  no_edge_violated ok
}

@test "a log that is only a torn line resumes" {
  printf '{"v":1,"id":"12' >log
  fails 0 "skipped 1 line" run-task --graph <(echo '{"name":"a"}') --log log --resume echo ran
  same "$output" ran
}

@test "a second driver on the same log is refused" {
  mkfifo started gate
  echo '{"name":"a","cmd":"echo >started; cat gate"}' >tasks
  run-task --graph tasks --log log --resume 3>&- &
  cat started
  fails 3 "another run-task is running a graph on this log" run-task --graph tasks --log log --resume
  : >gate
  wait $!
}

@test "a task's daemon does not hold the pipe of records open" {
  echo '{"name":"a","cmd":"sleep 600 3>&- & echo $! >pid"}' | run-task --graph - 2>said 3>&- | cat >log
  kill "$(cat pid)"
}

@test "a nested task of the same name does not defeat --resume" {
  printf '%s\n' '{"name":"prep","cmd":"true"}' '{"name":"b","deps":["prep"],"cmd":"run-task --name prep true"}' >tasks
  RUN_TASK_LOG=log run-task --graph tasks --resume
  fails 0 "2 of 2 tasks done already" run-task --graph tasks --log log --resume
}

@test "when the reader of the tasks' output leaves, the run stops, and no task is failed or repeated for it" {
  mkfifo pipe
  printf '{"name":"%s"}\n' quiet flood never >tasks
  for name in quiet flood; do
    grep -e $name -e never tasks >two
    fails 141 "" sh -c 'exec 7<>pipe >pipe 7<&-; exec "$@"' sh \
      run-task --graph two -j1 --retries 3 --on-failure skip --log log sh -c 'echo {} >>ran; [ {} = quiet ] || exec yes; echo hello'
  done
  same "$(words <ran), $(outcomes)" "quiet flood, flood:cancelled never:skipped never:skipped quiet:cancelled"
}

@test "a log that is deleted during a run is made again, and that is said once" {
  printf '%s\n' '{"name":"clean","cmd":"rm -r log*"}' '{"name":"a","deps":["clean"]}' '{"name":"b","deps":["clean"]}' >tasks
  for log in log logs/; do
    fails 0 "the log was deleted or moved during the run" run-task --graph tasks -j2 --log $log true
    same "$(wc -l <.stderr) $(find log* -type f -name '[^.]*' -exec jq -r .name {} + | sort | words)" "1 a b clean"
  done
  fails 0 "the log was deleted" run-task --log lone rm lone
  holds lone 'length == 1'
}
