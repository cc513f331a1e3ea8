#!/usr/bin/env bats
# Measuring, sharing and identifying GPUs, against the stand-in NVML of testbed/fake_nvml.cpp.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/leasing.bash
source "$BATS_TEST_DIRNAME/leasing.bash"

# These tests wait for many samples, so scripts/test starts this suite early.
# bats file_tags=long

setup() {
  needs_peer nvml
  needs_no_gpu
  isolate
  export RUN_TASK_LOG=$PWD/log FAKE_GPUS=$PWD LD_LIBRARY_PATH=$build/testbin/nvml-new
  printf '%s\n' 'GPU-aaaa 40960 A100' 'GPU-bbbb 40960 A100' >cards
  # burn UUID MIB PERCENT: uses so much until the driver has been asked about it another $LOOKS or 40 times.
  cat >burn <<'END'
touch looks
echo "$1 ${4:-$$} $2 $3" >"use.$$"
enough=$(($(wc -l <looks) + ${LOOKS:-40}))
until [ "$(wc -l <looks)" -ge $enough ]; do sleep 0.01; done
END
}

@test "a task's own memory and use are measured over its tree, on a card that it shares" {
  echo "GPU-aaaa $$ 9000 25" >use.stranger
  for age in new old; do
    LD_LIBRARY_PATH=$build/testbin/nvml-$age run-task --gpu-list 0 sh -c 'sh burn GPU-aaaa 1000 40 & sh burn GPU-aaaa 24 20; wait'
  done
  holds log 'length == 2 and all(.gpu_mem_bytes == 1073741824 and .gpu_busy > 0.3 and .gpu_busy <= 0.6)'
  has "$(profile summary log)" "use of GPUs"
  profile summary --json log >summary
  holds summary '.[0].groups[0] | .largest_gpu_mem_bytes == 1073741824 and .gpu_busy > 0.3'
  profile trace log >trace
  holds trace '[.[0].traceEvents[] | select(.ph == "C" and .name == "GPU memory").args.MiB] | max == 1024'
  printed=$(profile export --to csv log | profile import --from csv | jq -cS .)
  same "$printed" "$(jq -cS . log)"
}

@test "on two GPUs, memory is the larger's and use is the mean" {
  run-task --gpus 2 sh -c 'sh burn GPU-aaaa 1000 100 & sh burn GPU-bbbb 2048 0; wait'
  holds log '.[0] | .gpu_mem_bytes == 2147483648 and .gpu_busy > 0.2 and .gpu_busy <= 0.5'
}

@test "many processes on a card do not overflow the buffer" {
  seq -f 'GPU-aaaa %.0f 1 1' 4000000 4000500 >use.crowd
  run-task --gpu-list GPU-aaaa sh burn GPU-aaaa 1 0
  holds log '.[0] | .gpu_mem_bytes == 1048576 and .gpu_busy == 0'
}

@test "what cannot be attributed is absent" {
  run-task --gpu-list 0 sh burn GPU-aaaa -1 50
  run-task --gpu-list 0 sh burn GPU-aaaa 1 -1
  echo 'ProcessUtilization 3' >faults
  run-task --gpu-list 0 sh burn GPU-aaaa 1 50
  rm faults
  run-task --gpu-list 0 sh burn GPU-aaaa 1 50 4000000
  run-task --gpu-list 1 sh burn GPU-aaaa 1 50
  holds log 'map([.gpu_mem_bytes, (.gpu_busy | if . then . > 0 else . end)])
    == [[null, true], [1048576, null], [1048576, null], [null, null], [0, false]]'
}

@test "use is absent for a client of MPS, and where a busy card has no samples" {
  export LOOKS=12
  # The card is idle at first, which tells nothing of what follows.
  idle_then_busy='. ./burn; set -- GPU-aaaa 1 90; . ./burn'
  echo $$ >mps
  run-task --gpu-list 0 sh -c "$idle_then_busy" sh GPU-aaaa 1 0
  echo "GPU-aaaa $$ 30 0" >use.server
  run-task --gpu-list 0 sh burn GPU-aaaa 1 90
  rm mps use.server
  echo 'ProcessUtilization 6' >faults
  run-task --gpu-list 0 sh -c "$idle_then_busy" sh GPU-aaaa 1 0
  run-task --gpu-list 0 sh burn GPU-aaaa 1 0
  holds log 'map(.gpu_busy) == [null, null, null, 0] and all(.gpu_mem_bytes == 1048576)'
}

