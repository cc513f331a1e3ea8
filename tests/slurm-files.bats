#!/usr/bin/env bats
# Files and lists, as Slurm steps and as Slurm jobs.
# shellcheck source=tests/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

setup() {
  needs_cluster
  isolate
  printf '1\n2\n' | tee a.in >b.in
}

# resume COMMAND...: prints the names of the tasks that ran.
resume() {
  {
    printf '%s\n' *.in | run-task --each - --print-tasks --input {} --temp '{.}.tmp' --shell sh 'head -n 1 {} >{outputs}'
    run-task --print-tasks --name merge --input '*.tmp' --output out/all --shell sh 'cat {inputs} >{outputs}'
  } >tasks
  touch log
  local before
  before=$(wc -l <log)
  "$@" --resume >/dev/null || echo "status $?"
  tail -n +$((before + 1)) log | jq -r 'select(.slurm_id).name' | sort | words
}

files_decide() {
  same "$(resume "$@")" "a.in b.in merge"
  same "$(words <out/all) $(echo ./*.tmp)" "1 1 ./*.tmp"
  touch a.in
  same "$(resume "$@")" ""
  echo 3 >>a.in
  lacks "$(resume "$@")" merge
  echo 4 >c.in
  same "$(resume "$@")" "a.in b.in c.in merge"
  same "$(words <out/all) $(echo ./*.tmp)" "1 1 4 ./*.tmp"
}

@test "files decide which steps run" { files_decide as_steps; }

@test "files decide what workers run" { files_decide as_workers; }

@test "files decide which jobs run" { files_decide as_jobs --wait; }

@test "a job without its output has failed, and --delete-on-error clears up" {
  echo '{"name":"t","cmd":"touch x","outputs":["x","y"]}' >tasks
  fails 1 "did not make its output 'y'" as_jobs --wait --delete-on-error
  [ ! -e x ]
}

@test "a list runs as steps, in order and tagged" {
  same "$(seq 4 | on_cluster salloc -Q -N2 -n4 run-task --each - --slurm --log log --keep-order --tag echo x | words)" \
    "$(printf '%s\tx %s\n' 1 1 2 2 3 3 4 4 | words)"
  holds log 'all(.slurm_id | test("[.]"))'
}

@test "a sweep runs as one array of jobs" {
  on_cluster run-task --vary n=1..3 --slurm --wait --log log --stdout '{n}.out' echo '{n}'
  same "$(cat ./*.out | words)" "1 2 3"
  holds log 'map(.slurm_id | split("_")[0]) | unique | length == 1'
}
