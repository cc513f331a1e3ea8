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
  fails 0 "keeping the memory and time of 1 task as stated; --overwrite" profile predict --history history \
    <<<'{"name":"x","mem":"1G","time":"1h"}'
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

@test "fit shows CPUs and GPU memory where they were measured, as predict sizes them" {
  { runs 100 '.gpu_mem_bytes = .mem_bytes * 2 | .requested.cpus = 12 | .user_us = (.wall_us * 1.9 | floor)' &&
    runs 40 '.kind = "busy" | .requested.cpus = 4 | .user_us = .wall_us * 4' && runs 40 '.kind = "plain"'; } >history
  output=$(profile fit history)
  has "$output" "gpu_mem a line in n"
  has "$output" "cpus    2 would do; 100 runs"
  has "$output" "cpus    4 or more"
  holds <(profile fit --json history) '.[0].groups | map(.cpus) == [{needed: 2, may_use_more: false, runs: 100},
    {needed: 4, may_use_more: true, runs: 40}, null] and map(.gpu_mem.runs) == [100, null, null] and .[0].gpu_mem.miss_rate <= 0.05'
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

@test "a whole run is sized for its tasks to succeed, even those that failed or were skipped" {
  # attempt NAME KIND STATUS SECONDS MIB [FILTER]
  attempt() {
    jq -nc "{run: \"r\", name: \"$1\", kind: \"$2\", status: \"$3\", start_us: 0, wall_us: ($4 * 1e6), mem_bytes: ($5 * 1048576)} | ${6:-.}"
  }
  sized() { profile predict --history history --slots 1 --headroom 0M 2>said | cut -d ' ' -f 4-; }
  { attempt a align ok 100 100 && attempt b align failed 1 1 && attempt c call skipped 0 0 'del(.start_us, .wall_us, .mem_bytes)'; } >history
  same "$(sized)" "--mem=125M --time=0-00:04:10"
  has "$(cat said)" "with which 1 task would succeed"
  attempt c call ok 200 400 '.run = "resumed" | .start_us = 1e9' >>history
  same "$(sized)" "--mem=500M --time=0-00:08:20"
  lacks "$(cat said)" "too little"
  { attempt a align oom 80 400 && attempt b call timeout 80 1; } >history
  same "$(sized)" "--mem=750M --time=0-00:04:10"
  { attempt a align failed 20 1 && attempt a align ok 100 100 '.attempt = 2 | .start_us = 2e7'; } >history
  same "$(sized) $(cat said)" "--mem=125M --time=0-00:02:30 "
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
  fails 0 "the task's numerics are not used" profile predict --history one --kind k --numeric reads=5
}

@test "our own memory figure is preferred to sacct's, which may hold the file cache" {
  printf 'JobID|JobName|State|Elapsed|MaxRSS\n' >accounts
  for job in {1..20}; do printf '%s|a|COMPLETED|00:01:00|\n%s.batch|batch|COMPLETED|00:01:00|900M\n' "$job" "$job"; done >>accounts
  profile import --from sacct accounts >imported
  holds imported 'all(.mem_method == "sacct" and .mem_may_include_cache)'
  own() { jq -nc "range($1; $2)"' | {name: "a", status: "ok", slurm_id: "\(.)", mem_bytes: 104857600, wall_us: 60000000}'; }
  request() { profile predict --history imported --history <(own "$@") --kind a --headroom 0 | cut -d ' ' -f 1; }
  [[ $(request 101 105) == --mem=9??M ]]
  same "$(request 101 121)" --mem=100M
  holds <(own 1 6 | cat - imported | profile fit --json | grep -o '"runs":[0-9]*' | head -n 1 | cut -d : -f 2) '. == [20]'
}

# dated COUNT [FILTER]: as runs does, a second apart, with n going round from 1 to 10.
dated() {
  runs "$1" ".start_us = .numerics.n * 1e6 | .i = .numerics.n | .numerics.n = .i % 10 + 1 |
    .mem_bytes = .numerics.n * 10485760 - 10000 | .wall_us = 1e6 | ${2:-.}"
}

@test "after a lasting change of level, the older runs are left out" {
  dated 200 'if .i <= 100 then .mem_bytes *= 3 else . end' >history
  has "$(predict --numeric n=5 --headroom 0 2>&1)" "--mem=50M"
  holds <(profile fit --json history) '.[0].groups[0].memory | .forgotten == 100 and .miss_rate <= 0.05'
}

