#!/usr/bin/env bats
# Subgraphs, groups, the requests of a row, and the delivery of output, in each way of using Slurm.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"
# shellcheck source=tests/scatter.bash
source "$BATS_TEST_DIRNAME/scatter.bash"

setup() {
  needs_cluster
  isolate
}

with_wait() { as_jobs --wait "$@"; }

subgraphs_run() {
  printf '%s\n' b a >items
  parts=--temp scatter_tasks >tasks
  "$@" --resume
  same "$(words <all)" "B A"
  same "$(ran)" "a b gather split"
  holds log 'all(.[]; .slurm_id) and (map(select(.name == "up-a"))[0].origin == "split")'
  [[ ! -e parts ]]
  printf '%s\n' b c >items
  "$@" --resume
  same "$(words <all)" "B C"
  same "$(ran)" "c gather split"
  rm out/b
  "$@" --resume
  same "$(words <all)" "B C"
  same "$(ran)" "b gather split"
  "$@" --resume
  same "$(ran)" ""

  task --name bad --subgraph bad.tasks -c 'echo nonsense >bad.tasks' >tasks
  fails 1 "bad: bad.tasks:1: expected one JSON object" "$@" --resume
}

@test "a subgraph runs as steps" { subgraphs_run as_steps; }

@test "a subgraph runs on workers" { subgraphs_run as_workers; }

@test "a subgraph runs as jobs" { subgraphs_run with_wait; }

@test "jobs need --wait only while a subgraph is yet to be made" {
  echo a >items
  scatter_tasks >tasks
  fails 2 "'split' makes a subgraph, whose jobs only a run that stays can submit; add --wait" as_jobs --resume
  queue_is_empty
  run-task --graph tasks --log log --resume --only parts.tasks --skip up-a
  as_jobs --resume >submitted
  same "$(cut -f 2 submitted | words)" "up-a gather"
  as_jobs --resume --wait
  same "$(cat all)" A
}

@test "a subgraph's task that no worker could run fails its maker" {
  task --name big --cpus 3 true >lines
  task --name m --subgraph m.tasks cp lines m.tasks >tasks
  fails 1 "m: m.tasks:1: 'big' asks for more CPUs" as_workers
}

rows_ask() {
  printf '%s\n' sample,lane,mem,cpus a,1,100M,2 a,2,, b,1,200M,1 >units.csv
  { task --table units.csv --name 'align-{sample}{lane}' --mem '{mem}' --cpus '{cpus}' --temp '{sample}.{lane}' \
      -c 'echo {sample}{lane}:{cpus} >{outputs}'
    task --table units.csv --group-by sample --name merge --input '{sample}.{lane}' --output '{sample}.all' \
      -c 'cat {inputs} >{outputs}'
  } >tasks
  "$@" --resume
  same "$(cat a.all b.all | words)" "a1:2 a2:1 b1:1"
  holds log 'map(select(.name | startswith("align")) | {(.name): .requested.mem_bytes}) | add
    == {"align-a1": 104857600, "align-a2": null, "align-b1": 209715200}'
}

@test "steps ask for what their rows say, and groups gather them" { rows_ask as_steps; }

@test "workers give what the rows say, and groups gather them" { rows_ask as_workers; }

@test "jobs ask for what their rows say, and groups gather them" {
  rows_ask with_wait
  job=$(jq -r 'select(.name == "align-a1").slurm_id' log)
  has "$(on_cluster scontrol show job "$job")" "mem=100M"
}

in_allocation() { on_cluster salloc -Q -N2 -n4 --mem=3000 run-task --slurm --log log "$@"; }

output_is_delivered() {
  write_meet
  in_allocation "$@" --vary n=a,b -c 'seq 100000 | sed s/^/{n}/; sh meet all 2; printf {n}' >out
  same "$(cut -c 1 out | uniq | sort | words)" "a b"
  same "$(wc -c <out)" $((2 * ($(seq 100000 | wc -c) + 100001)))
  for option in -j2 -j1 --tag --keep-order; do
    rm log
    run ! on_cluster sh -c "salloc -Q -N2 -n4 run-task --slurm --log log $* $option --vary n=1 echo result >/dev/full"
    has "$output" "No space left"
    holds log 'length == 1 and .[0].status == "failed" and .[0].error.type == "output"'
  done
}

@test "the output of steps is whole, and a step whose output is lost has failed" { output_is_delivered; }

@test "the output of workers is whole, and a task whose output is lost has failed" { output_is_delivered --workers; }

@test "a worker's task that is still running when its output is lost has failed too" {
  run ! on_cluster sh -c "salloc -Q -N2 -n4 run-task --slurm --workers --log log --tag --vary n=1 -c 'echo {n}; sleep 600' >/dev/full"
  holds log 'map([.status, .error.type]) == [["failed", "output"]] and (.[0].error.message | test("No space left"))'
}

kill_ends_the_rest() {
  task --vary n=1,2 --on-failure kill --mem 10M \
    -c 'if [ {n} = 1 ]; then touch started; sleep 600; else until [ -e starte? ]; do sleep 0.1; done; false; fi' >tasks
  "$@" || true
  eventually queue_is_empty
  same "$(outcomes)" "n=1:cancelled n=2:failed"
}

@test "--on-failure kill ends the other steps" { kill_ends_the_rest as_steps; }

@test "--on-failure kill ends the workers' other tasks" { kill_ends_the_rest as_workers; }

@test "--on-failure kill ends the other jobs, with no driver" { kill_ends_the_rest as_jobs; }
