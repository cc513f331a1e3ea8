#!/usr/bin/env bats
# However a job has asked for its CPUs and GPUs, and whatever the site's limits and the user's variables, each task gets
# what it asked for.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

setup() {
  needs_cluster
  isolate
  write_meet
}

# in_a_job SBATCH_OPTIONS SCRIPT
in_a_job() {
  local options status=0
  read -ra options <<<"$1"
  rm -f log begun.* said
  on_cluster sbatch -Q --wait --time=2 "${options[@]}" -o said --wrap "$2" || status=$?
  : ./*
  [[ $status == 0 ]] || { cat said >&2 && false; }
}

@test "a worker has all of its node's CPUs, under any hint" {
  for way in --hint=nomultithread --threads-per-core=1 --export=ALL,SRUN_CPUS_PER_TASK=1 --export=ALL,SLURM_EXACT=1; do
    in_a_job "-N1 -n2 $way" 'run-task --vary a=1 --cpus 2 --slurm --workers --log log -c "nproc; echo \${SLURM_CPUS_PER_TASK-none}"'
    same "$(words <said)" "2 none"
    holds log 'map(.cpus | length) == [2]'
  done
}

@test "a worker has all of its node's CPUs where the site binds each task to one core" {
  as_administrator scontrol create PartitionName=bound Nodes=ALL CpuBind=core
  same "$(on_cluster salloc -Q -pbound -N1 -n2 srun -n1 --whole nproc)" 1
  same "$(on_cluster salloc -Q -pbound -N2 -n4 run-task --vary a=1 --slurm --workers --log log -c nproc 2>&1)" 2
  has "$(on_cluster salloc -Q -pbound -N2 -n3 run-task --vary a=1 --slurm --workers --log log true 2>&1)" "to 1 of its 2 CPUs"
}

@test "the workers have all of the job's GPUs, however it asked for them" {
  for way in 4:--gpus=4 3:--gpus=3 4:--gpus-per-task=1 4:--gpus-per-node=2 2:--gres=gpu:1; do
    count=${way%%:*}
    in_a_job "-N2 -n4 ${way#*:}" "run-task --vary s=1..$count --gpus 1 --slurm --workers --log log sh meet all $count"
    holds log "map([.host, .gpus]) | unique | length == $count"
  done
}

@test "above MaxMemPerCPU, ranks get the memory that they asked for" {
  needs_plain_build
  as_administrator scontrol create PartitionName=lean Nodes=ALL DefMemPerCPU=250 MaxMemPerCPU=250
  echo '{"name":"a","ranks":2,"mem":"300M","cmd":"sleep 3 | workload keep 270"}' >tasks
  as_jobs --wait --slurm-arg=--partition=lean
  on_cluster salloc -Q -plean -N2 -n4 run-task --graph tasks --slurm --log log
  holds log 'length == 4 and all(.status == "ok")'
}

@test "variables that would change srun's manners reach neither steps nor workers" {
  printf '%s\n' '{"name":"a","cmd":"echo A"}' '{"name":"b","deps":["a"],"cmd":"echo B"}' >tasks
  for workers in "" --workers; do
    output=$(on_cluster salloc -Q -N2 -n4 env SLURM_STDOUTMODE=stolen SRUN_OUTPUT=stolen SLURM_STDERRMODE=stolen \
      SLURM_STDINMODE=none SLURM_LABELIO=1 SLURM_UNBUFFEREDIO=1 SLURM_DEBUG=3 SLURM_REMOTE_CWD=/ SLURM_BCAST=/tmp/copy \
      SLURM_GRES=gpu:9 SLURM_OVERCOMMIT=1 SLURM_HOSTFILE=absent SLURM_DISTRIBUTION=arbitrary \
      run-task --graph tasks --slurm $workers --log log 2>&1)
    same "$(words <<<"$output")" "A B"
  done
  [ ! -e stolen ]
}

@test "variables that would change a submission do not reach sbatch, and those of policy do" {
  as_administrator scontrol create PartitionName=chosen Nodes=ALL
  printf '%s\n' '{"name":"a","cmd":"until [ -e g? ]; do sleep 0.1; done; echo $SLURM_JOB_PARTITION >>seen"}' \
    '{"name":"b","deps":["a"],"ranks":2,"cmd":"echo B"}' >tasks
  SBATCH_PARTITION=chosen SBATCH_WAIT=1 SBATCH_ARRAY_INX=1-3 SBATCH_ERROR=stolen SBATCH_GPUS=9 SLURM_STDOUTMODE=stolen \
    SRUN_OUTPUT=stolen as_jobs
  touch go
  as_jobs --resume --wait
  same "$(cat seen) $(cat log.slurm/*.out | words)" "chosen B B"
  holds log 'length == 3 and all(.status == "ok" and (.slurm_id | contains("_") | not))'
}
