#!/usr/bin/env bats
# A run in progress: --status, --cancel and --deadline, and what a record says of its wait and its results.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/leasing.bash
source "$BATS_TEST_DIRNAME/leasing.bash"

setup() {
  isolate
  mkfifo gate
  cat >tasks <<'END'
{"name":"done","cmd":"true"}
{"name":"long","cmd":"echo $$ >pid; exec cat gate","deps":["done"],"mem":"8G","retries":2}
{"name":"after","cmd":"true","deps":["long"]}
{"name":"large","cmd":"true","deps":["done"],"mem":"4G"}
END
  underway="after:waiting:deps done:ok large:waiting:mem long:running"
}

start() {
  run-task --log log "$@" 3>&- &
  driver=$!
}

start_graph() {
  start --graph tasks -j2 --mem-total 10G
  eventually states_are "$underway"
}

no_files_are_left() { same "$(find . -name '*live*')" ""; }

@test "a graph shows what runs, and what the rest wait for" {
  start_graph
  run-task --status --log log --json >seen
  holds seen 'map(select(.name == "long"))[0] | .host and .elapsed_us > 0 and .mem_bytes > 0'
  holds seen 'map(select(.name == "after"))[0].deps == ["long"]'
  same "$(run-task --status --log log | head -n 1)" "1 running, 2 waiting, 1 ok"
  same "$(wc -l <log)" 1
  : >gate
  wait "$driver"
  same "$(states)" "after:ok done:ok large:ok long:ok"
  holds log 'map(select(.name == "large"))[0].waited_for == "mem"'
  no_files_are_left
}

