#!/usr/bin/env bats
# profile import and export.
# shellcheck disable=SC2016  # jq's variables
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

setup() {
  isolate
  samples=$data/imports
}

@test "sacct: each job is one record, with its request from its row and its use from its steps" {
  profile import --from sacct "$samples/sacct/by-id.psv" >out
  holds out 'INDEX(.slurm_id) | length == 18
    and (.["14"] | .kind == "ok" and .mem_bytes == (10860 + 212968) * 1024 and .wall_us == 3e6 and .user_us == 44000 and .start_us == 1798166109e6
      and .requested == {cpus: 1, gpus: 1, mem_bytes: 524288000})
    and .["15"].mem_bytes == null and .["16"].exit == 3 and .["20"].signal == 9 and .["25"].name == "name|with `pipe`"
    and (.["31"] | .status == "timeout" and .exit == null and .requested.time_us == 60e6)
    and (.["17"] | .status == "cancelled" and .start_us == null) and .["23_[0-4]"].wall_us == null and .["21_2"].status == "failed"'
  same "$(TZ=EST5 profile import --from sacct "$samples/sacct/by-id.psv" | jq -s '.[0].start_us / 1e6')" $((1798166109 + 18000))
}

@test "sacct: overlapping imports count once, whatever their fields" {
  profile import --from sacct "$samples"/sacct/*.psv >out
  printed=$(profile export --to compss out | wc -l)
  same "$printed" "$(cut -d '|' -f 1 "$samples"/sacct/*.psv | grep -v '[.J]' | sort -u | wc -l)"
}

@test "sacct: steps in sequence take the maximum, and ranks, concurrent steps and the script add up" {
  cat >in <<'END'
JobID|JobName|State|Start|End|MaxRSS|NTasks|NNodes|ReqMem|AllocCPUS|Comment
1|a|b|COMPLETED|100|300|||1|2Gc|4|mode=x|y reads=4e7
1.batch|batch|COMPLETED|100|300|1G|1|1||4|
1.0|s|COMPLETED|100|200|3G|1|1||4|
1.1|s|COMPLETED|200|300|5G|1|1||4|
2|ranks|COMPLETED|100|300|||2|16G|8|
2.0|s|COMPLETED|100|300|1G|8|2||8|
3|both|OUT_OF_MEMORY|100|300|||1|4Gn|2|
3.0|s|COMPLETED|100|250|1G|1|1||1|
3.1|s|COMPLETED|150|300|2G|1|1||1|
4|going|RUNNING|100|Unknown|||1|1G|1|
END
  fails 0 "left out 1 job with no end yet" profile import --from sacct in
  holds <(echo "$output") 'map([.mem_bytes, .requested.mem_bytes] | map(. / 1073741824)) == [[6, 8], [4, 8], [3, 4]] and .[2].status == "oom"
    and (.[0] | .name == "a|b" and .categories == {mode: "x|y"} and .numerics == {reads: 4e7})'
  fails 1 "stdin:1: expected the header of sacct --parsable2" profile import --from sacct <<<"JobID   JobName"
}

@test "slurmise: its database reads as slurmise reads it" {
  fails 2 "--runtime-unit" profile import --from slurmise "$samples/slurmise/small.h5"
  profile import --from slurmise --runtime-unit min <"$samples/slurmise/small.h5" |
    jq -cS '[.kind, .slurm_id, .categories // {}, .numerics // {}, (.mem_bytes // 0) / 1048576, (.wall_us // 0) / 6e7]' | sort >ours
  # Adding 0 makes jq 1.7 and later forget that a number was spelled 4.0.
  jq -cS '[.job_name, .slurm_id, .categories, ([.numerics | to_entries[] | .key as $k | if .value | type == "array"
      then .value | to_entries[] | .key = "\($k)_\(.key)" else . end] | from_entries), ([.memory // 0, .runtime // 0] | flatten)[]]
      | (.. | numbers) += 0' \
    "$samples/slurmise/small.jsonl" | sort | diff - ours
  fails 1 "not an HDF5 file" profile import --from slurmise --runtime-unit s "$samples/ninja_log"
}

@test "slurmise: very wide values are refused before the library makes room for them" {
  # HDF5 1.10 opens this damaged dataset, and later versions do not.
  zstd -dc "$samples/slurmise/wide-values.h5.zst" >damaged.h5
  fails 1 "0501.batch/memory: it " profile import --from slurmise --runtime-unit s damaged.h5
  needs_peer tools/bin/python
  "$peers/tools/bin/python" -c 'import h5py; h5py.File("sound.h5", "w").create_dataset("k/1/memory", (), "S1000000000")'
  fails 1 "it does not hold numbers: a value has 1000000000 bytes" profile import --from slurmise --runtime-unit s sound.h5
}

@test "slurmise: h5py reads ours in slurmise's layout" {
  needs_peer tools/bin/python
  echo '{"name":"a","kind":"k","slurm_id":"7","categories":{"z":"1","b":"x y"},"numerics":{"n":1.5},"mem_bytes":1048577,"wall_us":61000000}' >log
  profile export --to slurmise --runtime-unit min log >db.h5
  same "$("$peers/tools/bin/python" "$root/tests/testbed/read_slurmise.py" db.h5)" "k/b=x y/z=1/7/memory int64 () 2
k/b=x y/z=1/7/n float64 () 1.5
k/b=x y/z=1/7/runtime int64 () 2"
  fails 1 "would break slurmise's reader" profile export --to slurmise --runtime-unit s <<<'{"name":"a","categories":{"p":"a/b"}}'
}

@test "nupack has 874 jobs, 642 with both figures, as HDF5 and as CSV" {
  needs_shared public/nupack
  zcat "$shared/public/nupack/nupack2.h5.gz" | profile import --from slurmise --runtime-unit min >one
  profile import --from csv --runtime-unit min --memory-unit M "$shared/public/nupack/nupack.csv" >two
  holds one 'length == 874 and (map(select(.mem_bytes and .wall_us)) | length) == 642'
  figures='[.slurm_id, .mem_bytes, .wall_us, .numerics.sequences]'
  diff <(jq -c "$figures" one | sort) <(jq -c "$figures" two | sort)
}

@test "ray: the table and its timelines give the same events, nested, and export reads back" {
  events='map(select(.name != "transfer_send") | [.id, .name, .host, .worker, .start_us, .wall_us, .parent]) | sort'
  profile import --from ray "$samples/ray/profile_table_2018.json" >table
  holds table 'INDEX(.name) | length == 13 and .["task:execute"].parent == .f.id and .f.wall_us == 250000 and .f.host == "10.0.0.1"'
  expected=$(jq -cs "$events" table)
  for file in "$samples"/ray/*timeline*; do same "$(profile import --from ray "$file" | jq -cs "$events")" "$expected"; done
  printed=$(profile export --to ray table | profile import --from ray | jq -cs "$events")
  same "$printed" "$(jq -cs "$events" table)"
  holds <(profile import --from ray <<<'{"j": [{"type": "task", "message": "boom", "timestamp": 5}]}') '.[0].error.message == "boom"'
}

@test "scaler: results decode, and encode to the same bytes" {
  head -c 64 "$samples/scaler/profile_results.bin" >results
  profile import --from scaler results >out
  holds out '.[1] | .wall_us == 1500000 and .mem_bytes == 1048576 and .user_us == 750000 and .mem_method == "scaler-rss-growth"'
  profile export --to scaler out | cmp - results
  fails 0 "offset 64: 18446744073709551615 bytes of memory is out of range" profile import --from scaler "$samples/scaler/profile_results.bin"
  fails 1 "offset 16: a result has 16 bytes" profile import --from scaler <(head -c 20 results)
}

@test "ninja: each build is a run, and a command with two outputs is one record" {
  { cat "$samples/ninja_log" && printf '0\t9\t1798166600000000000\t%s\tabc\n' x.c x.h; } | profile import --from ninja >out
  holds out 'length == 9 and (group_by(.run) | map(length) | sort) == [1, 8] and (.[4] | .name == "libbase.a" and .wall_us == 266000)
    and (.[0].start_us / 1e6 | floor) == 1798166506'
}

@test "nextflow: raw and readable traces agree" {
  printf 'hash\tname\tstatus\texit\tsubmit\tduration\trealtime\t%%cpu\tpeak_rss\tmemory\n' | tee raw >readable
  printf 'ab/1\tALIGN (s1)\tCOMPLETED\t0\t1700000000000\t65000\t63000\t50.0\t1610612736\t8589934592\nab/2\tQC\tFAILED\t2\t-\t-\t-\t-\t0\t-\n' >>raw
  printf 'ab/1\tALIGN (s1)\tCACHED\t0\t2023-11-14 22:13:20.000\t1m 5s\t1m 3s\t50.0%%\t1.5 GB\t8 GB\nab/2\tQC\tFAILED\t2\t-\t-\t-\t-\t-\t-\n' >>readable
  profile import --from nextflow raw >out
  profile import --from nextflow readable | cmp - out
  holds out '(.[0] | .kind == "ALIGN" and .wall_us == 63e6 and .wait_us == 2e6 and .user_us == 31.5e6 and .mem_bytes == 1610612736)
    and (.[1] | .status == "failed" and .mem_bytes == null)'
}

@test "csv: our export reads back" {
  diff <(profile export --to csv "$data/eventful.jsonl" | profile import --from csv | jq -cS .) <(jq -cS '.deps //= []' "$data/eventful.jsonl")
}

@test "csv: a record with every key reads back whole, and the first columns keep their places" {
  profile export --to csv "$data/every-key.jsonl" >table
  profile import --from csv table | cmp - "$data/every-key.jsonl"
  { sed '1s/category/Category/; 1s/numeric/NUMERIC/; s/,true,/,TRUE,/' table; echo Total,,,1; } | profile import --from csv | cmp - "$data/every-key.jsonl"
  has "$(head -n 1 table)" "name,kind,status,exit,signal,attempt,start_us,wall_us,wait_us,user_us,sys_us,mem_bytes,mem_method,read_bytes,\
write_bytes,requested_cpus,requested_gpus,requested_mem_bytes,requested_time_us,host,slurm_id,rank,bound_cpus,bound_gpus,deps,cmd,\
error_type,error_message,id,run,parent,category.mode,numeric.ratio,"
}

@test "csv: in another's table, a column with the name of a record's key is still a numeric or a category" {
  holds <(printf 'name,wall_us,mem_method,samples,worker\na,1,pss,30,w\n' | profile import --from csv) '.[0] | .numerics == {samples: 30} and .categories == {worker: "w"}'
}

@test "csv: separators, decimal commas, letter case and a title change nothing" {
  printf 'name,runtime_min,memory_mb,reads,mode\na,1.5,1200.5,3000,fast\n' | profile import --from csv >expected
  holds expected '.[0] | .wall_us == 90e6 and .mem_bytes == 1200.5 * 1048576 and .numerics == {reads: 3000} and .categories == {mode: "fast"}'
  printf 'Jobs of May;;\r\n\r\nNAME;Runtime (min);Memory [MB];Reads;Mode\r\na;1,5;1.200,5;3.000;fast\r\n' | profile import --from csv | cmp - expected
  printf 'Name\tRuntime\tMemory\treads\tmode\na\t90s\t1,200.5 MB\t3,000\tfast\n' | profile import --from csv | cmp - expected
}

@test "old Mac line ends, and no-break spaces in numbers, are understood" {
  tr '\n' '\r' <"$samples/ninja_log" | profile import --from ninja | cmp - <(profile import --from ninja "$samples/ninja_log")
  holds <(printf 'name;reads\ra;3\302\240000\r' | profile import --from csv) '.[0].numerics.reads == 3000'
}

@test "csv: what is ambiguous is named" {
  fails 1 "stdin:2: column 'memory': '12' has no unit" profile import --from csv <<<$'name,memory\na,12'
  fails 1 "'1,234' could have a decimal comma or a thousands separator" profile import --from csv <<<$'name;wall_s\na;1,234'
  holds <(profile import --from csv --decimal comma <<<$'name;wall_s\na;1,234') '.[0].wall_us == 1234000'
  fails 1 "'runtime' and 'elapsed' mean the same" profile import --from csv <<<$'runtime,elapsed\n1s,2s'
  fails 1 "stdin:4: column 'n': '3O' is not a number" profile import --from csv <<<$'name,n\na,1\nb,2\nc,3O'
  fails 1 "could be a spreadsheet's date" profile import --from csv <<<$'name,start\na,46024.5'
  fails 1 "found no header" profile import --from csv <<<'1,2'
}

@test "compss: a reply for each attempt" {
  printf '{"name":"%s","status":"%s"}\n' 1 ok 2 failed 'a b' timeout 4 cancelled >log
  same "$(profile export --to compss log)" $'END_TASK 1 0 0\nEND_TASK 2 1\nEND_TASK a_b 3\nCOMPSS_EXCEPTION 4 cancelled'
}

@test "a table's doubtful readings are warned of, and a row of dashes is no job" {
  printf 'name;wall_s;reads\n-;;-\na;1;#DIV/0!\nb;2;4\n' >table
  fails 0 "the column 'reads' is taken as a category, since '#DIV/0!' is not a number" profile import --from csv table
  holds <(echo "$output") 'map(.name) == ["a", "b"]'
}

@test "csv: where cells have both decimal marks, a number with two readings is refused" {
  printf 'name;wall_s;reads\na;1,5;3.000\nb;2;4.5\n' >table
  fails 1 "table:2: column 'reads': '3.000' could have a decimal point or a thousands separator" profile import --from csv table
  holds <(profile import --from csv <<<$'name;wall_s;reads\na;1,5;3\nb;2;4.5') 'map([.wall_us, .numerics.reads]) == [[1.5e6, 3], [2e6, 4.5]]'
}

@test "sacct: fields that sizing will miss are warned of" {
  fails 0 "no job's memory is known" profile import --from sacct <<<$'JobID|JobName|State|MaxRSS\n1|a|COMPLETED|'
  fails 0 "with no JobName field" profile import --from sacct <<<$'JobID|State|MaxRSS\n1|COMPLETED|\n1.batch|COMPLETED|4M'
  lacks "$(cat .stderr)" memory
}
