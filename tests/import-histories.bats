#!/usr/bin/env bats
# profile import: the histories of Nextflow, ninja, parallel, Snakemake and time, and what all importers share.
# shellcheck disable=SC2016  # dollars are ninja's and the inner shell's
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

samples=$data/imports

# The arguments are lines, with | for a tab.
tabbed() { printf '%s\n' "$@" | tr '|' '\t'; }

# The names of each run, in order of start.
runs() { jq -cs 'group_by(.run) | sort_by(.[0].start_us) | map(map(.name) | sort)'; }

@test "nextflow: a script and an environment may hold lines, tabs and quotes, wherever they stand" {
  script=$'\n    "$TOOL" a,b,c,d; x\n\n\tcut -d"|" -f1\n1|2\n    '
  tabbed 'task_id|name|status|script|env|realtime|peak_rss' "1|A (x)|COMPLETED|$script|P=1"$'\nQ=2\n|1m 1s|2 MB' '2|B|COMPLETED|-|-|2s|1 MB' >middle
  tabbed 'task_id|name|status|realtime|peak_rss|script' "1|A (x)|COMPLETED|1m 1s|2 MB|$script" "2|B|COMPLETED|2s|1 MB|$script" >last
  tr '\t' , <middle >commas
  for trace in middle last commas; do
    profile import --from nextflow "$trace" >out 2>said
    holds out 'map([.name, .wall_us / 1e6, .mem_bytes / 1048576]) == [["A (x)", 61, 2], ["B", 2, 1]]'
    same "$(cat said)" ""
  done
  holds <(printf 'name,status,realtime\nA (x, y),COMPLETED,1s\n' | profile import --from nextflow) '.[0].name == "A (x, y)"'
}

@test "nextflow: a trace that is quoted and separated by commas is read as the plain one is" {
  needs_command python3
  cat >save.py <<'END'
import csv, sys
rows = [["task_id", "hash", "name", "script", "status", "exit", "realtime", "%cpu", "peak_rss"],
        ["1", "ab/1", 'A (x, "y")', '\n  echo "a,b",c\n  2,cd/2,B,x,COMPLETED,0,1s,1%,1 MB\n', "COMPLETED", "0", "1m 3s", "50.0%", "1.5 GB"],
        ["2", "ef/3", "B (z)", "true", "FAILED", "1", "2s", "9.0%", "3 MB"]]
quoting = getattr(csv, sys.argv[1])
csv.writer(sys.stdout, quoting=getattr(csv, sys.argv[2])).writerow(rows[0])
csv.writer(sys.stdout, quoting=quoting).writerows(rows[1:])
END
  for quoting in {QUOTE_MINIMAL,QUOTE_ALL}\ {QUOTE_MINIMAL,QUOTE_ALL}; do
    # shellcheck disable=SC2086  # two words
    python3 save.py $quoting >trace
    profile import --from nextflow trace >out 2>said
    same "$(cat said)" ""
    holds out 'map([.name, .status, .wall_us, .mem_bytes / 1048576]) == [["A (x, \"y\")", "ok", 63e6, 1536], ["B (z)", "failed", 2e6, 3]]'
  done
  printf 'name,script,status\rA,"a\nb",COMPLETED\r' >mixed
  fails 1 "some lines end in a carriage return" profile import --from nextflow mixed
}

@test "nextflow: a cached task counts once, whatever its number, and each attempt that ran counts" {
  attempts() { profile import --from nextflow "$@" | jq -s 'unique_by(.id) | length'; }
  tabbed 'task_id|name|status|realtime' '1|A|FAILED|1s' '2|A|COMPLETED|5s' '3|A|COMPLETED|5s' >first
  tabbed 'task_id|name|status|realtime' '7|B|COMPLETED|5s' '8|A|CACHED|5s' '9|A|CACHED|5s' >resumed
  same "$(attempts first resumed) $(cat first resumed first | attempts)" "4 4"
  tabbed 'task_id|name|status|submit' '1|A|COMPLETED|2026-01-01 10:00:00.000' '4|A|CACHED|2026-01-01 10:00:00.000' >dated
  same "$(attempts dated)" 1
  tabbed 'hash|name|status|submit' 'ab/1|A|FAILED|2026-01-01 10:00:00.000' 'ab/1|A|'{COMPLETED,CACHED}'|2026-01-02 10:00:00.000' >cleaned
  same "$(attempts cleaned) $(attempts <(sed 2q cleaned) <(sed 2d cleaned))" "2 2"
}

