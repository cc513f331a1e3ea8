#!/usr/bin/env bats
# profile import --from sacct: free text, layouts and steps.
# shellcheck source=tests/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

import() { profile import --from sacct "$@"; }

@test "the real sacct gives the same jobs in every layout, whatever their free text holds" {
  needs_cluster
  first=$(on_cluster sbatch --parsable --wait -J 'a|b' --comment 'tissue=left lobe reads=4e7' --wrap $'true | cat\n5|| true\nexit 0')
  second=$(on_cluster sbatch --parsable --wait -J plain --wrap 'exit 3') || true
  report() { on_cluster sacct -j "$first,$second" "$@"; }
  has_both() { [[ $(report -nX -o State,JobName | words) == *COMPLETED*FAILED*plain* ]]; }
  eventually has_both
  for fields in JobID,JobName,State,SubmitLine,ExitCode,Comment,AllocTRES JobName,JobID,Comment,State,ExitCode,AllocTRES,SubmitLine ALL; do
    for layout in -P -p '-P --delimiter=;' '-P --delimiter=,' '-P --delimiter=^|^' '-P --delimiter=@'; do
      [[ $fields != ALL || $layout != *, ]] || continue
      read -ra options <<<"$layout"
      report "${options[@]}" -o "$fields" | import >out
      holds out 'map([.name, .status, .exit]) == [["a|b", "ok", 0], ["plain", "failed", 3]]'
    done
  done
  holds <(report | import) 'map([.name, .exit]) == [["a|b", 0], ["plain", 3]]'
  holds <(report -o JobID,SubmitLine%200,JobName,State | import) 'map([.name, .status]) == [["a|b", "ok"], ["plain", "failed"]]'
  holds <(report -l | import) 'map(.exit) == [0, 3]'
}

@test "the guide's way from sacct to sbatch sizes the next job" {
  needs_cluster
  printf '%s\n' '#!/bin/sh' 'sleep 2.5 | workload keep 100' >job.sh
  on_cluster sh -ec "$(example_in taskutils-sizing.7 reads=4e7)"
  has_memory() { on_cluster sacct -P --name align -o JobID,State,MaxRSS | import 2>/dev/null | grep -q mem_bytes; }
  eventually has_memory
  on_cluster sh -ec "$(example_in taskutils-sizing.7 'sacct --parsable2')" >printed
  has "$(cat printed)" "align mode=fast"
  # The one run used a little over 100M. That is doubled for so short a history, and grows with the reads.
  asked=$(on_cluster scontrol show job "$(tail -n 1 printed | grep -oE '[0-9]+$')" | sed -n 's/.*MinMemoryNode=\([0-9]*\)M.*/\1/p')
  ((asked >= 100 * 2 * 3 / 2 + 200 && asked < 600))
}

@test "bars and line ends are given to the fields that can hold them" {
  import >out 2>said <<'END'
JobID|JobName|Constraints|State|SubmitLine|Elapsed|MaxRSS|Comment
1|render|[a*2&b]|fast|big|COMPLETED|sbatch --wrap=ls | sort |
  head -n \
5|00:02:00||x=1|2
more=3
1.batch|batch||COMPLETED||00:02:00|4M|
2|two
lines||FAILED|sbatch x|00:00:07||
END
  holds out 'map([.name, .wall_us / 1e6, .mem_bytes]) == [["render", 120, 4194304], ["two\nlines", 7, null]]
    and .[0].categories == {x: "1|2"} and .[0].numerics == {more: 3}'
  same "$(cat said)" ""
  fails 0 "stdin:2: the separator in its free text could belong to either" import <<<$'JobID|JobName|Comment\n1|a|b|c'
}

