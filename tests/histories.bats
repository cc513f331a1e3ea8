#!/usr/bin/env bats
# Plays a few seeds of the property test of run-task's promise. tests/histories/play.py --help says how to play more.
# shellcheck source=tests/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

play=(python3 -B "$root/tests/histories/play.py")

setup() {
  isolate
  needs_command python3 flock
  # The projects lie in the test's own directory, which the nodes share.
  play+=(--projects "$PWD")
  export TMPDIR=$BATS_TEST_TMPDIR
}

# plays_on_cluster MODE HISTORIES_AT_ONCE [OPTION...]
plays_on_cluster() {
  needs_cluster
  run -0 on_cluster "${play[@]}" --seeds 1..2 --mode "$1" --jobs "$2" "${@:3}"
  has "$output" " 2  histories"
}

# replays_extended SEED...
replays_extended() {
  for seed; do run -0 "${play[@]}" --extended --seeds "$seed"; done
}

@test "local runs keep the promise through random histories" {
  run -0 "${play[@]}" --seeds 1..40 --jobs 3
  has "$output" " 40  histories"
  has "$output" "kills: SIGKILL"
}

@test "a task is not ok if run-task's death has killed a process that was still writing for it" {
  for seed in 1139 1444 1446; do run -0 "${play[@]}" --seeds $seed; done
}

@test "groups, subgraphs and --clean keep the promise through random histories" {
  run -0 "${play[@]}" --extended --seeds 1..30 --jobs 3
  has "$output" " 30  histories"
  has "$output" "histories with a group"
  has "$output" "histories with a nested subgraph"
  has "$output" "histories with a --clean that removed old outputs"
}

@test "a task stays done when its file in a temp directory has been made again with the same bytes" {
  replays_extended 78 125
}

@test "a gather inside a subgraph does not read the outputs of tasks that the subgraph has lost" {
  replays_extended 34 109
}

@test "a gather does not read what a killed task left, once the subgraph has lost that task" {
  replays_extended 53 121
}

@test "a gather after nested subgraphs does not read the outputs of tasks that they have lost" {
  replays_extended 31 103
}

@test "an interrupted --redo still applies to the subgraphs that it had not reached" { replays_extended 234 255; }

@test "--skip of a task in a nested subgraph also skips the gather that needs it" { replays_extended 297; }

@test "--observe keeps the promise where raw inputs are undeclared, and names a missing edge" {
  run -0 "${play[@]}" --observe --seeds 1..20 --jobs 3
  has "$output" " 20  histories"
  has "$output" "missing edges named"
  run -0 "${play[@]}" --observe --extended --seeds 1..6 --jobs 3
}

@test "Slurm jobs keep the promise with --observe" { plays_on_cluster jobs 2 --observe; }

@test "Slurm steps keep the promise through random histories" { plays_on_cluster steps 1; }

@test "Slurm workers keep the promise through random histories" { plays_on_cluster workers 1; }

@test "Slurm jobs keep the promise through random histories" { plays_on_cluster jobs 2; }

@test "Slurm steps keep the promise with groups and subgraphs" { plays_on_cluster steps 1 --extended; }

@test "Slurm workers keep the promise with groups and subgraphs" { plays_on_cluster workers 1 --extended; }

@test "Slurm jobs keep the promise with groups and subgraphs" { plays_on_cluster jobs 2 --extended; }

@test "a temp file is made once for a task that is sure to run after a subgraph" { replays_extended 437; }

@test "a temp file is kept for an up-to-date task that may have to make its own again" {
  replays_extended 525 529 588
}

@test "a renewed record still knows the deleted temp file that its task read" { replays_extended 2357; }

@test "what a killed task of a dropped maker's subgraph left is not gathered" { replays_extended 1559; }