@test "nextflow: rss stands in for peak_rss, and says so" {
  fails 0 "memory is rss" profile import --from nextflow <(tabbed 'name|rss' 'a|3 MB')
  holds <(echo "$output") '.[0] | .mem_bytes == 3145728 and .mem_method == "nextflow-rss"'
  holds <(tabbed 'name|rss|peak_rss' 'a|3 MB|4 MB' | profile import --from nextflow) '.[0].mem_bytes == 4194304'
}

@test "nextflow: an exit status above 128 is a signal" {
  tabbed 'name|status|exit' 'a|FAILED|'{137,140,143,128,255} 'b|ABORTED|143' | profile import --from nextflow >out
  holds out 'map([.status, .signal]) == [["signaled", 9], ["signaled", 12], ["signaled", 15], ["failed", null], ["failed", null], ["cancelled", null]]'
}

@test "nextflow: a task's limits tell why it was killed, and sizing asks for more" {
  tabbed 'process|status|exit|realtime|peak_rss|memory|time' 'a|FAILED|137|4m|-|4 GB|1h' 'a|COMPLETED|0|4m|3 GB|4 GB|1h' \
    'b|FAILED|140|59m 30s|-|4 GB|1h' 'b|FAILED|137|4m|1 GB|4 GB|1h' 'b|FAILED|143|4m|-|4 GB|1h' |
    profile import --from nextflow >out
  holds out 'map(.status) == ["oom", "ok", "timeout", "signaled", "signaled"]'
  holds <(profile predict --history out <<<'{"name":"x","kind":"a"}') '.[0].mem | rtrimstr("M") | tonumber > 4096'
}

@test "nextflow: a line of a script that ends as a row does is still the script's" {
  printf '%b\n' 'task_id\thash\tname\tscript\tpeak_rss' '1\tab/123456\tA\t' '  cat <<E' '  sample\t12' '  E' '  \t1 GB' \
    '2\tab/123457\tB\t' '  true' '  \t2 GB' 'the end' >trace
  fails 0 "part of no row" profile import --from nextflow trace
  holds <(profile import --from nextflow trace) 'map(.mem_bytes / 1073741824) == [1, 2]'
}

@test "tasks that only their figures or their folder tell apart are all kept" {
  for peak in 1 2; do tabbed 'process|status|peak_rss' "a|COMPLETED|$peak GB" >"trace$peak"; done
  holds <(profile import --from nextflow trace1 trace2) 'unique_by(.id) | length == 2'
  mkdir index stats
  tabbed 's|h:m:s|max_rss' '0.01|0:00:00|0' | tee index/a.tsv >stats/a.tsv
  holds <(profile import --from snakemake index/a.tsv stats/a.tsv) 'unique_by(.id) | length == 2'
}

@test "snakemake: a wildcard may hold a colon, and the time after the last sample is not idle" {
  tabbed 's|h:m:s|max_rss|cpu_time|rule_name|wildcards|threads' "38|0:00:38|6|60|call|{'region': 'chr1:1-9'}|4" |
    profile import --from snakemake >out
  holds out '.[0].name == "call (chr1:1-9)"'
  has "$(profile predict --history out --kind call --size cpus)" --cpus-per-task=4
}

@test "ninja: a build that began a second after another is its own" {
  tabbed '# ninja log v5' '0|204|1798517748460273406|gen|a1' '0|1005|1798517750472273304|app|b2' >log
  holds <(profile import --from ninja log) 'unique_by(.run) | length == 2'
}

# ninja_runs VERSION LINE...: the runs of such a log. A line is START|END|STAMP|OUTPUT, with the stamp in ms from 2027.
ninja_runs() {
  local line start end stamp name
  echo "# ninja log v$1" >log
  for line in "${@:2}"; do
    IFS='|' read -r start end stamp name <<<"$line"
    [[ $stamp == none ]] && stamp=0 || stamp=$(((1800000000000 + stamp) * 1000000 + 1000))
    tabbed "$start|$end|$stamp|$name|hash-of-$name" >>log
  done
  profile import --from ninja log >out
  runs <out
}