@test "the longer items of early 535 drivers are read" {
  touch long
  for others in 2 '2 4'; do
    LOOKS=12 run-task --gpus 1 sh -c 'for size in $0; do sleep 600 & echo "GPU-aaaa $! $size 0"; done >use
      sh burn GPU-aaaa 1 0; kill $(head -n $(echo $0 | wc -w) use | cut -d " " -f 2)' "$others"
  done
  holds log 'map(.gpu_mem_bytes / 1048576) == [3, 7]'
}

@test "an index that may mean another card is not measured" {
  export LOOKS=12
  # The driver is not asked about such a card, so there are no looks to wait for.
  unseen='echo "GPU-bbbb $$ 1 100" >use; sleep 0.5'
  printf '%s\n' 'GPU-aaaa 4096 T400' 'GPU-bbbb 40960 A100' >cards
  run-task --gpu-list 0 sh -c "$unseen"
  CUDA_DEVICE_ORDER=FASTEST_FIRST CUDA_VISIBLE_DEVICES=0 run-task --gpus 1 sh -c "$unseen"
  CUDA_DEVICE_ORDER=PCI_BUS_ID run-task --gpu-list 1 sh burn GPU-bbbb 1 100
  CUDA_VISIBLE_DEVICES=1 run-task --gpus 1 sh burn GPU-bbbb 1 100
  printf '%s\n' 'GPU-aaaa 40960 A100' 'GPU-bbbb 40960 A100' 'GPU-cccc 40960 A100' >cards
  ZE_AFFINITY_MASK=0 run-task --gpus 1 sh -c "$unseen"
  echo 'GetHandle:GPU-aaaa 15' >faults
  CUDA_VISIBLE_DEVICES=1 run-task --gpus 1 sh -c "$unseen"
  echo 'GetHandle:GPU-cccc 15' >faults
  CUDA_VISIBLE_DEVICES=1 run-task --gpus 1 sh burn GPU-bbbb 1 100
  holds log 'map(.gpu_mem_bytes) == [null, null, 1048576, 1048576, null, null, 1048576]
    and all((.gpu_busy == null) == (.gpu_mem_bytes == null))'
}

@test "the wait for a driver that hangs ends at a signal, and at --lease-timeout" {
  echo 'Init hang' >faults
  run-task -v --gpu-mem 1G true 2>said 3>&- &
  eventually grep -qs "lease begins" said
  kill $!
  ends_with 143 $!
  # This bound is no measure of speed. Only the wait's length tells an interrupted wait from one that ran out.
  holds log '.[0] | .status == "cancelled" and .wait_us < 15000000'
  fails 125 "no answer within 3" run-task --gpu-mem 1G --lease-timeout 0 true
}

@test "a driver that fails, crashes or hangs does not fail or hold up a task" {
  export CUDA_VISIBLE_DEVICES=0
  for fault in 'Init 999' 'Init crash' 'Init hang' 'GetCount 999' 'RunningProcesses 15' 'ProcessUtilization crash'; do
    echo "$fault" >faults
    same "$fault: $(run-task --gpus 1 sh -c 'echo "GPU-aaaa $$ 1 1" >use; sleep 0.1; echo ran')" "$fault: ran"
  done
  echo 'ProcessUtilization hang' >faults
  rm -f looks
  seq 3 | run-task --each - -j1 --gpus 1 --shell sh 'until [ -e looks ]; do sleep 0.01; done; : {}'
  holds log 'length == 9 and all(.status == "ok" and .gpu_mem_bytes == null and .gpu_busy == null)'
}

@test "a task with no GPU never loads the driver" {
  echo 'Init hang' >faults
  for options in "" "--gpus 0" "--cpus 1"; do
    # shellcheck disable=SC2086  # several words
    CUDA_VISIBLE_DEVICES=0 run-task $options sh -c '! grep -qs "RUN_TASK_LOG=$RUN_TASK_LOG" $(pgrep -x run-task-gpu | sed "s|.*|/proc/&/environ|") /dev/null'
  done
  run ! run-task --gpu-list 0 sh -c '! grep -qs "RUN_TASK_LOG=$RUN_TASK_LOG" $(pgrep -x run-task-gpu | sed "s|.*|/proc/&/environ|") /dev/null'
}

@test "shares fill a card before they break into another, and never exceed it" {
  hold a --gpu-mem 20G
  hold b --gpu-mem 10G
  hold c --gpus 1
  hold d --gpu-mem 10G
  same "$(cat ./?.gpus | words)" "0 0 1 0"
  fails 125 "no lease" run-task --gpu-mem 1M --lease-timeout 0 true
  kill -KILL "${tasks[0]}"
  run-task --gpu-mem 20G true
  fails 125 "no lease" run-task --gpu-mem 21G --lease-timeout 0 true
  for name in b c d; do let_go $name; done
  wait "${tasks[@]:1}"
  holds log 'map(select(.status == "ok").requested.gpu_mem_bytes) | max == 21474836480'
}

