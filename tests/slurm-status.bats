#!/usr/bin/env bats
# --status and --cancel, for Slurm steps, jobs and workers.
# shellcheck disable=SC2119  # the modes take no options here
# shellcheck source=tests/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

setup() {
  needs_cluster
  isolate
  shared_fifo gate
  cat >tasks <<'END'
{"name":"long","cmd":"sleep 600","retries":1}
{"name":"after","cmd":"true","deps":["long"]}
{"name":"other","cmd":"cat gate"}
END
}

has_memory() { on_cluster run-task --status --log log --json | jq -es 'any(.name == "long" and .mem_bytes and .host and .slurm_id)' >/dev/null; }

# cancel_one STATE_OF_THE_DEPENDANT
cancel_one() {
  eventually states_are "after:$1 long:running other:running" on_cluster
  eventually has_memory
  on_cluster run-task --cancel --log log --name long
  : >gate
  eventually states_are "after:skipped long:cancelled other:ok" on_cluster
  same "$(jq -r .name log | sort | words)" "after long other"
}

@test "steps" {
  as_steps &
  cancel_one waiting:deps
  ends_with 1 $!
}

@test "workers" {
  as_workers &
  cancel_one waiting:deps
  ends_with 1 $!
}

@test "jobs with no driver, and Slurm's reason for a wait" {
  as_jobs
  cancel_one queued:Dependency
}

@test "jobs are found through a link to their log, and not submitted again" {
  echo '{"name":"long","cmd":"sleep 600"}' >tasks
  id=$(as_jobs | cut -f 1)
  ln -s log latest
  eventually states_are long:running on_cluster
  holds <(on_cluster run-task --status --log latest --json) 'map(.state) == ["running"]'
  on_cluster run-task --graph tasks --slurm --log latest --resume
  same "$(on_cluster squeue -h -o %i)" "$id"
  on_cluster run-task --cancel --log latest
  same "$(states on_cluster)" long:cancelled
}

@test "jobs that are submitted through a link are found by every name of their log" {
  echo '{"name":"long","cmd":"sleep 600"}' >tasks
  mkdir runs
  touch runs/first
  ln -s runs/first log
  ln -s log other
  id=$(as_jobs | cut -f 1)
  for name in runs/first other; do
    holds <(on_cluster run-task --status --log $name --json) 'map(.name) == ["long"]'
    on_cluster run-task --graph tasks --slurm --log $name --resume
    fails 3 "has a job in Slurm" on_cluster run-task --graph tasks --log $name --resume
  done
  same "$(on_cluster squeue -h -o %i)" "$id"
  on_cluster run-task --cancel --log runs/first
  holds runs/first 'map(.status) == ["cancelled"]'
}

@test "jobs whose bookkeeping is beside a link to their log are still found" {
  echo '{"name":"long","cmd":"sleep 600"}' >tasks
  as_jobs
  eventually states_are long:running on_cluster
  mv log target
  ln -s target log
  on_cluster run-task --cancel --log log
  holds target 'map(.status) == ["cancelled"]'
}

@test "jobs that a driver follows" {
  as_jobs --wait &
  cancel_one waiting:deps
  ends_with 1 $!
}

@test "a job that Slurm has ended is not shown as running, and errors says where its output is" {
  echo '{"name":"long","cmd":"sleep 600"}' >tasks
  id=$(as_jobs | cut -f 1)
  eventually has_memory
  on_cluster scancel "$id"
  eventually states_are long:cancelled on_cluster
  on_cluster run-task --cancel --log log
  has "$(profile errors log)" "job $id"
  has "$(profile errors log)" "log.slurm/$id.out"
}

shows_its_loss() { on_cluster run-task --status --log log --json | jq -es 'any(.state == "running" and .results.loss == 2)' >/dev/null; }

@test "results are found, and shown while they run, on steps, workers and jobs" {
  printf '%s\n' '{"name":"a","cmd":"echo loss=2; cat gate; echo loss=1 >&2"}' '{"name":"b","cmd":"true"}' >tasks
  for mode in as_steps as_workers "as_jobs --wait"; do
    $mode --result 'loss=loss=(\S+)' --result 'lost=(lost)' >out 2>err &
    eventually test -e log
    eventually shows_its_loss
    : >gate
    ends_with 0 $!
    holds log 'sort_by(.name) | map(.results) == [{loss: 1}, null]'
    same "$mode: $(grep 'matched no line' err | cut -d : -f 3)" "$mode:  --result lost"
    rm -r log*
  done
}