@test "ninja: builds that follow each other at once are not merged" {
  same "$(ninja_runs 5 '0|100|100|a' '0|200|310|b')" '[["a"],["b"]]'
  same "$(ninja_runs 7 '0|100|0|a' '0|300|110|b')" '[["a"],["b"]]'
  same "$(ninja_runs 5 '0|300|410|b' '0|100|100|a')" '[["a"],["b"]]'
  same "$(ninja_runs 7 '0|300|110|b' '0|100|0|a')" '[["a"],["b"]]'
}

@test "ninja: a long command does not join a build that ended before it started" {
  same "$(ninja_runs 7 '0|1000|0|a' '0|60000|20000|b')" '[["a"],["b"]]'
  holds out 'map(.start_us / 1000 | floor - 1800000000000) == [0, 20000]'
  # A rule with restat is stamped with its output's time, and not its start.
  same "$(ninja_runs 7 '0|1000|0|a' '0|60000|59998|b')" '[["a","b"]]'
  same "$(ninja_runs 7 '0|1000|0|a' '1001|60000|20000|b')" '[["a","b"]]'
}

@test "ninja: a build begins where its stamps say, and not where an output first repeats" {
  same "$(ninja_runs 5 '0|100|100|a' '0|400|850|b' '400|500|950|a')" '[["a"],["a","b"]]'
}

@test "ninja: an output with an old time stays in its build" {
  same "$(ninja_runs 5 '0|40|-9000|copy' '0|100|100|a' '41|300|300|b')" '[["a","b","copy"]]'
  same "$(ninja_runs 5 '0|900|900|copy' '0|20|-9000|copy' '0|100|5100|a')" '[["copy"],["a","copy"]]'
}

@test "ninja: a start or a build that no stamp shows is unknown" {
  ninja_runs 5 '0|900|900|a' '0|20|none|install'
  holds out 'map(.start_us != null) == [true, false] and .[0].run != .[1].run'
  ninja_runs 5 '0|900|5900|b' '0|20|none|gone' '0|100|100|a'
  holds out 'map(select(.start_us == null and .run == null).name) == ["gone"]'
}

@test "ninja: a long build is one run, even if none of its outputs has a time" {
  seq 50000 | awk '{ print 0 "\t" $1 "\t0\tout" $1 "\t" $1 }' >log
  holds <(profile import --from ninja log) 'length == 50000 and (map(.run) | unique | length) == 1'
}

@test "ninja: --kind replaces the kind that an output's name gives" {
  holds <(profile import --from ninja --kind build "$samples/ninja_log") 'map(.kind) | unique == ["build"]'
}

@test "an odd value or row costs only itself, and is counted" {
  # costs FORMAT WARNING TIMES
  costs() {
    fails 0 "$2" profile import --from "$1" in
    holds <(echo "$output") "map(.wall_us) == $3"
  }
  tabbed 'name|status|realtime' 'a|COMPLETED|-5' 'b|COMPLETED|7' 'c|COMPLETED|-2s' 'd|LOST|1' >in
  costs nextflow "in:2: column 'realtime': a size or a time is negative or out of range; left out 2 such values" '[null, 7000, null]'
  has "$(cat .stderr)" "in:5: 'LOST' is not a status of Nextflow's; left out 1 row"
  printf '%s\n' 'JobID|State|Elapsed' '1|COMPLETED|-00:05' '2|COMPL' '3|COMPLETED|00:01' 'sacct: error: lost' >in
  costs sacct "in:3: cannot fit 2 fields to the 3 headings; left out 2 rows" '[null, 1e6]'
  printf '%s\n' name,wall_s a,-1 b,2 c,3,4 >in
  costs csv "in:2: column 'wall_s'" '[null, 2e6]'
  tabbed '9|5|1800000000|a|1' '0|7|1800000000|b|2' '8|9|18' >in
  costs ninja "in:1: the command ends before it starts; left out 2 rows" '[7000]'
  tabbed '1|:|5.5|-0.2|0|0|0|0|a' '2|:|5.5|1|0|0|0|0|b' '3|:' >in
  costs parallel "in:1: JobRuntime" '[null, 1e6]'
  tabbed 's|h:m:s' '-1|0:00:00' '2|0:00:02' >in
  costs snakemake "in:2: column 's'" '[null, 2e6]'
  sed '0,/1:02:03/s//-1/' "$samples/time.txt" >in
  costs time "in:6: Elapsed" '[null, 250000]'
  echo '[{"ph":"X","ts":5,"dur":-1},{"ph":"X","ts":5,"dur":3}]' >in
  costs ray "in: event 1: a size or a time is negative" '[3]'
  { printf '\xbf\x80\0\0' && head -c 28 /dev/zero; } >in
  costs scaler "offset 0: -1 seconds is out of range" '[null, 0]'
  fails 1 "stdin:1: expected five fields" profile import --from ninja <<<$'no\nlog'
}