@test "what padded columns cut short is not taken for the whole" {
  cat >in <<'END'
       JobID    JobName      State  AllocTRES     MaxRSS
------------ ---------- ---------- ---------- ----------
12345678_100 align_sam+ OUT_OF_ME+ gres/gpu=+
12345678_10+      batch OUT_OF_ME+                 2048K
12345678_10+      other  COMPLETED
12345678_10+      batch  COMPLETED                 9999K
77             plot all CANCELLED+
77.batch          batch  CANCELLED            123456789+
END
  fails 0 "in:5: the job id '12345678_10+' is cut short; use sacct --parsable2; left out 2 rows" import in
  holds <(echo "$output") 'map([.slurm_id, .status, .mem_bytes]) == [["12345678_100", "oom", 2097152], ["77", "cancelled", null]]'
  has "$(cat .stderr)" "in:3: JobName is cut short"
  has "$(cat .stderr)" "in:8: maxrss: '123456789+' is cut short"
}

@test "a step that ran out of memory explains a failure, and is a warning on a success" {
  import >out <<'END'
JobID|JobName|State|ExitCode
1|a|FAILED|1:0
1.0|s|OUT_OF_MEMORY|0:125
2|a|COMPLETED|0:0
2.0|s|OUT_OF_MEMORY|0:125
3|a|FAILED|1:0
3.0|s|FAILED|1:0
END
  holds out 'map(.status) == ["oom", "ok", "failed"] and (.[1].warnings[0] | contains("step 2.0"))'
}

@test "the batch script's memory adds to that of the steps on its node" {
  import >out <<'END'
JobID|JobName|State|NodeList|NNodes|NTasks|MaxRSS
1|a|COMPLETED|n[08-10]|3||
1.batch|batch|COMPLETED|n09|1|1|2G
1.0|s|COMPLETED|m1,n[08-10]|4|4|3G
2|a|COMPLETED|n[1-2]|2||
2.batch|batch|COMPLETED|n1|1|1|2G
2.0|s|COMPLETED|n2|1|1|3G
END
  holds out 'map(.mem_bytes / 1073741824) == [5, 3]'
}

@test "Snakemake's jobs are of their rule's kind" {
  uuid=0b9d2f64-11aa-4c3e-8f20-7d5e6a4b3c21
  printf '%s\n' 'JobID|JobName|Comment' "1|$uuid|rule_map_reads_wildcards_k=3_a" "2|lab_$uuid|rule_all" "3|$uuid|sort" '4|mine|rule_x' >in
  holds <(import in) 'map([.kind, .name, .categories]) == [["map_reads", "map_reads (k=3_a)", null], ["all", "all", null], ["sort", "sort", null], ["mine", "mine", null]]'
  fails 0 "to get their rules as kinds, run sacct with --parsable2 and the Comment field" import <<<"JobID|JobName"$'\n'"1|$uuid"
}

@test "a comment's values may hold spaces" {
  import >out <<<$'JobID|Comment\n1|a note tissue=left lobe reads=4e7 title="x, y=z";url=h?q=1, last=of all'
  holds out '.[0] | .categories == {tissue: "left lobe", title: "x, y=z", url: "h?q=1", last: "of all"} and .numerics == {reads: 4e7}'
}

@test "the nodes are counted from whichever field tells them" {
  for told in 'NNodes|4' 'AllocNodes|4' 'AllocTRES|cpu=128,node=4' 'NodeList|n[01-02,07],gpu3'; do
    printf '%s\n' "JobID|State|MaxRSS|NTasks|ReqMem|${told%|*}" "1|COMPLETED|||256G|${told#*|}" "1.0|COMPLETED|1G|128||${told#*|}" |
      import >out 2>/dev/null
    holds out '.[0] | [.mem_bytes, .requested.mem_bytes | . / 1073741824] == [32, 64] and .requested.nodes == 4'
  done
}

