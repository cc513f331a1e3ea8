#!/usr/bin/env bats
# Caches, locks, appends and quotas on real NFS, where each node has a mount of its own. scripts/test-site runs these.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/cluster.bash
source "$BATS_TEST_DIRNAME/../cluster.bash"

all_ways=(as_steps as_workers "as_jobs --wait")
enter() { cd "$(mktemp -d -p "/net/$1")" || return; }
on() { srun -Q -N1 -n1 --mem=500 -w "$@"; }
task() { run-task --print-tasks "$@"; }

@test "each mount has a cache of its own, and under own-locks also locks of its own" {
  [ ! -e new ]
  on n1 touch new
  [ ! -e new ]
  enter own-locks
  exec 7>lock
  flock 7
  on n1 flock --nonblock lock true
}

@test "a resume sees at once what another machine has written, renamed, made or removed" {
  echo 1 | tee rewritten renamed removed.in >/dev/null
  go() { run-task --log log --resume --name sum --input rewritten --input renamed --input '*.in' --stdout sum cat '{inputs}'; }
  echo 1 >kept.in
  go
  for edit in 'echo 2 >rewritten' 'mv renamed old; echo 3 >renamed' 'echo 4 >made.in' 'rm removed.in' 'mv sum gone'; do
    go
    on n1 sh -c "$edit"
    go
    same "$(words <sum)" "$(on n2 sh -c 'ls >/dev/null; cat rewritten renamed *.in' | words)"
  done
  holds log 'length == 6'
}

@test "each task reads what its prerequisite has just made on the other node, in a new directory or an old" {
  { task --name a --input in --output new/deep/mid --slurm-arg=-wn1 -c 'cat in >{outputs}'
    task --name b --input new/deep/mid --output out/ --slurm-arg=-wn2 -c 'cat {inputs} >out/copy'
    task --name c --input out/ --stdout end --slurm-arg=-wn1 cat out/copy; } >tasks
  for way in "${all_ways[@]}"; do
    read -ra words <<<"$way"
    for round in 1 2; do
      echo "$way $round" >in
      "${words[@]}" --resume
      same "$(cat end)" "$way $round"
    done
    "${words[@]}" --resume
  done
  holds log 'length == 18 and all(.status == "ok" and .warnings == null)'
}

@test "a temp file stays under a link that another node has just made to it" {
  mkdir results
  { task --name a --temp made -c 'echo data >made'
    task --name b --input made --output results/link -c 'ln -s ../made results/link'; } >tasks
  as_workers --resume
  same "$(on n1 cat results/link)" data
}

@test "where each node has its own locks, an output that a killed worker was making is made again" {
  enter own-locks
  echo '{"name":"a","outputs":["out"],"cmd":"[ $RUN_TASK_ATTEMPT = 2 ] || { scancel -s KILL $SLURM_JOB_ID.$SLURM_STEP_ID; sleep 600; }; touch out"}' >tasks
  as_workers
  holds log 'map(.status) == ["failed", "ok"] and .[0].host != .[1].host'
}

@test "a retry that has succeeded is not made again" {
  echo '{"name":"a","retries":3,"outputs":["x/y"],"cmd":"[ $RUN_TASK_ATTEMPT = 2 ] && echo >x/y"}' >tasks
  for way in "${all_ways[@]}"; do
    rm -rf log x
    read -ra words <<<"$way"
    "${words[@]}"
    holds log 'map(.status) == ["failed", "ok"]'
  done
}

@test "a finished run leaves nothing but its log and its results" {
  seq 4 | run-task --each - --log log --resume --stdout '{}.out' -c 'sleep 0.2; echo {}'
  same "$(entries)" "1.out 2.out 3.out 4.out log"
}

@test "where each node has its own locks, appends from all of them are whole" {
  enter own-locks
  srun -Q -N2 -n4 sh -c 'for i in $(seq 40); do run-task --log log --name "$SLURM_PROCID-$i" true || exit; done'
  holds log 'map(.name) | unique | length == 160'
  same "$(entries)" log
}

@test "where each node has its own locks, a second resume is refused, and one after a node's job has ended is not" {
  enter own-locks
  echo '{"name":"a","outputs":["out"],"cmd":"echo >>runs; [ -e again ] || sleep 600; touch out"}' >tasks
  job=$(sbatch --parsable -w n1 -o said --wrap 'exec run-task --graph tasks --log log --resume')
  eventually test -s runs
  fails 3 "in job $job" run-task --graph tasks --log log --resume
  fails 3 "another run-task is running a graph" on n2 run-task --graph tasks --log log
  scancel --full --signal=KILL "$job"
  eventually queue_is_empty
  touch again
  on n2 run-task --graph tasks --log log --resume
  same "$(wc -l <runs)" 2
  [ ! -e .log.live ]
}

@test "where each node has its own locks, a run that was killed outside Slurm is named, with the way on" {
  enter own-locks
  echo '{"name":"a","cmd":"touch started; [ -e again ] || sleep 600"}' >tasks
  run-task --graph tasks --log log --resume 3>&- &
  eventually test -e started
  kill -KILL $!
  touch again
  fails 3 "(process $! on site); this file system's locks cannot tell" on n1 run-task --graph tasks --log log --resume
  rm .log.live/run.claim
  on n1 run-task --graph tasks --log log --resume
  holds log 'last.status == "ok"'
}

@test "where locks are shared, a run that was killed on another machine holds nothing up" {
  echo '{"name":"a","cmd":"touch started; [ -e again ] || sleep 600"}' >tasks
  run-task --graph tasks --log log --resume 3>&- &
  eventually test -e started
  kill -KILL $!
  touch again
  on n1 run-task --graph tasks --log log --resume
}

@test "where each node has its own locks, one command that both resume runs once" {
  enter own-locks
  once='run-task --log log --resume --name a --output out sh -c "echo >>runs; until [ -e g? ]; do sleep 0.1; done; touch out"'
  on n1 sh -c "$once" &
  first=$!
  eventually test -s runs
  on n2 sh -c "$once" 2>said &
  eventually grep -q 'waiting for another run-task' said
  touch go
  wait $first $!
  same "$(wc -l <runs)" 1
  holds log 'map(.status) == ["ok"]'
}

@test "over quota, a record, an output or stdout that is not stored fails the run" {
  local_log=$BATS_TEST_TMPDIR/log
  enter quota
  # The directory alone has 1 KiB.
  sudo setquota -u "$USER" 0 1 0 0 /srv/quota
  fails 125 "cannot write the log: Disk quota exceeded" run-task --log log true
  fails 1 "'out' could not be stored: Disk quota exceeded" run-task --log "$local_log" --output out sh -c 'echo result >out'
  fails 1 "could not be stored" run-task --log "$local_log" --stdout printed sh -c 'echo result'
  for option in -j2 -j1 --tag; do
    run ! sh -c "run-task --vary n=1 $option --log $local_log echo result >delivered"
    has "$output" "Disk quota exceeded"
  done
  holds "$local_log" 'length == 5 and all(.status == "failed" and .error.type == "output")'
  echo '{"name":"a","ranks":2,"outputs":["ranks"],"cmd":"[ $SLURM_PROCID = 0 ] || echo result >ranks"}' >"$BATS_TEST_TMPDIR/tasks"
  fails 1 "could not be stored" salloc -Q -N2 -n2 run-task --graph "$BATS_TEST_TMPDIR/tasks" --slurm --log "$local_log"
  fails 3 "cannot write stdout: Disk quota exceeded" sh -c 'echo a b | tsort-gb >sorted'
}