@test "a killed driver, and a node that has rebooted or fallen silent, are not shown as running" {
  start_graph
  cp -r .log.live copy
  kill -KILL "$driver"
  abandoned="after:skipped done:ok large:skipped long:cancelled"
  eventually states_are "$abandoned"
  fails 1 "nothing is running" run-task --cancel --log log
  for change in '.boot = "other"' '.boot = "other" | .machine = "other"'; do
    rm -r .log.live
    cp -r copy .log.live
    roster=$(echo .log.live/*.tasks)
    { head -n 1 copy/*.tasks | jq -c "$change" && tail -n +2 copy/*.tasks; } >"$roster"
    jq '.time_us -= 60000000' copy/*.now >"${roster%.tasks}.now"
    same "$(states)" "$abandoned"
  done
}

@test "an earlier run's success is not shown for what a killed driver never started" {
  run-task --vary n=1..3 --log log true
  start --vary n=1..3 -j1 cat gate
  eventually states_are "n=1:running n=2:waiting:slot n=3:waiting:slot"
  kill -KILL "$driver"
  eventually states_are "n=1:cancelled n=2:skipped n=3:skipped"
  has "$(run-task --status --log log)" "its run died"
  run-task --vary n=1..3 --log log true
  same "$(states)" "n=1:ok n=2:ok n=3:ok"
  no_files_are_left
}

@test "a task's exact name cancels no other, even once it has ended" {
  start --vary 'n=a[1],a1' --name '{n}' -j2 cat gate
  eventually states_are "a1:running a[1]:running"
  run-task --cancel --log log --name 'a[1]'
  fails 1 "no task that has yet to end" run-task --cancel --log log --name 'a[1]'
  same "$(states)" "a1:running a[1]:cancelled"
  run-task --cancel --log log
  start --name a1 cat gate
  eventually states_are "a1:running a[1]:cancelled"
  fails 1 "no task that has yet to end" run-task --cancel --log log --name 'a[1]'
  run-task --cancel --log log --name 'a[12]'
}

@test "a run is found by any name of its log" {
  mkdir elsewhere
  ln -s elsewhere/real log
  ln -s log link
  start_graph
  same "$(run-task --status --log elsewhere/real | head -n 1)" "1 running, 2 waiting, 1 ok"
  run-task --cancel --log link
  ends_with 1 "$driver"
  no_files_are_left
}

@test "a run on another machine is known by its heartbeat" {
  start_graph
  sed -i --follow-symlinks '1s/"machine":"[^"]*","boot":"[^"]*"/"machine":"other","boot":"other"/' .log.live/*.tasks
  same "$(states)" "$underway"
  : >gate
  wait "$driver"
}

@test "a cancelled task is not retried, and only its dependants go with it" {
  start_graph
  fails 1 "no task that has yet to end is called 'done'" run-task --cancel --log log --name 'done'
  run-task --cancel --log log --name 'lo*'
  is_gone "$(cat pid)"
  ends_with 1 "$driver"
  same "$(states)" "after:skipped done:ok large:ok long:cancelled"
  holds log 'map(select(.name == "long")) | length == 1 and .[0].error.message == "cancelled by --cancel"'
}

@test "tasks can be cancelled before they start" {
  start_graph
  for name in after large; do run-task --cancel --log log --name $name; done
  same "$(states)" "after:cancelled done:ok large:cancelled long:running"
  : >gate
  ends_with 1 "$driver"
  same "$(wc -l <log)" 4
}

@test "a whole run is cancelled, even if a task ignores SIGTERM" {
  sed -i 's/echo \$\$/trap \\"\\" TERM; &/' tasks
  start --graph tasks -j2 --mem-total 10G --kill-after 100ms
  eventually states_are "$underway"
  run-task --cancel --log log
  ends_with 1 "$driver"
  same "$(states)" "after:skipped done:ok large:skipped long:cancelled"
  no_files_are_left
}

@test "only the owner can cancel" {
  ((EUID == 0)) || skip "needs root, to be two users"
  start_graph
  chown 12345 .log.live/*.cancel
  fails 3 "another user owns this run" run-task --cancel --log log
  echo all >>"$(echo .log.live/*.cancel)"
  same "$(states)" "$underway"
  : >gate
  wait "$driver"
}

@test "a list that is still being written, and a map" {
  mkfifo items
  start --each items -j1 cat
  exec 7>items
  printf '%s\n' gate tasks >&7
  eventually states_are "gate:running tasks:waiting:slot"
  run-task --cancel --log log
  ends_with 1 "$driver"
  exec 7>&-
  rm log
  printf '%s\n' gate /dev/null | pack --lines >buffers
  run-task --map --log log -j1 xargs cat <buffers >out 3>&- &
  eventually states_are "0:running 1:waiting:slot"
  run-task --cancel --log log --name 0
  ends_with 1 $!
  same "$(states)" "0:cancelled 1:ok"
}

@test "single commands that share a log, and make's recipes" {
  export CUDA_VISIBLE_DEVICES=7
  hold a --name a --gpus 1 --log log
  start --name b --gpus 1 true
  eventually states_are "a:running b:waiting:gpus"
  holds <(run-task --status --log log --json) 'map(.gpus // empty) == [["7"]]'
  holds <(run-task --status --json) 'map([.name, .state, .gpus]) == [["a", "running", ["7"]], ["b", "waiting", null]]'
  has "$(run-task --status)" "GPU 7"
  run-task --cancel --log log --name a
  wait "$driver"
  same "$(states)" "a:cancelled b:ok"
  holds log 'map(select(.name == "b").waited_for) == ["gpus"]'
  same "$(run-task --status)" "no leases"
  rm log
  printf 'all: first ; true\nfirst: ; cat gate\n' >Makefile
  start --make make
  eventually states_are "first:running"
  run-task --cancel --log log
  ends_with 2 "$driver"
  same "$(states)" "first:cancelled"
}

@test "a log directory keeps what is live inside it" {
  mkdir log
  start_graph
  [ -d log/.live ]
  run-task --cancel --log log/
  no_files_are_left
}

@test "a task reports its results, and the last value counts" {
  printf '%s\n' '{"results":{"loss":0.9,"model":"a"}}' '{"results": {"loss": 0.31, "grad": NaN}}' >notes
  run-task --log log --stdout out sh -c 'cat notes >>"$RUN_TASK_EVENTS"'
  holds log '.[0] | .results == {loss: 0.31, model: "a", grad: "NaN"} and .events == null and (.stdout | test("^/.*/out$"))'
  printed=$(profile export --to csv log | profile import --from csv | jq -c .results)
  same "$printed" "$(jq -c .results log)"
}

@test "--deadline starts nothing that would pass it, and --resume goes on" {
  printf '%s\n' '{"name":"a"}' '{"name":"b","time":"2h"}' '{"name":"c","deps":["b"]}' >tasks
  fails 124 "--resume goes on" run-task --graph tasks --log log --deadline 1h true
  same "$(states)" "a:ok b:skipped c:skipped"
  holds log 'map(select(.name == "b"))[0].error.type == "deadline"'
  fails 1 "no task could end" run-task --graph tasks --log log --resume --deadline "$(date -d '1 hour' +%FT%R)" true
  fails 1 "no task could end" run-task --graph tasks --log log --resume --deadline "$(TZ=UTC-9 date -d '1 hour' -Iseconds)" true
  run-task --graph tasks --log log --resume --deadline "@$(date -d '3 hours' +%s)" true
  same "$(states)" "a:ok b:ok c:ok"
  fails 2 "outside one" run-task --graph tasks --deadline slurm true
  fails 2 "--deadline" run-task --graph tasks --deadline soon true
}

@test "--deadline ends what still runs, and is not retried" {
  sed -i 's/echo \$\$/trap \\"\\" TERM; &/' tasks
  fails 124 "deadline" run-task --graph tasks --log log --mem-total 10G --deadline 3s --kill-after 1h
  same "$(states)" "after:skipped done:ok large:skipped long:cancelled"
  fails 124 "" run-task --log one --deadline 500ms cat gate
  holds one '.[0].error.message == "cancelled at the deadline"'
}
