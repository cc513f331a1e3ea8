#!/usr/bin/env bats
# profile's advise, table and diff, and the choice of runs.
# shellcheck disable=SC2016  # jq's variables
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

# run_of COUNT SLOTS [FILTER]: so many sound tasks of 100 s, so many at a time. The filter sees each, with its $i.
run_of() {
  jq -nc --argjson count "$1" --argjson slots "$2" 'range($count) as $i | {name: "t\($i)", kind: "work", run: "r", spec: "s",
    host: "h", cpus_allowed: 8, status: "ok", start_us: (1e9 + ($i / $slots | floor) * 1e8), wall_us: 1e8, user_us: 9.5e7,
    mem_bytes: 1e9, requested: {mem_bytes: 1.3e9, time_us: 1.5e8}} | '"${3:-.}"
}

findings() { profile advise --json | jq -r .type | sort -u | words; }

@test "a sound run gets no advice" {
  same "$(run_of 8 8 | findings)" ""
  same "$(run_of 8 8 | profile advise)" "Nothing to change."
  same "$(profile advise /dev/null)" "Nothing to change."
}

@test "advise says which of several runs it means" {
  { run_of 8 8 '.run = "whole"' && run_of 2 2 '.run = "resumed" | .start_us += 1e9'; } >log
  has "$(profile advise log 2>&1 >/dev/null)" "for run whole,"
  same "$(profile advise --run last log 2>&1)" "Nothing to change."
}

@test "each finding comes on a run that has its fault, and not on one that lacks it" {
  while IFS=$'\t' read -r type count slots fault sound; do
    same "$(run_of "$count" "$slots" "$fault" | findings)" "$type"
    same "$type: $(run_of "$count" "$slots" "$sound" | findings)" "$type: "
  done <<'END'
more_slots	16	2	.	del(.spec)
critical_path	4	1	.deps = [select($i > 0) | "t\($i - 1)"]	.start_us = 1e9
idle_cpus	2	2	.requested.cpus = 4	.requested.cpus = 4 | .user_us = 3.6e8
oversubscribed	2	2	.user_us = 4e8	.user_us = 4e8 | .requested.cpus = 4
oversubscribed	32	32	.user_us = 2.5e7	.user_us = 1e6
memory_request	8	8	.requested.mem_bytes = 8e9	.requested.mem_bytes = 1.8e9
memory_request	8	8	.mem_bytes = 2e9	.mem_bytes = 1.3e9
time_request	8	8	.requested.time_us = 36e8	.requested.time_us = 3e8
time_request	8	8	if $i == 0 then .status = "timeout" else . end	if $i == 0 then .status = "failed" else . end
idle_gpu	8	8	.gpus = ["\($i)"] | .gpu_busy = 0.1 | .gpu_mem_bytes = 2e9	.gpus = ["\($i)"] | .gpu_busy = 0.9
straggler	8	8	del(.requested.time_us) | if $i == 3 then .wall_us = 9e8 else . end	if $i == 3 then .wall_us = 1.3e8 else . end
retries	8	8	., (select($i < 3) | .attempt = 2 | .start_us += 1e8) | if .attempt or $i >= 3 then . else .status = "failed" end	.retries = 2
END
}

# The benchmark holds these two figures against the time of a real rerun.
@test "too few slots are named in a real run, and the figure for more is that of the replayed graph" {
  seq 8 | jq -c '{name: tostring, cmd: "sleep 0.8"}' >tasks
  echo '{"name":"last","cmd":"sleep 0.7","deps":["1","8"]}' >>tasks
  run-task --graph tasks --log first -j2
  holds <(profile advise --json first) '.[0] | .type == "more_slots" and .slots == 8 and .predicted_us > 0'
  has "$(profile advise first)" "8 slots: "
  holds <(run_of 9 2 '.deps = [select($i == 8) | "t0", "t7"]' | profile advise --json) \
    '.[0] | .type == "more_slots" and .slots == 8 and .predicted_us == 2e8'
}

@test "an overstated mem is named as what made tasks wait, with the figure for a true one" {
  (($(nproc) >= 2)) || skip "needs two CPUs"
  seq 4 | jq -c '{name: tostring, cmd: "sleep 0.8"}' >tasks
  run-task --graph tasks --log first --mem 8G --mem-total 10G
  holds <(profile advise --json first) '.[0] | .type == "memory_request" and .slots >= 2 and .predicted_us > 0'
  has "$(profile advise first | words | tr -s ' ')" "for memory, which left CPUs idle"
  holds <(run_of 4 1 '.cpus_allowed = 2 | .requested.mem_bytes = 8e9 | .wait_us = $i * 1e8 | .waited_for = "mem"' | profile advise --json) \
    '.[0] | .type == "memory_request" and .slots == 2 and .predicted_us == 2e8'
}

sweep() {
  echo 'case $1 in 3) exit 1 ;; 4) loss=NaN ;; *) loss=$((10 * ($1 - 2) * ($1 - 2) + 5)) ;; esac
    echo "{\"results\":{\"loss\":$loss}}" >>"$RUN_TASK_EVENTS"' >train
  run-task --vary lr=1..4 --vary model=a --log log --resume sh train '{lr}' 2>/dev/null || true
}

