#!/usr/bin/env bats
# --observe in each way of using Slurm.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"
# shellcheck source=tests/observing.bash
source "$BATS_TEST_DIRNAME/observing.bash"

setup() {
  needs_cluster
  enter_project
}

task() { run-task --print-tasks "$@"; }
resume() { "${way[@]}" --observe --resume; }
# No driver is there when these jobs end.
detached() { as_jobs "$@" && eventually queue_is_empty; }

follows_an_edit() {
  way=("$@")
  echo 1 | tee one two notes
  echo 'cat "${1%-copy}" >"$1"' >copy.sh
  echo 'cat one-copy >last' >last.sh
  {
    task --vary x=one,two --name 'copy-{x}' --output '{x}-copy' sh copy.sh '{x}-copy'
    task --name between --input one-copy --output same -c 'echo >same'
    task --name last --input same --output last sh last.sh
  } >tasks
  runs_once 4
  holds log 'all(.[]; .slurm_id and .observed)'
  echo 2 | tee one notes
  runs_once 3
  same "$(cat last)" 2
}

names_a_missing_edge() {
  way=("$@")
  echo 'cat made' >read.sh
  task --name maker --output made -c 'echo 1 >made' >tasks
  run-task --graph tasks --log log --observe
  { task --name reader --retries 1 sh read.sh && task --name after --dep reader true; } >>tasks
  resume || true
  holds log 'map([.name, .status, .error.type]) == [["maker", "ok", null], ["reader", "failed", "missing_edge"],
    ["reader", "failed", "missing_edge"], ["after", "skipped", "dependency"]]'
  holds log '.[1].error.message | contains("add --input made")'
}

follows_every_rank() {
  way=("$@")
  echo 1 | tee shard-0 shard-1
  echo 'cat "shard-$SLURM_PROCID"' >rank.sh
  echo '{"name": "ranks", "ranks": 2, "cmd": ["sh", "rank.sh"]}' >tasks
  runs_once 2
  echo 2 >shard-1
  runs_once 2
}

@test "steps follow an edit to an observed file" { follows_an_edit as_steps; }

@test "workers follow an edit to an observed file" { follows_an_edit as_workers; }

@test "jobs follow an edit to an observed file" { follows_an_edit as_jobs --wait; }

@test "jobs with no driver follow an edit to an observed file" { follows_an_edit detached; }

@test "steps name a missing edge" { names_a_missing_edge as_steps; }

@test "workers name a missing edge" { names_a_missing_edge as_workers; }

@test "a job with no driver names a missing edge, and holds its dependants back" { names_a_missing_edge detached; }

@test "what any rank of a step has read counts" { follows_every_rank as_steps; }

@test "what any rank of a job has read counts" { follows_every_rank as_jobs --wait; }

@test "a task that starts steps of its own is never up to date" {
  run -0 on_cluster salloc -Q -n1 run-task --name it --log log --resume --observe srun true
  has "$output" "because it ran srun"
}

@test "a live job is taken up when a --result is dropped, and not when --observe is added" {
  task --name it -c 'touch started; until [ -e g? ]; do sleep 0.1; done' >tasks
  as_jobs --resume --result 'loss=loss (.*)'
  eventually test -e started
  as_jobs --resume
  fails 1 "which was submitted without --observe; --cancel it first" as_jobs --resume --observe
  touch go
  as_jobs --resume --wait
  same "$(outcomes)" it:ok
}
