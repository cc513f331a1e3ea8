#!/usr/bin/env bats
# run-task --graph on this machine.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

@test "the main job: Montage is sorted, run and traced with no edge violated" {
  needs_shared public/workflows
  tsort-gb --to tasks "$shared/public/workflows/montage-chameleon-2mass-05d-001.pairs" |
    run-task --graph - -j4 -- true {} | tee -a run.jsonl | profile trace >trace.json
  holds run.jsonl 'length == 1738 and all(.status == "ok") and (map(.deps | length) | add) == 4698'
  no_edge_violated run.jsonl
  holds trace.json '.[0].traceEvents | (map(select(.cat == "task")) | length) == 1738 and (map(select(.ph == "s")) | length) == 4698'
}

@test "the example workflow runs" {
  has "$("$root/examples/word-count/run")" "the commonest is word1"
  holds run.jsonl 'length == 14 and all(.status == "ok")'
  no_edge_violated run.jsonl
}

@test "a task starts when its own prerequisites are done, not when their level is" {
  mkfifo gate
  cat >tasks <<'END'
{"name":"slow","cmd":"cat gate"}
{"name":"quick","cmd":"true"}
{"name":"opener","deps":["quick"],"cmd":"echo >gate"}
END
  run-task --graph tasks -j2 --log log
  holds log 'length == 3 and all(.status == "ok")'
}

@test "-j bounds how many run at once" {
  write_meet
  seq 30 | sed 's/.*/{"name":"&"}/' | run-task --graph - -j3 -- sh meet all 3 >log
  holds log '[.[] | [.start_us, 1], [.start_us + .wall_us, -1]] | sort | [foreach .[] as $e (0; . + $e[1])] | max == 3'
}

@test "records have stdout to themselves, and tasks read /dev/null" {
  echo '{"name":"a","cmd":"echo said; wc -c"}' >tasks
  echo unread | run-task --graph tasks >log 2>said
  holds log 'length == 1'
  same "$(cat said)" $'said\n0'
  same "$(run-task --graph tasks --log other)" $'said\n0'
}

@test "a task's keys win over the options, which are defaults" {
  cat >tasks <<'END'
{"name":"a","env":{"A":"own"},"kind":"special"}
{"name":"b","deps":["a"],"cmd":["echo","{}"]}
END
  same "$(run-task --graph tasks --log log --env A=no --env B=yes --kind usual -- sh -c 'echo {} $A $B')" $'a own yes\n{}'
  holds log 'map(.kind) == ["special", "usual"] and (map(.run) | unique | length) == 1'
}

@test "names of any bytes reach the task through tsort-gb" {
  printf 'caf\xe9 $(x);"\n' | tsort-gb --to tasks | run-task --graph - --log log -- echo {} >out
  same "$(cat out)" $'caf\xe9\n$(x);"'
}

@test "a bad stream is refused with its line, and no task starts" {
  refused() {
    printf '{"name":"first"}\n%s\n' "$1" >tasks
    fails 1 "$2" run-task --graph tasks -- sh -c 'touch ran-{}'
    same "$output$(ls)" tasks
  }
  refused '{"name":"b",}' "tasks:2: broken JSON"
  refused '{"deps":[]}' 'tasks:2: the task has no "name"'
  refused '{"name":"first"}' "tasks:2: the name 'first' is taken by line 1"
  refused '{"name":"b","deps":["frist"]}' "tasks:2: 'b' depends on 'frist', which is no task; did you mean 'first'?"
  refused '{"name":"b","deps":["b"]}' "tasks:2: cycle: b -> b"
  refused '{"name":"b","time":20}' "tasks:2: \"time\": '20' has no unit"
  refused '{"name":"b\u0000"}' "NUL"
  refused '{"name":"b; rm x"}' "tasks:2: the name 'b; rm x' would be read as code"
  fails 1 "is a directory" run-task --graph . true
  fails 2 "--jobs" run-task --graph tasks -j 0 true
}

@test "an empty stream is a failure upstream, unless it is allowed" {
  fails 1 "no tasks" run-task --graph /dev/null true
  run-task --graph /dev/null --allow-empty true
}

@test "an unknown key is warned of once, with the nearest known one" {
  printf '{"name":"a","memory":"1G"}\n{"name":"b","memory":"1G"}\n' >tasks
  fails 0 "tasks:1: unknown key 'memory' is ignored; did you mean 'mem'?" run-task --graph tasks true
  same "$(wc -l <.stderr)" 1
  fails 0 "'depends_on' is ignored; did you mean 'deps'?" run-task --graph - true <<<'{"name":"a","depends_on":[]}'
}
