#!/usr/bin/env bats
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/leasing.bash
source "$BATS_TEST_DIRNAME/leasing.bash"

setup() {
  needs_no_gpu
  isolate
  export RUN_TASK_LOG=$PWD/log
}

@test "forty unrelated processes never double-book a GPU, also when holders are killed" {
  export CUDA_VISIBLE_DEVICES=0,1,2
  # A task's own lock is held by its whole tree, and is free only once all of that has gone.
  cat >task <<'END'
exec 9>"gpu$CUDA_VISIBLE_DEVICES"
flock -n 9 || echo "$1" >>double-booked
echo "$1" >>ran
case $1 in
  *1 | *2 | *3) setsid sleep 600 & read -r _ _ _ wrapper _ </proc/$PPID/stat; kill -KILL "$wrapper"; wait ;;
  *4) setsid sleep 600 & kill -KILL $PPID; wait ;;
  *5) sleep 600 & ;;
esac
END
  for i in {1..40}; do run-task --gpus 1 --linger 100ms sh task "$i" 3>&- & tasks+=($!); done 2>/dev/null
  wait "${tasks[@]}" 2>/dev/null || true
  run-task --gpus 3 sh -c 'flock -n gpu0 flock -n gpu1 flock -n gpu2 true'
  [ ! -e double-booked ]
  same "$(wc -l <ran)" 40
}

@test "leases are distinct, a waiter gets what is freed, and waiting is not running" {
  export CUDA_VISIBLE_DEVICES=GPU-aaaa,MIG-GPU-bbbb/1/2
  hold a --gpus 1
  hold b --gpus 1
  same "$(cat a.gpus b.gpus | words)" "GPU-aaaa MIG-GPU-bbbb/1/2"
  run-task -v --name late --gpus 1 --timeout 5s sh -c "$show" >got 2>said 3>&- &
  eventually grep -qs "waiting for 1 GPU" said
  fails 125 "no lease within 300ms" run-task --gpus 1 --lease-timeout 300ms --timeout 1ms true
  let_go b
  wait $!
  same "$(cat got)" MIG-GPU-bbbb/1/2
  let_go a
  wait "${tasks[@]}"
  holds log 'map(select(.name == "late"))[0] | .wait_us >= 300000 and .gpus == ["MIG-GPU-bbbb/1/2"]'
}

@test "a small request does not pass a large one that is waiting" {
  export CUDA_VISIBLE_DEVICES=0,1
  hold a --gpus 1
  run-task -v --gpus 2 sh -c 'echo large >>order' 2>large.said 3>&- &
  tasks+=($!)
  eventually grep -qs waiting large.said
  run-task -v --gpus 1 sh -c 'echo small >>order' 2>small.said 3>&- &
  tasks+=($!)
  eventually grep -qs waiting small.said
  run-task --cpus 1 true
  let_go a
  wait "${tasks[@]}"
  same "$(words <order)" "large small"
}