@test "use that has begun to rise is covered, and warned of" {
  dated 200 'if .i > 194 then .mem_bytes *= 2 else . end' >history
  fails 0 "align: use has risen over the latest 6 runs" predict --numeric n=3 --headroom 0
  megabytes=${output#--mem=}
  ((${megabytes%%M*} >= 60))
  holds <(profile fit --json history) '.[0].groups[0] | .memory.rising and (.time.rising | not)'
}

@test "a record that was only touched is no run" {
  { runs 100 && runs 100 '.touched = true | .mem_bytes *= 9'; } >history
  has "$(predict --numeric n=70 --headroom 0)" "--mem=700M"
}

cpus_for() { profile predict --history history --size cpus "${@:2}" <<<"{\"kind\":\"align\",\"numerics\":{\"n\":5},$1}" | jq .cpus; }

@test "--size cpus gives what was used, and only when asked" {
  runs 40 '.requested.cpus = 12 | .user_us = (.wall_us * 1.9 | floor)' >history
  same "$(cpus_for '"name":"x"')" 2
  same "$(cpus_for '"name":"x","cpus":12')" 12
  same "$(cpus_for '"name":"x","cpus":12' --overwrite)" 2
  same "$(predict --numeric n=5 --size cpus)" "--mem=250M --time=0-00:00:05 --cpus-per-task=2"
  same "$(predict --numeric n=5)" "--mem=250M --time=0-00:00:05"
  fails 2 "'gpus' cannot be sized" predict --size cpus,gpus
  runs 40 >history
  fails 0 "no usable history of CPU use" predict --numeric n=5 --size cpus
}

@test "a task that used all its CPUs is never shrunk" {
  runs 40 '.requested.cpus = 16 | .user_us = .wall_us * 14' >history
  same "$(cpus_for '"name":"x"')" 16
  same "$(cpus_for '"name":"x","cpus":32' --overwrite)" 32
  runs 100 '.requested.cpus = 8 | .user_us = .wall_us * (if .name == "t7" then 8 else 1 end)' >history
  same "$(cpus_for '"name":"t7","cpus":8' --overwrite) $(cpus_for '"name":"t8","cpus":8' --overwrite)" "8 1"
  # All eight for a tenth of the time, and then a wait.
  runs 40 '.requested.cpus = 8 | .wall_us = 1e8 | .user_us = 8e7 | .samples = [[1e7, 1, 8e7], [1e8, 1, 8e7]]' >history
  same "$(cpus_for '"name":"x"')" 8
}

# shellcheck disable=SC2016  # jq's variable
@test "a task is not shrunk if the latest runs, or those like it, used all their CPUs" {
  busy() { runs 400 "(.name[1:] | tonumber) as \$i | .start_us = \$i * 1e9 | .requested.cpus = 16 | $1"; }
  busy '.user_us = .wall_us * (if $i > 396 then 16 else 1 end)' >history
  same "$(cpus_for '"name":"x"')" 16
  busy '.numerics.n = (if $i % 40 == 7 then 1000 else 5 end) | .user_us = .wall_us * (if .numerics.n > 5 then 16 else 1 end)' >history
  same "$(cpus_for '"name":"x"')" 1
  has "$(predict --numeric n=1000 --size cpus)" --cpus-per-task=16
}

@test "--size gpu_mem sizes the tasks that use a GPU" {
  { runs 100 '.gpu_mem_bytes = .mem_bytes * 2' && runs 100 '.kind = "plain"'; } >history
  printf '{"name":"%s","kind":"%s","numerics":{"n":5}%s}\n' a align '' b plain '' c align ',"gpus":0' >tasks
  same "$(profile predict --history history --size cpus,gpu_mem tasks | jq -r .gpu_mem | words)" "100M null null"
  fails 0 "choose a GPU with at least 100M" predict --numeric n=5 --size gpu_mem
}

@test "inputs that do not exist yet are estimated from the tasks that make them" {
  { runs 100 '.numerics = {input_bytes: (.numerics.n * 1000)} | .kind = "double" |
      .outputs = [{path: "\(.name).log", bytes: 7}, {path: "\(.name).out", bytes: (.numerics.input_bytes * 2)}]' &&
    runs 100 '.numerics = {input_bytes: (.numerics.n * 1000)}'; } >history
  head -c 5000 /dev/zero >raw
  cat >tasks <<'END'
{"name":"gather","kind":"align","inputs":["*.out"]}
{"name":"last","kind":"align","inputs":["b.out"]}
{"name":"second","kind":"double","inputs":["./a.out"],"outputs":["b.out"]}
{"name":"first","kind":"double","inputs":["raw"],"outputs":["a.out","a.log"]}
END
  fails 0 "for 3 tasks, inputs that do not exist yet were estimated" profile predict --history history tasks
  same "$(jq -r .mem <<<"$output" | words)" "300M 200M 100M 50M"
  same "$(jq -c 'del(.mem, .time)' <<<"$output")" "$(cat tasks)"
  head -c 1000 /dev/zero >a.out
  same "$(profile predict --history history tasks | jq -r .mem | words)" "30M 20M 10M 50M"
  touch -d 2020-01-01 a.out # a leftover, which its maker will write anew
  same "$(profile predict --history history tasks | jq -r .mem | words)" "300M 200M 100M 50M"
  fails 1 "the numeric 'input_bytes' is missing" profile predict --history history <<<'{"name":"x","kind":"align","inputs":["none"]}'
}

groups_are() { profile fit --json history >fitted && holds fitted ".[0].groups | map([.kind, .categories]) == $1"; }

@test "a category splits a kind only where it predicts better" {
  # Each sample has two runs, which differ by chance. Only the tissue matters.
  runs 96 '.categories = {sample: "S\(.numerics.n % 48)", lane: "L\(.numerics.n % 5)"} | .mem_bytes *= 1 + (.numerics.n * 7919 % 23) / 100' >history
  groups_are '[["align", {}]]'
  same "$(predict --numeric n=50 --category sample=new 2>&1)" "$(predict --numeric n=50)"
  jq -c 'if .numerics.n % 3 == 0 then .categories.tissue = "tumour" | .mem_bytes *= 3 else .categories.tissue = "normal" end' history >tissues
  mv tissues history
  groups_are '[["align", {tissue: "normal"}], ["align", {tissue: "tumour"}]]'
}

@test "a sample that is sized with the rest never gets less than it has itself used" {
  runs 100 '.categories.sample = .name | .numerics = {} | .mem_bytes = (if .name == "t7" then 900 else 100 end) * 1048576' >history
  groups_are '[["align", {}]]'
  has "$(predict --category sample=t8 --headroom 0)" --mem=100M
  has "$(predict --category sample=t7 --headroom 0)" --mem=900M
}

mem_for() { profile predict --history history <<<"{\"name\":\"new\",\"cmd\":\"$1\"}" 2>said | jq -r .mem; }

@test "a history under the kinds of an earlier release still sizes, and by the new kinds where it has the commands" {
  old() { runs 30 ".numerics = {} | .kind = \"$1\" | .cmd = \"$2\" | .mem_bytes = $3 * 1048576"; }
  { old samtools 'samtools sort a' 800 && old samtools 'samtools index a' 20 && old srun 'srun ./solve' 300 && old echo 'echo a; ./plot' 50; } >history
  same "$(mem_for 'samtools sort b') $(mem_for 'samtools index b') $(mem_for 'srun -n2 ./solve') $(mem_for ./plot)" "800M 20M 300M 50M"
  same "$(cat said)" ""
  jq -c 'del(.cmd)' history >bare
  mv bare history
  same "$(mem_for 'srun ./solve') $(mem_for 'echo a; ./plot') $(mem_for 'samtools index b')" "300M 50M 800M"
  has "$(cat said)" "samtools index: there are no runs of this kind, so those of 'samtools' are used"
  fails 0 "those of 'samtools' are used" profile predict --history history --kind 'samtools sort'
}

@test "a program's name still stands for all its subcommands" {
  for verb in sort index; do runs 30 ".numerics = {} | .kind = \"samtools $verb\" | .cmd = \"samtools $verb a\" | .mem_bytes = 1048576"; done >history
  has "$(profile predict --history history --kind samtools --headroom 0)" --mem=1M
  holds <(profile summary --json --kind samtools history) '.[0].groups | map(.name) | sort == ["samtools index", "samtools sort"]'
  groups_are '[["samtools index", {}], ["samtools sort", {}]]'
}

@test "a rare category that needs far more has its own model, and a value that was never tried is warned of" {
  runs 2000 '.categories.mode = (if .numerics.n % 100 == 50 then "big" else "usual" end)
    | .mem_bytes = (if .categories.mode == "big" then 4000 else 400 + .numerics.n * 7919 % 1600 end) * 1048576' >history
  has "$(predict --numeric n=333 --category mode=big --headroom 0)" --mem=4000M
  runs 50 '.categories.mode = "usual"' >history
  fails 0 "align mode=big: the risk cannot be promised from 0 runs" predict --numeric n=5 --category mode=big
}

@test "a task is not sized from today's records of another command" {
  { runs 30 '.kind = "echo" | .cmd = "echo hello"' && runs 30 '.kind = "samtools index" | .cmd = "samtools index a"'; } >history
  for script in 'echo start; ./align' 'samtools sort a'; do
    fails 1 "no usable history" profile predict --history history <<<"{\"name\":\"new\",\"cmd\":\"$script\"}"
  done
}
