#!/usr/bin/env bats
# Running out of memory under either version of cgroups. scripts/test-site runs these.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/cluster.bash
source "$BATS_TEST_DIRNAME/../cluster.bash"

setup() {
  isolate
  mkfifo never
}

# limited_to SIZE COMMAND...: under cgroup v1, only root can make a cgroup.
limited_to() {
  [[ $TASKUTILS_SITE == v1 ]] || { systemd-run --quiet --user --scope -p "MemoryMax=$1" -p OOMPolicy=continue "${@:2}"; return; }
  local group=/sys/fs/cgroup/memory/test-$RANDOM$RANDOM
  sudo sh -c "mkdir $group && echo $1 >$group/memory.limit_in_bytes && chown $USER $group/cgroup.procs"
  sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$group" "${@:2}"
}
in_400M() { limited_to 400M "$@"; }
both_ways=(as_steps "as_jobs --wait")

@test "a command that fails because the kernel killed its child is oom, whatever its status" {
  for script in 'exec workload brief 600' 'workload brief 600; exit' 'workload brief 600; sleep 1; exit 3'; do
    run ! in_400M run-task --log log sh -c "$script"
    has "$output" "the kernel killed 1 of its processes for want of memory, with a limit of 400 MiB"
  done
  holds log 'map([.status, .oom_kills, .exit // .signal]) == [["oom", 1, 9], ["oom", 1, 137], ["oom", 1, 3]]'
}

@test "it is oom too where systemd then ends the whole scope" {
  [[ $TASKUTILS_SITE == v2 ]] || skip "systemd does that only under cgroup v2"
  run ! systemd-run --quiet --user --scope -p MemoryMax=400M run-task --log log sh -c 'workload brief 600; sleep 600'
  holds log 'map(.status) == ["oom"]'
}

@test "a kill in the middle of a pipe is oom in every mode, though the task exits with 0" {
  echo '{"name":"a","mem":"100M","shell":["sh"],"cmd":"workload brief 600 | cat"}' >tasks
  for way in "in_400M run-task --graph tasks --log log" "${both_ways[@]}"; do
    read -ra words <<<"$way"
    fails 1 "a: " "${words[@]}"
  done
  holds log 'length == 3 and all(.status == "oom" and .oom_kills == 1 and .exit == 0)'
}

@test "a neighbour in the same cgroup is not blamed, however it ends" {
  until_over='until [ -e over ]; do sleep 0.1; done'
  for hog in 'workload brief 600 | cat' 'exec workload brief 600'; do
    rm -f log over quiet busy killed also-killed
    jq -nc --arg hog "$hog" --arg wait "$until_over" '
      {name: "hog", cmd: "until [ -e quiet -a -e busy -a -e killed ]; do sleep 0.1; done; \($hog)"},
      {name: "after", deps: ["hog"], cmd: "sleep 1; touch over"},
      {name: "quiet", cmd: "{ touch quiet; \($wait); } | workload keep 60 || touch also-killed; exit 1"},
      {name: "busy", cmd: "touch busy; until [ -e over ]; do workload brief 5; done"},
      {name: "killed", cmd: "touch killed; \($wait); sleep 1; kill -KILL $$"}' >tasks
    run ! in_400M run-task --graph tasks -j5 --on-failure ignore --log log
    # While the hog is dying, the kernel sometimes takes the next largest as well.
    same "$(jq -r 'select(.oom_kills or .status == "oom").name' log | words)" "hog$([[ ! -e also-killed ]] || echo " quiet")"
    holds log 'length == 5'
  done
}

@test "a task that outgrows its memory succeeds on its grown retry, as a step and as a job" {
  echo '{"name":"a","mem":"200M","retries":1,"cmd":"workload brief 450 && true"}' >tasks
  for way in "${both_ways[@]}"; do
    rm -f log
    read -ra words <<<"$way"
    "${words[@]}"
    holds log 'map([.status, .requested.mem_bytes / 1048576]) == [["oom", 200], ["ok", 400]]'
  done
}

@test "a job that states no memory grows from what it reached, also with no driver alive" {
  echo '{"name":"a","retries":1,"cmd":"workload brief 700 && true"}' >tasks
  as_jobs
  eventually queue_is_empty
  as_jobs --resume --wait
  holds log 'map(.status) == ["oom", "ok"] and .[1].requested.mem_bytes == 2 * .[0].mem_bytes'
}

@test "of two ranks, only the one that was killed has the kill" {
  echo '{"name":"a","ranks":2,"nodes":1,"mem":"100M","cmd":"if [ $SLURM_PROCID = 0 ]; then workload brief 600; touch over; else until [ -e ove? ]; do sleep 0.1; done; fi"}' >tasks
  fails 1 "the kernel killed 1 of its processes" as_steps --kind ranks
  holds log 'sort_by(.rank) | map(.oom_kills) == [1, null]'
}

@test "a task's files in /dev/shm count, and the file cache does not" {
  file=/dev/shm/$(basename "$BATS_RUN_TMPDIR")
  printf '%s\n' "{\"name\":\"shm\",\"cmd\":\"head -c 200M /dev/zero >$file\"}" '{"name":"cache","cmd":"head -c 200M /dev/zero >~/cached; sleep 2"}' >tasks
  as_jobs --wait
  rm "$file" ~/cached
  holds log 'INDEX(.name) | (.shm.mem_bytes / 209715200 - 1 | fabs) < 0.05 and .cache.mem_bytes < 20 * 1048576'
}

@test "memory that has been swapped out counts" {
  sudo sh -c 'head -c 400M /dev/zero >/swap && chmod 600 /swap && mkswap -q /swap && swapon /swap'
  run limited_to 100M run-task --log log sh -c 'workload keep 250 <never | { read -r _; sleep 1; } >never'
  sudo sh -c 'swapoff /swap && rm /swap'
  holds log '.[0] | .status == "ok" and (.mem_bytes / 262144000 - 1 | fabs) < 0.1'
}