@test "table shows which trial won, and which failed" {
  sweep
  sweep
  same "$(profile table log | head -n 1 | xargs)" "name status model lr loss time memory"
  same "$(profile table --sort loss --columns lr,loss,status log | xargs)" "lr loss status 2 5 ok 1 15 ok 4 NaN ok 3 - failed"
  same "$(profile table --sort -loss --columns lr log | xargs)" "lr 1 2 4 3"
  same "$(profile table --status failed --columns name log | xargs)" "name lr=3,model=a"
  holds <(profile table --json --sort loss log) '.[0] | .loss == 5 and .model == "a" and .time > 0'
  fails 1 "no task has 'lost'; choose among the columns" profile table --sort lost log
}

@test "summary groups by a numeric or a result" {
  sweep
  holds <(profile summary --json --by lr log) '.[0].groups | map(.name) | sort == ["1", "2", "3", "4"]'
  fails 0 "no record has" profile summary --by absent log
}

@test "--run last and --latest choose among a resumed run's records, from a pipe too" {
  cat >log <<'END'
{"name":"b","run":"2","status":"ok","deps":["a"],"start_us":90000000,"wall_us":2000000}
{"name":"a","run":"1","status":"ok","start_us":1000000,"wall_us":3000000}
{"name":"b","run":"1","status":"failed","deps":["a"],"start_us":4000000,"wall_us":1000000}
{"name":"a","run":"3","status":"skipped","noted_us":99000000}
END
  chosen() { profile export --to csv "$@" | profile import --from csv | jq -r '.name + ":" + .status' | sort | words; }
  same "$(chosen --run last log) / $(chosen --run last~1 < <(cat log))" "a:skipped / b:ok"
  same "$(chosen --latest log)" "a:ok b:ok"
  holds <(profile summary --json --latest log) '.[0].runs | length == 1 and .[0].critical_path_us == 5e6 and .[0].elapsed_us == 5e6'
  fails 1 "the log has 3 runs" profile summary --run last~3 log
}

@test "diff tells a change from noise" {
  noisy() { run_of 60 60 ".run = \"$1\" | .kind = [\"same\", \"slow\", \"fat\"][\$i % 3] | .start_us += $2e9
    | .wall_us *= 1 + (\$i * $2 * 7919 % 41 - 20) / 50 | ${3:-.}"; }
  noisy a 1 >old
  noisy b 2 >again
  noisy c 3 'if .kind == "slow" then .wall_us *= 3 elif .kind == "fat" then .mem_bytes *= 1.5 else . end
    | if $i == 0 then .name = "fresh" elif $i == 3 then .status = "failed" else . end' >new
  profile diff --fail-above 1 old again
  holds <(profile diff --json old new) 'map([.kind, .time.noise, .memory.noise]) == [["slow", false, true], ["fat", true, false], ["same", true, true]]
    and .[1].memory.change == 0.5 and (.[2] | .added == ["fresh"] and .removed == ["t0"] and .new_failures == 1)'
  fails 1 "--fail-above" profile diff --fail-above 100 old new
  has "$output" "1 came: fresh"
  profile diff --fail-above 300% old new
  same "$(cat old again new | profile diff --json)" "$(profile diff --json again new)"
  same "$(cat old again new | profile diff)" \
    "$(profile diff again new | sed 's/ went:/ ran only the first time:/; s/ came:/ ran only the second time:/')"
  fails 1 "the log has 1 run" profile diff old
}

@test "diff does not take uneven growth for noise" {
  run_of 10 10 '.run = "a"' >old
  run_of 10 10 '.run = "b" | .wall_us *= (if $i < 4 then 20 else 1 end)' >new
  fails 1 "--fail-above" profile diff --fail-above 50 old new
}

@test "with no dependencies known, no view claims a critical path" {
  profile import --from nextflow "$data/imports/nextflow.tsv" >log
  for view in summary trace advise; do lacks "$(profile $view log)" critical; done
  lacks "$(profile summary log)" "no run"
  lacks "$(profile report log)" "the best that more slots"
  holds <(profile summary --json log) '.[0].runs[0] | .critical_path_us == null and .critical_path == []'
}

@test "long names leave out what they share, and keep every column" {
  run_of 2 2 '.kind = "NFCORE_RNASEQ:RNASEQ:ALIGN_STAR:BAM_SORT_STATS_SAMTOOLS:" + ["INDEX", "SORT"][$i]' | profile summary >seen
  grep -Eq '^INDEX +1 +0 .* 95% +954 MiB$' seen
  grep -Eq '^SORT +77% +67%$' seen
}

@test "the report opens with advice, finds a task, and shows all of it" {
  needs_peer node_modules
  run_of 16 2 '.kind = "k\($i % 2)" | if $i == 9 then .status = "failed" | .cmd = ["python", "a b.py"] | .numerics = {lr: 0.1}
    | .results = {loss: 3} | .error = {type: "exit", message: ("exited\n" + "  File x\n" * 80 + "ValueError: last")} else . end' |
    profile report >report.html
  FIND=T9 in_browser report.cjs "$PWD/report.html" >seen
  holds seen '.[0] | .errors == [] and .clicked == "t0" and (.advice[0] | test("slots")) and .colours >= 3 and .fitsAPhone
    and (.details | contains("a b.py") and contains("lr = 0.1") and contains("loss = 3") and endswith("ValueError: last"))'
}