@test "nor does one that draws on another pool, and waiters on overlapping pools all get through" {
  CUDA_VISIBLE_DEVICES=0 hold a --gpus 1
  for request in 2:0,1 1:1 2:1,2 1:2; do
    CUDA_VISIBLE_DEVICES=${request#*:} run-task -v --gpus "${request%:*}" sh -c "$show >>order" 2>"$request.said" 3>&- &
    tasks+=($!)
    eventually grep -qs waiting "$request.said"
  done
  CUDA_VISIBLE_DEVICES=3 run-task --gpus 1 --lease-timeout 0 true
  let_go a
  wait "${tasks[@]}"
  same "$(words <order)" "0,1 1 1,2 2"
}

@test "a waiter that is terminated leaves a record and its place in the queue" {
  export CUDA_VISIBLE_DEVICES=0
  hold a --gpus 1
  run-task -v --name waiter --gpus 1 touch ran 2>said 3>&- &
  eventually grep -qs waiting said
  kill $!
  ends_with 143 $!
  let_go a
  run-task --gpus 1 true
  wait "${tasks[@]}"
  [ ! -e ran ]
  holds log '.[0] | .name == "waiter" and .status == "cancelled"'
}

@test "what can never be had fails at once" {
  CUDA_VISIBLE_DEVICES=0,1,-1,2 fails 125 "the task asks for 3 GPUs, which is more than is available; allowed: 0,1" run-task --gpus 3 true
  CUDA_VISIBLE_DEVICES='' fails 125 "the task asks for 1 GPU, which is more than is available; allowed: none" run-task --gpus 1 true
  fails 125 "the task asks for 2 CPUs, which is more than is available; allowed: $(first_cpu)" taskset -c "$(first_cpu)" run-task --cpus 2 true
}

@test "--gpus 0 hides every GPU" {
  same "$(CUDA_VISIBLE_DEVICES=0 run-task --gpus 0 sh -c 'echo "${CUDA_VISIBLE_DEVICES-unset}"')" ""
}

@test "CPU leases are distinct, and read back from the kernel" {
  (($(nproc) >= 2)) || skip "needs two CPUs"
  hold a --cpus 1
  same "$(run-task --cpus 1 sh -c 'unset OMP_NUM_THREADS; nproc')" 1
  let_go a
  wait "${tasks[@]}"
  holds log 'map(.cpus) | length == 2 and .[0] != .[1] and all(length == 1)'
}

@test "GPUs are discovered from the topology, in bus order, and two come from one socket" {
  export HWLOC_XMLFILE=$data/topology-2socket-4gpu.xml
  hold a --gpus 1
  same "$(run-task --gpus 2 sh -c "$show"'; echo $CUDA_DEVICE_ORDER' | words)" "2,3 PCI_BUS_ID"
  let_go a
  wait "${tasks[@]}"
  HWLOC_XMLFILE=absent.xml fails 125 "HWLOC_XMLFILE: absent.xml" run-task --gpus 1 true
}

@test "NVIDIA's GPUs are discovered through nvidia-smi" {
  mkdir bin
  printf '#!/bin/sh\necho "GPU 0: A100 (UUID: GPU-a)"; echo "GPU 1: A100 (UUID: GPU-b)"\n' >bin/nvidia-smi
  chmod +x bin/nvidia-smi
  same "$(PATH=$PWD/bin:$PATH run-task --gpus 2 sh -c "$show")" 0,1
}

@test "a failing nvidia-smi is an error, not a list" {
  mkdir bin
  printf '#!/bin/sh\necho "GPU 0: A100 (UUID: GPU-a)"; echo "Unknown Error"; exit 15\n' >bin/nvidia-smi
  chmod +x bin/nvidia-smi
  PATH=$PWD/bin:$PATH fails 125 "nvidia-smi failed with status 15: Unknown Error" run-task --gpus 1 true
}

@test "leases and --make outlast the removal of the lock directory" {
  export CUDA_VISIBLE_DEVICES=0
  hold a --gpus 1 --cpus "$(nproc)"
  run-task -v --gpus 1 touch ran 2>said 3>&- &
  eventually grep -qs waiting said
  rm -r "$RUN_TASK_LOCKS"
  fails 125 "no lease" run-task --gpus 1 --lease-timeout 100ms true
  fails 125 "no lease" run-task --cpus 1 --lease-timeout 0 true
  [ ! -e ran ]
  let_go a
  wait $! "${tasks[@]}"
  [ -e ran ]
  printf 'all:\n\trm -r $(RUN_TASK_LOCKS)\n\techo after\n' >Makefile
  same "$(run-task --make --gpus 1 make -s)" after
}

@test "no task fails because the lock directory is removed while it takes its lease" {
  until [ -e finished ]; do rm -rf "$RUN_TASK_LOCKS" || true; done 2>/dev/null 3>&- &
  seq 1000 | CUDA_VISIBLE_DEVICES=0,1 run-task --each - -j2 --gpus 1 true || true
  touch finished
  wait $!
  holds log 'length == 1000 and all(.status == "ok")'
}

@test "HIP's list counts within ROCm's, for leases too" {
  ROCR_VISIBLE_DEVICES=4,5 HIP_VISIBLE_DEVICES=1 hold a --gpus 1
  ROCR_VISIBLE_DEVICES=5 fails 125 "no lease" run-task --gpus 1 --lease-timeout 0 true
  same "$(ROCR_VISIBLE_DEVICES=5,6,7 HIP_VISIBLE_DEVICES=0,2,3,1 run-task --gpus 1 sh -c 'echo $ROCR_VISIBLE_DEVICES/$HIP_VISIBLE_DEVICES')" 7/0
  let_go a
  wait "${tasks[@]}"
}

@test "Intel's mask is a pool, and is never left empty" {
  export ZE_AFFINITY_MASK=0.0,0.1
  hold a --gpus 1
  same "$(run-task --gpus 1 printenv ZE_AFFINITY_MASK)" 0.1
  same "$(run-task --gpus 0 printenv ZE_AFFINITY_MASK)" 9999
  same "$(ZE_AFFINITY_MASK=2,3 CUDA_VISIBLE_DEVICES=2,3 run-task --gpus 1 printenv ZE_AFFINITY_MASK)" 2
  let_go a
  wait "${tasks[@]}"
}

@test "on AMD only one layer of variables chooses" {
  all='echo "$ROCR_VISIBLE_DEVICES/$HIP_VISIBLE_DEVICES/$CUDA_VISIBLE_DEVICES/$GPU_DEVICE_ORDINAL"'
  same "$(ROCR_VISIBLE_DEVICES=4,5 run-task --gpus 1 sh -c "$all")" "4//0/0"
  same "$(HIP_VISIBLE_DEVICES=4,5 run-task --gpus 1 sh -c "$all")" "/4/4/4"
  sed 's/\[10de:/[1002:/g' "$data/topology-2socket-4gpu.xml" >amd.xml
  same "$(HWLOC_XMLFILE=amd.xml run-task --gpus 2 sh -c "$all")" "0,1//0,1/0,1"
}

@test "two Slurm jobs may each call their GPU 0" {
  export CUDA_VISIBLE_DEVICES=0
  SLURM_JOB_ID=1 hold a --gpus 1
  SLURM_JOB_ID=2 run-task --gpus 1 --lease-timeout 0 true
  SLURM_JOB_ID=1 fails 125 "no lease" run-task --gpus 1 --lease-timeout 0 true
  let_go a
  wait "${tasks[@]}"
}

@test "a nested task leases from its ancestor's share, and is its child in the log" {
  export CUDA_VISIBLE_DEVICES=4,5,6
  same "$(run-task --name outer --gpus 2 --cpus 1 run-task --name middle run-task --name inner --gpus 1 --cpus 1 sh -c "$show")" 4
  holds log 'map(.name) == ["inner", "middle", "outer"] and .[0].parent == .[1].id and .[1].parent == .[2].id
    and (map(.run) | unique | length) == 1 and .[0].cpus == .[2].cpus'
  fails 125 "the task asks for 2 GPUs, which is more than is available" run-task --gpus 1 run-task --gpus 2 true
  fails 125 "none to share" run-task --cpus 1 run-task --gpus 1 true
}

@test "a lock directory that others can write, or that another user owns, is refused" {
  mkdir -m 777 "$RUN_TASK_LOCKS"
  fails 125 "other users can write" run-task --cpus 1 true
  ((EUID == 0)) || return 0
  chmod 700 "$RUN_TASK_LOCKS"
  chown 12345 "$RUN_TASK_LOCKS"
  fails 125 "another user owns" run-task --cpus 1 true
}

@test "--compss sets PyCOMPSs' variables, and none leaks to the next task" {
  printf '%s\n' '{"name":"a","cpus":1,"gpus":1}' '{"name":"b","deps":["a"]}' >tasks
  CUDA_VISIBLE_DEVICES=3 COMPSS_BINDED_GPUS=stale taskset -c "$(first_cpu)" run-task --graph tasks --compss sh -c \
    'echo "${COMPSS_BINDED_CPUS-none} ${COMPSS_BINDED_GPUS-none} $COMPSS_NUM_NODES $COMPSS_HOSTNAMES $COMPSS_NUM_THREADS $OMP_NUM_THREADS"' >seen
  same "$(cat seen)" "$(first_cpu) 3 1 $(uname -n) 1 1"$'\n'"none none 1 $(uname -n) 1 1"
}

@test "under MPICH each rank has a record, in one run, and a GPU of its own" {
  needs_command mpiexec.hydra
  mkfifo meeting
  CUDA_VISIBLE_DEVICES=0,1 mpiexec.hydra -n 2 run-task --gpus 1 sh -c '[ $PMI_RANK = 0 ] && cat meeting || echo >meeting'
  holds log '(map(.rank) | sort) == [0, 1] and (map(.gpus[]) | sort) == ["0", "1"] and .[0].run == .[1].run'
}

@test "a request that waits for CPUs holds no GPU meanwhile" {
  export CUDA_VISIBLE_DEVICES=0
  hold a --cpus "$(nproc)"
  run-task -v --cpus 1 --gpus 1 true 2>said 3>&- &
  tasks+=($!)
  eventually grep -qs waiting said
  run-task --gpus 1 --lease-timeout 30 true
  let_go a
  wait "${tasks[@]}"
}