@test "steps that share only some of their nodes add up on those" {
  for case in 'n01 20' 'n02 20' 'n[02-03] 20' 'n03 10'; do
    printf '%s\n' 'JobID|JobName|Start|Elapsed|MaxRSS|NodeList' '1|j|100|60||n[01-03]' \
      '1.0|a|100|60|10G|n[01-02]' "1.1|b|100|60|10G|${case% *}" | import >out 2>/dev/null
    holds out ".[0].mem_bytes / 1073741824 == ${case#* }"
  done
}

@test "the CPU time of many ranks, or one that was not gathered, sizes no task's CPUs" {
  import >history <<'END'
JobID|JobName|State|Elapsed|TotalCPU|MaxRSS|NTasks|AllocCPUS
1|ranks|COMPLETED|01:00:00|1-07:00:00|||32
1.0|gmx|COMPLETED|01:00:00|1-07:00:00|500M|32|32
2|ungathered|COMPLETED|01:00:00|00:00:00|||16
2.batch|batch|COMPLETED|01:00:00|00:00:00|4G|1|16
END
  holds history 'map([.requested.ranks, .user_us != null]) == [[32, true], [null, false]]'
  for kind in ranks ungathered; do
    fails 0 "no usable history of CPU use" profile predict --history history --kind $kind --size cpus
    lacks "$output" --cpus-per-task
  done
}

@test "a job id that is used again is another job, and a row that is repeated is not" {
  printf '%s\n' 'JobID|JobName|State|Start|Elapsed' '7|old|COMPLETED|100|60' '7|new|COMPLETED|9000000|60'{,} |
    import >out 2>/dev/null
  holds out 'length == 3 and (unique_by(.id) | length) == 2'
}

@test "with no State, an exit code still shows a failure" {
  printf '%s\n' 'JobID|JobName|ExitCode' '1|j|1:0' '2|j|0:125' '3|j|0:9' '4|j|0:0' | import >out 2>/dev/null
  holds out 'map(.status) == ["failed", "oom", "signaled", null]'
}

@test "a comment's number may have its thousands marked, and JSON there is no pair" {
  printf '%s\n' 'JobID|JobName|Comment' '1|j|reads=4,000,000,k=31 n=1,m=2' '2|j|{"url": "x?a=b"}' | import >out 2>/dev/null
  holds out 'map([.numerics, .categories]) == [[{reads: 4e6, k: 31, n: 1, m: 2}, null], [null, null]]'
}

@test "each try of a requeued job counts once, with or without its start, and in reports that overlap" {
  printf '%s\n' 'JobID|JobName|Elapsed|State' '5|a|01:00:00|REQUEUED' '5|a|01:00:00|REQUEUED' '5|a|00:00:07|NODE_FAIL' '5|a|00:20:00|COMPLETED' >early
  { cat early && echo '6|a|00:20:00|COMPLETED'; } >late
  import early late >out
  holds out 'unique_by(.id) | map(.wall_us / 1e6) | sort == [7, 1200, 1200, 3600, 3600]'
  cat early late | import | cmp - out
}

@test "a step that was killed in a job that completed is said, and one that ran out of memory is a lower bound" {
  printf '%s\n' 'JobID|JobName|State|ExitCode|MaxRSS' '1|a|COMPLETED|0:0|' '1.extern|extern|CANCELLED|0:15|' '1.0|s|FAILED|1:0|1M' \
    '2|a|COMPLETED|0:0|' '2.0|s|CANCELLED by 0|0:9|1M' '3|a|COMPLETED|0:0|' '3.1|s|TIMEOUT|0:0|1M' \
    '4|b|COMPLETED|0:0|' '4.0|s|OUT_OF_MEMORY|0:125|100M' >in
  fails 0 "3 jobs completed although a step was killed, so check the results; first: its step 2.0 was killed by signal 9" import in
  echo "$output" >out
  holds out 'all(.status == "ok") and map(.warnings | length) == [0, 1, 1, 1] and (.[2].warnings[0] | contains("3.1 at a time limit"))'
  holds <(profile fit --json --kind b out) '.[0].groups[0].memory.lower_bounds == 1'
}
