#!/usr/bin/env bats
# Plays a few seeds of the property test of run-task's promise. tests/histories/play.py --help says how to play more.
# shellcheck source=tests/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

play=(python3 -B "$root/tests/histories/play.py")

setup() {
  isolate
  needs_command python3 flock
  # The projects lie in the test's own directory, which the nodes share.
  export TMPDIR=$BATS_TEST_TMPDIR
}

# plays_on_cluster MODE HISTORIES_AT_ONCE
plays_on_cluster() {
  needs_cluster
  run -0 on_cluster "${play[@]}" --seeds 1..2 --mode "$1" --jobs "$2"
  has "$output" " 2  histories"
}

@test "local runs keep the promise through random histories" {
  run -0 "${play[@]}" --seeds 1..40 --jobs 3
  has "$output" " 40  histories"
  has "$output" "kills: SIGKILL"
}

@test "a task is not ok if run-task's death has killed a process that was still writing for it" {
  for seed in 1139 1444 1446; do run -0 "${play[@]}" --seeds $seed; done
}

@test "Slurm steps keep the promise through random histories" { plays_on_cluster steps 1; }

@test "Slurm workers keep the promise through random histories" { plays_on_cluster workers 1; }

@test "Slurm jobs keep the promise through random histories" { plays_on_cluster jobs 2; }