@test "a share that can never fit fails at once" {
  fails 125 "the task asks for 41 GiB of 1 GPU, which is more than is available; found: 0 (40 GiB),1 (40 GiB)" run-task --gpu-mem 41G true
  CUDA_VISIBLE_DEVICES=7 fails 125 "7 (of unknown size)" run-task --gpu-mem 1G true
  printf '%s\n' '{"name":"a"}' '{"name":"b","gpu_mem":"1T"}' >tasks
  fails 1 "tasks:2: the task asks for 1.0 TiB of 1 GPU, which is more than is available" run-task --graph tasks touch ran
  [ ! -e ran ]
}

@test "an exclusive request is not starved, even by shares that draw on another pool" {
  CUDA_VISIBLE_DEVICES=0 hold a --gpu-mem 1G
  run-task -v --gpus 2 sh -c 'echo whole >>order' 2>whole.said 3>&- &
  tasks+=($!)
  eventually grep -qs waiting whole.said
  for pool in 0,1 0; do
    CUDA_VISIBLE_DEVICES=$pool run-task -v --gpu-mem 1G sh -c 'echo share >>order' 2>"$pool.said" 3>&- &
    tasks+=($!)
    eventually grep -qs waiting "$pool.said"
  done
  let_go a
  wait "${tasks[@]}"
  same "$(words <order)" "whole share share"
}

@test "a graph runs as many shares at once as fit" {
  export CUDA_VISIBLE_DEVICES=0
  run-task --vary n=1..6 -j6 --gpu-mem 13G sh -c 'touch began.{n}; until [ $(ls began.* | wc -l) -ge 3 ]; do sleep 0.01; done'
  profile summary --json log >summary
  holds summary '.[0].runs[0].most_at_once == 3'
}

@test "a nested task has only its ancestor's share, and one that takes more is told" {
  same "$(run-task --gpu-mem 2G run-task --gpu-mem 1G printenv RUN_TASK_GPU_MEM)" 1073741824
  fails 125 "more than is available" run-task --gpu-mem 2G run-task --gpu-mem 3G true
  fails 0 "it held 2.0 GiB of a GPU, more than its share of 1.0 GiB" run-task --gpu-mem 1G sh burn GPU-aaaa 2048 0
}

@test "a card that an outside process uses is the last choice" {
  echo "GPU-aaaa $$ 500 0" >use.stranger
  same "$(run-task --gpus 1 sh -c "$show")" 1
  same "$(run-task --gpu-mem 1G sh -c "$show")" 1
  same "$(run-task --gpus 2 sh -c "$show")" 0,1
}

@test "a card is one, by index, by UUID, renumbered by Slurm, or unknown to a driver that hangs" {
  CUDA_VISIBLE_DEVICES=1 hold a --gpus 1
  for name in GPU-bbbb GPU-bb; do CUDA_VISIBLE_DEVICES=$name fails 125 "no lease" run-task --gpus 1 --lease-timeout 0 true; done
  CUDA_VISIBLE_DEVICES=0,GPU-aaaa fails 125 "the task asks for 2 GPUs, which is more than is available" run-task --gpus 2 true
  echo 'GetHandle:GPU-aaaa 4' >faults
  SLURM_JOB_ID=7 CUDA_VISIBLE_DEVICES=0 fails 125 "no lease" run-task --gpus 1 --lease-timeout 0 true
  echo 'Init 999' >faults
  CUDA_VISIBLE_DEVICES=1 fails 125 "no lease" run-task --gpus 1 --lease-timeout 0 true
  CUDA_VISIBLE_DEVICES=0 hold b --gpus 1
  rm faults
  fails 125 "no lease" run-task --gpu-mem 1G --lease-timeout 0 true
  let_go a && let_go b
  wait "${tasks[@]}"
}

