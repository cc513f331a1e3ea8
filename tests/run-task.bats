#!/usr/bin/env bats
# run-task around one command.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

@test "stdin, stdout, stderr and the exit status are the command's" {
  fails 7 "complaint" run-task --log log -- sh -c 'cat; echo complaint >&2; exit 7' <<<"input"
  same "$output" input
  same "$(cat .stderr)" complaint
  holds log '.[0] | .v == 1 and .status == "failed" and .exit == 7 and .error.type == "exit" and .attempt == 1'
}

@test "a record says what ran, where, and what it used" {
  run-task --log log --name a --kind k --dep z --category mode=fast --numeric reads=4e7 -- head -c 3000000 /dev/zero >out
  holds log '.[0] | .name == "a" and .kind == "k" and .deps == ["z"] and .categories == {mode: "fast"}
    and .numerics.reads == 4e7 and .cmd[0] == "head" and .status == "ok" and .exit == 0 and .error == null
    and (.id + .run + .spec | test("^[0-9a-f]{96}$")) and .pid > 0 and (.start_us / 1e6 - now | fabs) < 600
    and .wall_us > 0 and .write_bytes == 3000000 and .read_bytes >= 3000000 and .mem_bytes > 0'
  same "$(jq -r .host log)" "$(uname -n)"
}

@test "statuses are timeout(1)'s" {
  fails 127 "cannot run 'no-such-program'" run-task --log log no-such-program
  touch plain
  fails 126 "Permission denied" run-task --log log ./plain
  fails 139 "" run-task --log log sh -c 'ulimit -c 0; kill -SEGV $$'
  holds log 'map([.status, .exit, .signal]) == [["failed", 127, null], ["failed", 126, null], ["signaled", null, 11]]'
  fails 125 "no command" run-task
  fails 125 "did you mean --name?" run-task --nmae a true
  fails 125 "cannot enter the directory absent" run-task --log log --cwd absent true
}

@test "arguments arrive unchanged, also ones that look like options or lists" {
  same "$(run-task --log log printf '<%s>' '[a,b]' '' --log -- '{}' $'caf\xe9')" $'<[a,b]><><--log><--><{}><caf\xe9>'
}

@test "a script with no #! line runs, as under execvp" {
  echo 'echo "ran $1"' >script
  chmod +x script
  same "$(run-task --log log ./script x)" "ran x"
}

@test "the record goes to stderr, to RUN_TASK_LOG, to stdout, or to a file of its own in a directory" {
  run-task true 2>from-stderr
  RUN_TASK_LOG=from-variable run-task true
  run-task --log - echo hello >from-stdout 2>said
  same "$(cat said)" hello
  run-task --log logs/ true
  run-task --log logs true
  for file in from-* logs/*.jsonl; do holds "$file" 'map(.status) == ["ok"]'; done
  same "$(find logs -type f | wc -l)" 2
}

@test "a log that cannot be opened stops us before the command runs" {
  fails 125 "cannot open the log absent/log" run-task --log absent/log touch ran
  [ ! -e ran ]
}

@test "a record that cannot be appended goes to stderr, and the status says so" {
  fails 125 '"name":"precious"' run-task --log /dev/full --name precious true
  has "$(cat .stderr)" "No space left"
}

@test "a writer that finds a torn last line starts a new one" {
  printf '{"v":1,"na' >log
  run-task --log log --name next true
  same "$(tail -n 1 log | jq -r .name)" next
}

@test "many writers share one log" {
  seq 60 | xargs -P 20 -I {} run-task --log log --name {} true "$(printf 'x%.0s' {1..9000})"
  holds log 'map(.name | tonumber) | sort == [range(1; 61)]'
}

@test "--cpu-list binds, sets thread counts, and refuses a CPU that is not allowed" {
  cpu=$(first_cpu)
  output=$(MKL_NUM_THREADS=5 run-task --log log --cpu-list "$cpu" sh -c 'taskset -pc $$; echo $OMP_NUM_THREADS $MKL_NUM_THREADS')
  has "$output" $'list: '"$cpu"$'\n1 5'
  holds log ".[0].cpus == [$cpu]"
  fails 125 "999 is not available; allowed: $cpu" taskset -c "$cpu" run-task --cpu-list "$cpu,999" touch ran
  [ ! -e ran ]
}

@test "--gpu-list shows the task those GPUs, from among the inherited" {
  same "$(run-task --log log --gpu-list 1,GPU-ab sh -c 'echo $CUDA_VISIBLE_DEVICES $GPU_DEVICE_ORDINAL')" "1,GPU-ab 1,GPU-ab"
  holds log '.[0].gpus == ["1", "GPU-ab"]'
  CUDA_VISIBLE_DEVICES=2,3 fails 125 "allowed: 2,3" run-task --gpu-list 0 true
}

@test "the task's surroundings are as asked" {
  mkdir work
  echo in >work/input
  run-task --log log --name t --cwd work --env A='b c' --stdin input --stdout 'logs/{}.out' --stderr 'logs/{}.out' \
    sh -c 'cat; echo "$A $RUN_TASK_NAME $RUN_TASK_ATTEMPT" >&2; echo $RUN_TASK_ID'
  same "$(cat work/logs/t.out)" "in"$'\n'"b c t 1"$'\n'"$(jq -r .id log)"
}

@test "a program that is here but not in PATH gets a hint" {
  install /dev/null train.py
  fails 127 "it is not in PATH, so write './train.py'" run-task --log log train.py
}