# rewritten_by NINJA: two builds keep their commands through restat and recompaction.
rewritten_by() {
  printf '%s\n' 'rule r' '  command = sleep 0.03; touch $out' 'build '{a,b,c,d,e,f,g,h}': r' 'build i j: r a' >build.ninja
  "$1" -j2 a b c d e >/dev/null
  "$1" -j2 -f <(printf '%s\n' 'builddir = aside' 'rule r' '  command = sleep 0.2' 'build gap: r') >/dev/null
  "$1" -j2 >/dev/null
  both='[["a","b","c","d","e"],["f","g","h","i"]]'
  for tool in recompact restat; do
    "$1" -t "$tool"
    same "$tool $(profile import --from ninja .ninja_log | sed 's/"name":"j"/"name":"i"/' | runs)" "$tool $both"
  done
}

@test "ninja: the real one's builds are told apart with no pause between them" {
  # b takes longer than a, so the order of their lines allows one build.
  printf '%s\n' 'rule early' '  command = touch $out; sleep 0.3' 'rule late' '  command = sleep 0.6; touch $out' \
    'build a: early' 'build b: late' >build.ninja
  ninja a >/dev/null
  ninja b >/dev/null
  same "$(profile import --from ninja .ninja_log | runs)" '[["a"],["b"]]'
}

@test "ninja: the real one's builds survive a rewritten log" { rewritten_by ninja; }

@test "ninja: so do those of a release whose log has the commands' starts" {
  needs_peer ninja/bin/ninja
  rewritten_by "$peers/ninja/bin/ninja"
  lacks "$(head -n 1 .ninja_log)" v5
}

@test "ninja: builds that follow a rewritten part are told apart by their order" {
  tabbed '# ninja log v5' '900|2000|1800000001999000001|c|3' '0|500|1800000100499000001|x|4' '0|900|1800000000899000001|a|1' \
    '0|950|1800000000949000001|b|2' '0|800|1800000200799000001|a|1' '800|810|1700000000000000001|kept|5' >log
  fails 0 "ninja has rewritten it" profile import --from ninja log
  same "$(runs <<<"$output")" '[["a","b","c"],["x"],["a","kept"]]'
}

@test "ninja: an output that was left alone does not end its build" {
  tabbed '0|40|1700000000000000001|config.h|1' '41|900|1800000000899000001|a.o|2' | profile import --from ninja >out
  same "$(runs <out)" '[["a.o","config.h"]]'
}

@test "ninja: logs of Windows, and of versions 4 and 7, have their dates" {
  first='.[0] | [.start_us / 1e6, .kind]'
  holds <(tabbed '# ninja log v5' '0|2000|8217032020000000|obj.d\main|1' | profile import --from ninja) "$first == [1800000000, \"other\"]"
  holds <(tabbed '# ninja log v5' '0|2000|521703202|a.obj|1' | profile import --from ninja) "$first == [1500000000, \"*.obj\"]"
  holds <(tabbed '# ninja log v7' '0|2000|1800000000000001000|a.o|1' | profile import --from ninja) '.[0].start_us == 1800000000000001'
  fails 0 "the start of 1 command is unknown" profile import --from ninja <(tabbed '# ninja log v4' '0|20|0|a.o|cc|-c a.c')
  holds <(echo "$output") 'map([.start_us, .wall_us]) == [[null, 20000]]'
}

@test "parallel: the real job log gives commands, times and outcomes" {
  needs_command parallel
  printf '%s\0' $'true\t"a"\ntrue' 'exit 3' 'kill -9 $$' | HOME=$PWD parallel --will-cite -0 -j1 --joblog log || true
  HOME=$PWD parallel --will-cite --joblog +log --timeout 0.2 ::: 'sleep 60' || true
  profile import --from parallel log >out
  holds out 'map([.status, .exit, .signal]) == [["ok", 0, null], ["failed", 3, null], ["signaled", null, 9], ["timeout", null, null]]
    and .[0].cmd == "true\t\"a\"\ntrue" and (.[3] | .kind == "sleep" and .wall_us >= 2e5 and .start_us > 1e15 and .host == null)'
}