@test "one who knows a card excludes, and is excluded by, those who know only one of its names" {
  uuid=GPU-0123abcd-4567
  printf '%s\n' "$uuid 40960 A100" 'GPU-bbbb 40960 A100' >cards
  for names in "$uuid 0" "0 $uuid" "0 GPU-0123ABCD"; do
    read -r known unknown <<<"$names"
    rm -f faults ./?.in ./?.out
    CUDA_VISIBLE_DEVICES=$known hold a --gpus 1
    echo 'Init 999' >faults
    CUDA_VISIBLE_DEVICES=$unknown fails 125 "no lease" run-task --gpus 1 --lease-timeout 0 true
    CUDA_VISIBLE_DEVICES=1 run-task --gpus 1 --lease-timeout 0 true
    let_go a
    CUDA_VISIBLE_DEVICES=$unknown hold b --gpus 1
    rm faults
    CUDA_VISIBLE_DEVICES=$known fails 125 "no lease" run-task --gpus 1 --lease-timeout 0 true
    let_go b
  done
  wait "${tasks[@]}"
}

@test "a lost GPU puts only later indexes in doubt" {
  echo 'GPU-cccc 40960 A100' >>cards
  echo 'GetHandle:GPU-bbbb 15' >faults
  CUDA_VISIBLE_DEVICES=0 run-task --gpu-mem 1G true
  CUDA_VISIBLE_DEVICES=GPU-aaaa,GPU-cccc hold a --gpus 2
  for index in 0 1 2; do CUDA_VISIBLE_DEVICES=$index fails 125 "no lease" run-task --gpus 1 --lease-timeout 0 true; done
  let_go a
  wait "${tasks[@]}"
}

@test "with a GPU lost, the rest go by UUID" {
  echo 'GetHandle:GPU-aaaa 15' >faults
  fails 0 "NVML cannot reach GPU 0: GPU is lost" run-task --gpus 1 sh -c "$show"
  same "$output" GPU-bbbb
}

@test "indexes of several models are made to mean what the lease took" {
  echo 'GPU-cccc 8192 T4' >>cards
  CUDA_VISIBLE_DEVICES=2 fails 0 "several models" run-task --gpus 1 printenv CUDA_DEVICE_ORDER
  same "$output" PCI_BUS_ID
  same "$(run-task --gpu-mem 5G sh -c "$show")" 2
  same "$(run-task --gpu-mem 9G sh -c "$show")" 0
}

@test "MIG instances go one to a task, and have memory but no measure of use" {
  printf '%s\n' 'GPU-aaaa 40960 A100' 'MIG-xxxx 20480 A100' 'MIG-yyyy 10240 A100' 'GPU-bbbb 40960 A100' >cards
  fails 125 "a program can use only one MIG instance" run-task --gpus 2 true
  run-task --gpus 1 sh burn MIG-xxxx 1 50
  holds log '.[1] | .gpus == ["MIG-xxxx"] and .gpu_mem_bytes == 1048576 and .gpu_busy == null'
  CUDA_VISIBLE_DEVICES=MIG-GPU-aaaa/2/0 hold a --gpus 1
  CUDA_VISIBLE_DEVICES=MIG-yyyy fails 125 "no lease" run-task --gpus 1 --lease-timeout 0 true
  let_go a
  wait "${tasks[@]}"
  echo 'GPU-cccc 40960 A100' >>cards
  same "$(run-task --gpus 2 sh -c "$show")" GPU-bbbb,GPU-cccc
}

@test "under MPS, GPUs are handed out by their UUIDs" {
  mkdir mps
  same "$(CUDA_MPS_PIPE_DIRECTORY=$PWD/mps run-task --gpus 2 sh -c "$show")" 0,1
  touch mps/control
  same "$(CUDA_MPS_PIPE_DIRECTORY=$PWD/mps run-task --gpus 2 sh -c "$show")" GPU-aaaa,GPU-bbbb
}

@test "sacct's figures for GPUs are imported, and its zeros are not" {
  profile import --from sacct >log <<'END'
JobID|JobName|State|Elapsed|NTasks|AllocTRES|MaxRSS|TRESUsageInMax|TRESUsageInAve
1|train|COMPLETED|10:00||cpu=4,gres/gpu=2|||
1.batch|batch|COMPLETED|10:00|1||1G|gres/gpumem=0,gres/gpuutil=0|gres/gpumem=0,gres/gpuutil=0
1.0|python|COMPLETED|05:00|1||1G|gres/gpumem=4096M,gres/gpuutil=190|gres/gpumem=3G,gres/gpuutil=160
2|mig|COMPLETED|10:00||cpu=4,gres/gpu=1|||
2.batch|batch|COMPLETED|10:00|1||1G|gres/gpumem=0,gres/gpuutil=0|gres/gpumem=0,gres/gpuutil=0
END
  holds log 'map([.gpu_mem_bytes, .gpu_busy]) == [[2147483648, 0.4], [null, null]]'
}
