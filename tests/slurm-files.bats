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

# Makes a of the file "in", b of a, and c of b. The task called $1 waits for the file "go".
write_chain() {
  echo old >in
  jq -nc --arg held "$1" '["in", "a"], ["a", "b"], ["b", "c"] | {name: .[1], inputs: .[0], outputs: .[1],
    cmd: "cp \(.[0]) \(.[1]); [ \(.[1]) != \($held) ] || until [ -e g? ]; do sleep 0.05; done"}' >tasks
}

@test "a run is refused beside a live job of one of its tasks, and so is a new basis under a running job" {
  write_chain b
  as_jobs --resume
  eventually test -s b
  fails 3 "'b' has a job in Slurm" on_cluster run-task --graph tasks --log log --resume --only b
  fails 125 "'c' has a job in Slurm" on_cluster run-task --log log --resume --name c true
  echo new >in
  fails 1 "whose prerequisite 'a' is to run again" as_jobs --resume
  on_cluster run-task --cancel --log log
  touch go
  as_jobs --resume --wait
  same "$(cat c)" new
}

@test "an edit under a running job is refused" {
  write_chain a
  as_jobs --resume
  eventually test -s a
  touch in
  as_jobs --resume
  ln -sfn tasks in
  fails 1 "'in' has changed since it started" as_jobs --resume
}

@test "a waiting job is submitted again when a sample is added before it" {
  pipeline() {
    run-task --print-tasks --vary "s=$1" --output '{s}.out' -c 'until [ -e g? ]; do sleep 0.05; done; echo {s} >{outputs}'
    run-task --print-tasks --name all --input '*.out' --stdout all cat '{inputs}'
  }
  pipeline a >tasks
  as_jobs --resume
  pipeline a,b >tasks
  fails 0 "cancelling 1 waiting job" as_jobs --resume
  touch go
  as_jobs --resume --wait
  same "$(words <all)" "a b"
  same "$(outcomes)" "all:cancelled all:ok s=a:ok s=b:ok"
}

@test "a step that has outlived its run is ended before its task runs again" {
  echo '{"name":"t","cmd":"exec 9>>lock; flock -n 9; [ -s r ] || { echo 1 >r; sleep 600; }"}' >tasks
  for option in --resume -j2; do
    rm -f r log
    # shellcheck disable=SC2016  # the inner shell expands it
    on_cluster salloc -Q -N1 -n2 bash -c 'run-task --graph tasks --log log --slurm $0 &
      until [ -s [r] ]; do sleep 0.05; done
      kill -KILL $!
      wait
      run-task --graph tasks --log log --slurm $0' $option
    holds log '.[-1].status == "ok"'
  done
}

@test "the outputs of a task with ranks are cleared once, before any rank starts" {
  # shellcheck disable=SC2016  # the task's shell expands it
  echo '{"name":"t","ranks":2,"cmd":"echo $SLURM_PROCID >>o","outputs":"o"}' >tasks
  for run in as_steps 'as_jobs --wait' as_workers; do
    $run
    same "$(sort o | words)" "0 1"
  done
  [ ! -e .run-task-aside ]
}

@test "a failure can be mended and resumed while other jobs are alive" {
  cat >tasks <<'END'
{"name":"x","cmd":"until [ -e p.starte? ]; do sleep 0.05; done; test -e mended"}
{"name":"p","cmd":"touch p.started; until [ -e g? ]; do sleep 0.05; done"}
{"name":"y","cmd":"true","deps":["p"]}
{"name":"m","cmd":"touch m.out","deps":["x","y"]}
END
  as_jobs --resume
  eventually grep -qs '"name":"x"' log
  touch mended
  as_jobs --resume
  touch go
  eventually test -e m.out
}

@test "a job that was cancelled in Slurm is recorded before one command runs its task" {
  echo '{"name":"t","cmd":"true"}' >tasks
  on_cluster scancel "$(as_jobs --slurm-arg=--hold | cut -f 1)"
  eventually queue_is_empty
  for _ in 1 2; do on_cluster run-task --log log --resume --name t -c true; done
  same "$(jq -r .status log | words)" "cancelled ok"
}

@test "a job with ranks that succeeds on a retry is done" {
  # shellcheck disable=SC2016  # the task's shell expands it
  echo '{"name":"t","ranks":2,"retries":1,"cmd":"[ $SLURM_PROCID$RUN_TASK_ATTEMPT != 11 ]"}' >tasks
  as_jobs --resume --wait
  fails 0 "1 of 1 task done already" as_jobs --resume --wait
}

@test "a dropped sample's result is not taken from under a job that is reading its directory" {
  pipeline() {
    run-task --print-tasks --vary "s=$1" --output 'd/{s}' touch 'd/{s}'
    run-task --print-tasks --name all --input d -c 'touch started; until [ -e g? ]; do sleep 0.05; done'
  }
  pipeline a,b >tasks
  as_jobs --resume
  eventually test -e started
  pipeline a >tasks
  fails 1 "whose inputs have since changed" as_jobs --resume
  [ -e d/b ]
}