@test "time: the real reports are read among the commands' own messages" {
  needs_command /usr/bin/time
  {
    /usr/bin/time -v sh -c $'printf \'{"wall_us":1} 50%%\' >&2\nexit 3' || true
    /usr/bin/time -v sh -c 'kill -9 $$' || true
    /usr/bin/time -v dd if=/dev/zero of=/dev/null bs=64M count=1
  } 2>log
  profile import --from time log >out
  holds out 'map([.status, .exit, .signal]) == [["failed", 3, null], ["signaled", null, 9], ["ok", 0, null]]
    and (.[0].name | endswith("\nexit 3")) and (.[2] | .kind == "dd" and .mem_bytes > 64 * 1048576 and .mem_bytes < 80 * 1048576)'
  fails 0 "the report is cut short" profile import --from time <(head -n -1 log)
  fails 1 "found no report of GNU time -v" profile import --from time <<<'real 0m1.0s'
}

@test "time: both forms of the elapsed time" {
  holds <(profile import --from time "$samples/time.txt") 'map([.wall_us, .user_us, .sys_us, .mem_bytes]) == [[3723e6, 3700.5e6, 2.25e6, 1048576], [250000, 0, 0, 2097152]]'
}

@test "snakemake: the real benchmark file has a record for each repeat" {
  needs_command snakemake
  printf '%s\n' 'rule wait:' '  output: "done"' '  benchmark: repeat("benchmarks/wait.tsv", 2)' '  shell: "sleep 0.1; touch {output}"' >Snakefile
  HOME=$PWD snakemake -q -c1
  profile import --from snakemake benchmarks/wait.tsv >out
  holds out 'map([.name, .kind, .status]) == [range(2) | ["benchmarks/wait", "wait", "ok"]] and .[0].id != .[1].id'
  same "$(jq '.wall_us / 100 | round' out | words)" "$(awk 'NR > 1 { printf "%.0f\n", $1 * 1e4 }' benchmarks/wait.tsv | words)"
}

@test "snakemake: the extended table and JSON lines agree, and NA is unknown" {
  for file in "$samples"/snakemake.{tsv,jsonl}; do
    holds <(profile import --from snakemake "$file") '(.[0] | .name == "align (s1)" and .kind == "align" and .wall_us == 12.5e6
      and .mem_bytes == 104857600 and .user_us == 20e6 and .read_bytes == 1048576 and .numerics == {input_bytes: 3670016}
      and .requested == {cpus: 4, mem_bytes: 524288000, time_us: 600e6}) and (.[1] | .wall_us == 10000 and .mem_bytes == null and .user_us == null)'
  done
}

@test "--kind-from takes the kind out of the name" {
  printf '%s\n' name,wall_s align_S01,1 align_S60,1 merge,1 >in
  fails 0 "--kind-from found no kind in 1 name, such as 'merge'" profile import --from csv --kind-from '^(.+?)_S\d+$' in
  holds <(echo "$output") 'map(.kind) == ["align", "align", "merge"] and .[0].name == "align_S01"'
  fails 2 "has no group" profile import --from csv --kind-from align in
  fails 2 "is no regular expression" profile import --from csv --kind-from '(' in
}

@test "a file of one format given as another is refused by name, and each is read through gzip" {
  declare -A files=([sacct]=sacct/by-id.psv [ninja]=ninja_log [nextflow]=nextflow.tsv [parallel]=parallel.log
    [snakemake]=snakemake.tsv [time]=time.txt [ray]=ray/profile_table_2018.json [slurmise]=slurmise/small.h5)
  for format in "${!files[@]}"; do
    file=$samples/${files[$format]}
    for other in "${!files[@]}" csv scaler; do
      [[ $other != "$format" ]] || continue
      fails 1 "say --from $format" profile import --from "$other" --runtime-unit s "$file"
      same "$output" ""
    done
    profile import --from "$format" --runtime-unit s <"$file" >plain
    [ -s plain ]
    gzip <"$file" | profile import --from "$format" --runtime-unit s | cmp - plain
  done
  fails 1 "holds records already" profile import --from csv "$data/every-key.jsonl"
}

@test "a folder's logs may be compressed with gzip" {
  mkdir logs
  gzip <"$data/diamond.jsonl" >logs/a.jsonl.gz
  profile export --to csv logs | cmp - <(profile export --to csv "$data/diamond.jsonl")
}
