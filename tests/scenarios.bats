#!/usr/bin/env bats
# Plays each row of data/scenarios.tsv in each mode that takes its options.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

setup() {
  needs_plain_build
  isolate
  cat >play <<'END'
[ "$RUN_TASK_NAME" = 0 ] || exit 0
echo >>runs
case $(cut -d ' ' -f "$(wc -l <runs)" script) in
  failed) exit 1 ;;
  oom) sleep 600 | workload keep 200 ;;
  timeout) sleep 600 ;;
  cancelled) touch started && sleep 600 ;;
esac
END
  echo 'echo $$ >pid; exec run-task --log log "$@" sh play' >driver
  printf '%s\n' '{"name":"0"}' '{"name":"1","deps":["0"]}' '{"name":"2"}' >tasks
  seq 3 | pack --lines >buffers
}

in_single() { sh driver --name 0 "$@"; }
in_graph() { sh driver --graph tasks -j1 "$@"; }
in_map() { sh driver --map -j1 "$@" <buffers; }
in_steps() { on_cluster salloc -Q -n1 --mem=1000 sh driver --graph tasks -j1 --slurm "$@"; }
in_workers() { on_cluster salloc -Q -n1 --mem=1000 sh driver --graph tasks -j1 --slurm --workers "$@"; }
in_jobs() { on_cluster sh driver --graph tasks -j1 --slurm --wait "$@"; }

statuses_of() { jq -r --arg name "$1" 'select(.name == $name).status' log | words; }

records_of_0() {
  jq -r 'select(.name == "0") | [.attempt, .status, (.requested.mem_limit_bytes // empty | "\(. / 1048576)M"),
    (.requested.timeout_us // empty | "\(. / 1e6)s")] | map(tostring) | join(":")' log | words
}

# run_once MODE OPTION...: prints "succeeds" or "fails".
run_once() {
  "in_$1" "${@:2}" >/dev/null 3>&- &
  if grep -q cancelled script; then
    eventually test -e started
    kill "$(cat pid)"
  fi
  if wait $!; then echo succeeds; else echo fails; fi
}

play_all() {
  local mode=$1 played=0 name options script records dependant other result
  while IFS=$'\t' read -ru 7 name options script records dependant other result; do
    [[ $mode$options != single*--on-failure* && $mode$options != map*--resume* ]] || continue
    read -ra options <<<"$options"
    rm -f log runs started
    echo "$script" >script
    [[ ${options[*]} != *--resume* ]] || run_once "$mode" "${options[@]}"
    same "$name: $(run_once "$mode" "${options[@]}" 7<&-)" "$name: $result"
    same "$name: $(records_of_0)" "$name: $records"
    played=$((played + 1))
    [[ $mode != single ]] || continue
    [[ $mode != map ]] || other=${other/skipped/}
    same "$name: $(statuses_of 2)" "$name: $other"
    [[ $mode == map ]] || same "$name: $(statuses_of 1)" "$name: $dependant"
  done 7< <(grep -v '^#' "$data/scenarios.tsv")
  ((played >= 6))
}

@test "the scenarios hold for one command" { play_all single; }

@test "the scenarios hold for a graph" { play_all graph; }

@test "the scenarios hold for a map" { play_all map; }

@test "the scenarios hold for Slurm steps" {
  needs_cluster
  play_all steps
}

@test "the scenarios hold for workers" {
  needs_cluster
  play_all workers
}

@test "the scenarios hold for Slurm jobs" {
  needs_cluster
  play_all jobs
}
