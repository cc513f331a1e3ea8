#!/usr/bin/env bats
# profile's views.
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

setup() {
  isolate
  log=$data/eventful.jsonl
}

hostile_log() {
  for name in '</script><img src=x>' '=1+1' $'\033[31mred' '<!--'; do
    run-task --log hostile --name "$name" --kind "$name" sh -c 'exit 1' || true
  done
}

@test "summary finds the critical path, through retries, recipe lines and nesting" {
  profile summary --json --run aaaa "$log" >out
  holds out '.[0].runs[0] | .elapsed_us == 10e6 and .critical_path_us == 10e6 and .work_us == 16e6 and .parallelism == 1.6
    and (.critical_path | map([.name, .share])) == [["fetch", 0.2], ["train-a", 0.2], ["train-a", 0.4], ["link", 0.05], ["inner", 0.05], ["link", 0.1]]'
}

@test "summary counts nested use once, and sets peaks, GPUs, ranks and requests side by side" {
  profile summary --json --run aaaa "$log" >out
  holds out '.[0].runs[0] | .cpu_us == 8e6 and .largest_mem_bytes == 600 * 1048576 and .peak_mem_bytes == 900 * 1048576
    and .most_at_once == 3 and .gpu_idle_us == 12e6 and (.imbalance | map([.name, .slowest_rank, .wall])) == [["solve", 1, 1.5]]'
  holds out '.[0].groups[0] | .name == "train" and .count == 3 and .failures == 1 and .mem_of_request == 0.5 and .time_of_request == 0.25'
}

@test "summary's text has both runs, and every view fits 80 columns" {
  output=$(profile summary "$log")
  has "$output" "critical path  10.0s, the best that more slots could give (100% of elapsed)"
  has "$output" "Run bbbbbbbb, 2023-11-14 22:13:32"
  jq -c '.name += "x" * 200 | .kind += "y" * 200' "$log" >long
  (($({ profile summary long && profile gantt long; } | wc -L) <= 80))
}

@test "the critical paths of real workflows are as published" {
  needs_shared public/workflows
  base=$shared/public/workflows/rnaseq-dirt02-001
  profile import --from csv "$base.tsv" | jq -c '.run = "r"' | tsort-gb --to tasks --from tasks - >records
  tsort-gb --to tasks records "$base.pairs" | profile summary --json >out
  holds out '(.[0].runs[0].critical_path_us / 1e5 | round) == 7595'
}

@test "the memory held at once follows the samples, however many the log has" {
  # Two tasks each peak at 1000 bytes, at different times. The others hold over three million samples.
  awk 'BEGIN {
    task = "{\"run\":\"r\",\"name\":\"%s\",\"start_us\":%d,\"wall_us\":1000,\"mem_bytes\":%d,\"samples\":[%s]}\n"
    printf task, "early", 0, 1000, "[500,1000,0],[1000,1,0]"
    printf task, "late", 0, 1000, "[500,1,0],[1000,1000,0]"
    for (i = 1; i <= 1000; i++) samples = samples (i > 1 ? "," : "") "[" i ",1,0]"
    for (i = 1; i <= 3100; i++) printf task, "t" i, 1000 * i, 1, samples
  }' >log
  holds <(profile summary --json log) '.[0].runs[0].peak_mem_bytes == 1001'
}

@test "commands wrapped one by one are summarised together, and --by regroups" {
  for mode in a a b; do run-task --log log --category mode=$mode true; done
  has "$(profile summary log)" "3 separate commands"
  same "$(profile summary --by mode --json log | jq -c '.groups | map([.name, .count]) | sort')" '[["a",2],["b",1]]'
}

@test "filters choose by run, kind, name and time" {
  count() { profile export --to compss "$@" "$log" | wc -l; }
  same "$(count --run b) $(count --kind train --kind ld) $(count --name 'train-*')" "2 6 3"
  same "$(count --since 2023-11-14T22:13:28 --until @1700000009) $(count --since 1h)" "3 0"
  fails 2 "is not a time" count --since yesterday
}

@test "errors shows each failure with its stderr, and what was skipped" {
  same "$(profile errors "$log")" "train-a: oom, on n1, 2023-11-14 22:13:22, ok later
  over the limit
  | Killed
1 skipped: the run was stopped
  publish"
}

@test "gantt draws tasks to scale" {
  same "$(profile gantt --width 41 --run aaaa --kind train --kind fetch "$log" | sed -n 2,5p)" "fetch   |######                 |    2.0s
train-a |     XXXXXXX           |    2.0s
train-b |     ...=======        |    2.0s
train-a |           ############|    4.0s"
}

@test "wait outlasts a missing log and a failure that will be retried" {
  profile wait log a b 3>&- &
  run-task --log log --name b true
  echo '{"name":"a","status":"failed","attempt":1,"retries":1,"start_us":1,"wall_us":1}' >>log
  fails 124 "still waiting for 'a'" profile wait --timeout 0 log a b
  echo '{"name":"a","status":"ok","attempt":2,"retries":1,"start_us":2,"wall_us":1}' >>log
  wait $!
  fails 1 "publish: skipped" profile wait "$log" fetch publish
  fails 1 "ended before the last attempt of 'z'" profile wait - z <log
}

@test "names stay text on the terminal and in CSV" {
  hostile_log
  for view in summary errors gantt trace "export --to compss"; do
    read -ra words <<<"$view"
    lacks "$(profile "${words[@]}" hostile)" $'\033'
  done
  has "$(profile export --to csv hostile)" $'\n\'=1+1,\'=1+1,'
  printed=$(profile export --to csv hostile | profile import --from csv | jq .name)
  same "$printed" "$(jq .name hostile)"
}

@test "in Chromium the report zooms and sorts, needs no network, and keeps names as text" {
  needs_peer node_modules
  profile report "$log" >report.html
  in_browser report.cjs "$PWD/report.html" >seen
  holds seen '.[0] | .errors == [] and .refused == [] and .zoomed and .tip == "fetch\nok, 2 s, 100 MiB" and .longest == "train-a" and .alphabetical == "fetch"'
  hostile_log
  profile report hostile >report.html
  in_browser report.cjs "$PWD/report.html" >seen
  holds seen '.[0] | .errors == [] and .injected == 0 and .rows == 4 and .alphabetical == "<!--"'
}

@test "the report of 100,000 tasks works too" {
  needs_peer node_modules
  make-input records 100000 | profile report >report.html
  in_browser report.cjs "$PWD/report.html" >seen
  holds seen '.[0] | .errors == [] and .zoomed and .rows == 50 and .alphabetical == "step-0"'
}

@test "after a resumed run, what never started has no time, and what was skipped is ok later" {
  cat >resumed <<'END'
{"name":"a","run":"1","status":"failed","error":{"type":"setup"},"start_us":1000000,"wall_us":10}
{"name":"c","run":"1","status":"cancelled","start_us":1000000,"wall_us":500000}
{"name":"b","run":"1","status":"skipped"}
{"name":"a","run":"2","status":"ok","start_us":2000000,"wall_us":4000000}
{"name":"b","run":"2","status":"ok","start_us":6000000,"wall_us":1000000}
{"name":"a","run":"3","status":"skipped"}
END
  holds <(profile summary --json --by name --name a resumed) '.[0].groups[0].median_us == 4000000'
  same "$(profile errors resumed | tail -n 1)" "  a, b (ok later)"
  has "$(profile gantt resumed | grep '^c')" "|~"
}
