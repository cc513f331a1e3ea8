#!/usr/bin/env bats
# profile fit and predict.
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

# runs COUNT [FILTER]: of a task that takes n seconds and 10n MiB, for n from 1.
runs() {
  jq -nc "range(1; $1 + 1) | {name: \"t\(.)\", kind: \"align\", status: \"ok\", numerics: {n: .}, wall_us: (. * 1e6 - 1000),
    mem_bytes: (. * 10485760 - 10000)} | ${2:-.}"
}

predict() { profile predict --history history --kind align "$@"; }

@test "one task gets sbatch's flags, with headroom for the step daemon" {
  runs 100 >history
  same "$(predict --numeric n=70 2>&1)" "--mem=900M --time=0-00:01:10"
  same "$(predict --numeric n=70 --headroom 0)" "--mem=700M --time=0-00:01:10"
}

@test "the filter adds what is missing, and keeps the rest as written" {
  runs 100 >history
  printf '%s\n' '{"name":"a","kind":"align","numerics":{"n":2e1},"x":1}' '{"name":"b","cmd":"align -v","numerics":{"n":5},"mem":"1G"}' >tasks
  same "$(profile predict --history history <tasks)" '{"name":"a","kind":"align","numerics":{"n":2e1},"x":1,"mem":"200M","time":"20s"}
{"name":"b","cmd":"align -v","numerics":{"n":5},"mem":"1G","time":"5s"}'
  same "$(profile predict --history history --overwrite tasks | jq -r .mem | words)" "200M 50M"
}

@test "the loop closes" {
  echo a b | tsort-gb --to tasks >tasks
  run-task --graph tasks --log run.jsonl workload brief 50
  profile predict --history run.jsonl <tasks | run-task --graph - --log run.jsonl workload brief 50
  holds run.jsonl 'length == 4 and (.[2:] | all(.requested.mem_bytes > .mem_bytes and .requested.mem_bytes < 2 * .mem_bytes and .requested.time_us >= 1e6))'
}

@test "categories are fitted apart, and a rare one falls back on its kind" {
  { runs 50 '.categories.mode = "fast"' && runs 50 '.categories.mode = "big" | .mem_bytes *= 3'; } >history
  has "$(predict --numeric n=10 --category mode=fast --headroom 0)" "--mem=100M"
  has "$(predict --numeric n=10 --category mode=big --headroom 0)" "--mem=300M"
  fails 0 "the risk cannot be promised from 0 runs (19 are needed); using all runs of its kind" predict --numeric n=10 --category mode=new
}

@test "few runs give a padded maximum, and none give nothing unless there are defaults" {
  runs 3 >history
  fails 0 "the risk cannot be promised from 3 runs" predict --numeric n=2 --headroom 0
  same "$output" "--mem=45M --time=0-00:00:05"
  fails 1 "algin: no usable history of memory; did you mean 'align'?" profile predict --history history --kind algin
  same "$output" ""
  same "$(profile predict --history /dev/null --kind new --default-mem 2G --default-time 25h)" "--mem=2048M --time=1-01:00:00"
  fails 1 "stdin:2: new: no usable history" profile predict --history history <<<$'{"name":"t1"}\n{"name":"x","kind":"new"}'
  same "$output" ""
}

@test "a missing numeric is named, and one beyond the range is warned of" {
  runs 100 >history
  fails 1 "the numeric 'n' is missing" predict
  fails 0 "'n' is beyond the range seen, 1 to 100" predict --numeric n=1000
  fails 0 beyond predict --numeric n=-1 --headroom 0
  same "$output" "--mem=10M --time=0-00:00:01"
}

@test "running out is a lower bound, other failures are ignored, and unknown is not zero" {
  { runs 100 && runs 100 '.status = "failed" | .mem_bytes *= 9' && runs 100 'del(.mem_bytes, .wall_us)' &&
    runs 100 '.status = "oom" | .mem_bytes = 1000 | .wall_us = 1'; } >history
  same "$(predict --numeric n=70 --headroom 0)" "--mem=700M --time=0-00:01:10"
  runs 1 '.status = "oom" | .numerics.n = 70 | .requested.mem_limit_bytes = 2097152000' >>history
  has "$(predict --numeric n=70 --headroom 0)" "--mem=3000M"
}

@test "fit gives the model in words, the runs, the miss rate and the saving" {
  runs 100 '.requested.mem_bytes = .mem_bytes * 4' >history
  output=$(profile fit history)
  has "$output" "a line in n"
  has "$output" "100 runs; cross-validated miss rate"
  has "$output" "would have saved 75% of what was requested"
  same "$(tac history | profile fit)" "$output"
}

@test "on nupack the risk holds" {
  needs_shared public/nupack
  zcat "$shared/public/nupack/nupack2.h5.gz" | profile import --from slurmise --runtime-unit min |
    jq -c 'select(.mem_bytes and .wall_us)' | profile fit --json >out
  holds out '.[0].groups[0] | .memory.runs == 642 and .memory.miss_rate <= 0.065 and .time.miss_rate <= 0.065
    and .memory.request_over_use <= 1.35 and .time.request_over_use <= 1.9'
}

@test "a whole run is sized for a number of slots" {
  runs 4 '.run = "r" | .start_us = 0 | .wall_us = 1e8 | .mem_bytes = 104857600 | .gpus = ["0"] | .requested.cpus = 2' >history
  same "$(profile predict --history history --slots 2)" "--nodes=1 --ntasks=1 --cpus-per-task=4 --gres=gpu:2 --mem=450M --time=0-00:04:10"
  same "$(profile predict --history history --slots 9)" "--nodes=1 --ntasks=1 --cpus-per-task=8 --gres=gpu:4 --mem=700M --time=0-00:02:05"
}

@test "the report plots use against the main numeric" {
  needs_peer node_modules
  make-input records 500 | profile report >report.html
  in_browser report.cjs "$PWD/report.html" >seen
  holds seen '.[0] | .errors == [] and .plots == 2'
}

@test "a slip that leaves nothing to size, or a numeric unused, is warned of" {
  echo '{"name":"a","kind":"k","status":"ok","mem_bytes":1000000,"wall_us":1000000}' >one
  fails 0 "no tasks to size; for one job's sbatch flags, give --kind" profile predict --history one --name a </dev/null
  fails 0 "the task's are not used" profile predict --history one --kind k --numeric reads=5
}
