#!/usr/bin/env bats
# run-task's measurements, against a program whose use is known.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

# A sampler that is kept off the CPU misses a peak, so no other suite runs beside this one.
# bats file_tags=alone

# uses MIB COMMAND...: the recorded memory is that, to within 10%.
uses() {
  run-task --log - "${@:2}" >log
  holds log ".[0] | .status == \"ok\" and (.mem_bytes / 1048576 / $1 - 1 | fabs) < 0.1"
}

@test "three concurrent children add up" {
  uses 300 workload three-children 100
  holds log '.[0] | .mem_method == "pss" and (.samples | map(.[1]) | max) == .mem_bytes'
}

@test "three programs in a pipeline add up" {
  uses 300 sh -c 'workload late-spike 1 | workload keep 100 | workload keep 100 | workload keep 100'
}

@test "memory shared by fork, or by a shared mapping, counts once" {
  uses 200 workload forked 200
  uses 200 workload shared 200
}

@test "pages that forked children write count again" {
  uses 300 workload forked-and-written 100
}

@test "pages that forked workers write later count to within 5%, and break a limit" {
  run-task --log log workload forked-and-written-late 200
  holds log '.[0].mem_bytes / 1048576 / 1000 - 1 | fabs < 0.05'
  fails 143 "over the memory limit" run-task --log limited --mem-limit 800M workload forked-and-written-late 200
}

@test "forked workers that fault without copying are not guessed to have copied" {
  uses 300 workload forked-and-churning 300
}

@test "a spike at the very end counts, and so does a task of a few milliseconds" {
  uses 200 workload late-spike 200
  needs_plain_build
  uses 30 workload brief 30
}

@test "an orphaned child counts" {
  uses 150 sh -c '(setsid workload brief 150 &) | cat'
}

@test "an orphan that is still running counts" {
  mkfifo gate started
  uses 150 sh -c 'setsid workload keep 150 <>gate >started 2>&- & echo $! >pid; read -r _ <started'
  kill "$(cat pid)"
}

@test "the page cache does not count, written, read or mapped" {
  needs_plain_build
  run-task --log log sh -c 'head -c 200M /dev/zero >file; cat file >/dev/null'
  run-task --log log workload mapped 200 file
  [[ $(stat -f -c %T .) != tmpfs ]] || skip "here a mapped file is memory"
  holds log 'length == 2 and all(.mem_bytes < 10 * 1048576)'
}

@test "true takes under 5 MiB, also at the end of a graph of 100,000 tasks" {
  needs_plain_build
  run-task --log log true
  seq 100000 | awk '{ printf "{\"name\":\"%d\",\"deps\":[\"stop\"]}\n", $1 }
    END { print "{\"name\":\"true\"}\n{\"name\":\"stop\",\"deps\":[\"true\"],\"cmd\":[\"false\"]}" }' >tasks
  fails 1 "100000 skipped" run-task --graph tasks --log log true
  grep -v '"skipped"' log >ran
  holds ran 'length == 3 and all(.mem_bytes < 5 * 1048576)'
}

# An emulator adds time of its own.
# bats test_tags=native
@test "CPU time includes finished children and orphans" {
  run-task --log log sh -c 'workload burn 300; (workload burn 300 &) | cat'
  holds log '.[0] | ((.user_us + .sys_us) / 600000 - 1 | fabs) < 0.1'
}

@test "a task adds spans through RUN_TASK_EVENTS" {
  mkdir tmp
  TMPDIR=tmp fails 0 "skipped 1 event, first at RUN_TASK_EVENTS:2" run-task --log log --cwd / sh -c \
    'printf "%s\n" "{\"name\":\"load\",\"start_us\":5,\"wall_us\":7}" junk >>"$RUN_TASK_EVENTS"'
  holds log '.[0].events == [{name: "load", start_us: 5, wall_us: 7}]'
  same "$(ls tmp)" ""
}

@test "--input adds files and directories to input_bytes" {
  mkdir -p d/e
  printf 123 >f
  printf 4567 >d/e/g
  run-task --log log --input f --input d true
  holds log '.[0].numerics == {input_bytes: 7}'
  fails 125 "absent" run-task --input absent true
}
