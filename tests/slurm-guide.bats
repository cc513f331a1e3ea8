#!/usr/bin/env bats
# The examples of taskutils-slurm(7), taken from the page and run as they stand.
# shellcheck source=tests/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

from_the_guide() { example_in taskutils-slurm.7 "$1"; }

setup() {
  isolate
  from_the_guide 'cat >pipeline' | sed -n 's/^[$>] //p' | bash
}

@test "the first submission runs only what is new, as two jobs" {
  needs_cluster
  from_the_guide 'seq 5 >c.txt' >example
  same "$(on_cluster sh -e example | cut -f 2 | words)" "c.txt total 35"
  holds run.jsonl '.[3:] | length == 2 and all(.slurm_id and .status == "ok")'
}

@test "each of the other ways runs the pipeline, and goes on from the one before" {
  needs_cluster
  as_administrator scontrol create PartitionName=gpu Nodes=ALL
  from_the_guide '#SBATCH' >workers
  total=30
  for text in "--wrap 'sh" '#SBATCH' 'predict --history' '--partition'; do
    way=$(from_the_guide "$text")
    [[ $text != '#SBATCH' ]] || way='sbatch workers'
    total=$((total + 5))
    seq 5 >$total.txt
    on_cluster sh -ec "$way"
    eventually queue_is_empty
    : ./*
    same "$(cat total)" $total
  done
  holds run.jsonl 'length == 11 and all(.status == "ok") and (.[3:] | all(.slurm_id))'
  same "$(on_cluster squeue -h -t all -o %P -j "$(jq -rs '.[-1].slurm_id' run.jsonl)")" gpu
}

@test "queued jobs are shown, and cancelled" {
  needs_cluster
  seq 5 >c.txt
  on_cluster sh pipeline --slurm --slurm-arg=--hold
  from_the_guide '--status' >example
  has "$(on_cluster sh -e example)" "2 queued"
  eventually queue_is_empty
  holds run.jsonl '.[3:] | map([.name, .status]) | sort == [["c.txt", "cancelled"], ["total", "cancelled"]]'
}

# runs_wrapped PROGRAM: the guide's line for that program makes the total again, with every task under it.
runs_wrapped() {
  seq 5 >c.txt
  from_the_guide "$1" | grep "$1" >example
  sh -e example
  same "$(cat total)" 35
  holds run.jsonl ".[3:] | length > 1 and all(.cmd[0] == \"$1\")"
}

@test "the pipeline runs in a conda environment" {
  needs_command micromamba
  export MAMBA_ROOT_PREFIX=$PWD/environments HOME=$PWD
  micromamba create --quiet --yes --offline --name align
  runs_wrapped micromamba
}

@test "the pipeline runs in Apptainer" {
  needs_peer containers
  PATH=$PATH:$peers/containers/bin
  # The image is an empty directory, into which this machine's programs are bound.
  mkdir -p tools.sif/{bin,usr,lib,lib64,etc,proc,sys,dev,tmp,var/tmp}
  touch tools.sif/etc/{passwd,group}
  export APPTAINER_CONFIGDIR=$PWD/settings APPTAINER_NO_PRIVS=1 APPTAINER_BIND=/usr,/bin,/lib,/lib64,/etc/alternatives
  apptainer exec tools.sif true || skip "Apptainer cannot start a container here"
  runs_wrapped apptainer
}

@test "the guide has no example but these" {
  same "$(grep -c '^\.Bd -literal' "$root/man/taskutils-slurm.7")" 8
}
