#!/usr/bin/env bats
# --workers, on a real Slurm of two nodes.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

setup() {
  needs_cluster
  isolate
  # Each task holds its own lock while it lives, notes its worker's pid, and goes on until it is told not to.
  cat >hold <<'END'
exec 9>"lock.$1"
flock -n 9 || touch twice-at-once
read -r _ _ _ worker _ </proc/$PPID/stat
echo "$worker $$" >"on.$SLURMD_NODENAME.$1"
until [ -e enoug? ]; do sleep 0.1; done
END
}

all_four_run() { [[ $(cat on.* 2>/dev/null | wc -l) == 4 ]]; }
has_records() { [[ $(wc -l <log) -ge $1 ]]; }

@test "a graph runs in order, on both nodes, in one step for each" {
  seq 60 | awk '{ print $1, $1 + 8 }' | tsort-gb --to tasks >tasks
  same "$(as_workers echo {} | sort -n | words)" "$(seq 68 | words)"
  no_edge_violated log
  holds log '(map(.host) | unique) == ["n1", "n2"] and (map(.slurm_id) | unique | length) == 2 and all(.mem_bytes and .rank == null)'
  job=$(jq -rs '.[0].slurm_id | split(".")[0]' log)
  has_two_steps() { [[ $(on_cluster sacct -nP -j "$job" -o JobID | grep -c '\.[0-9]') == 2 ]]; }
  eventually has_two_steps
}

@test "a list's output is whole, tagged and in order, even if it is binary" {
  same "$(seq 20000 20007 | on_workers --each - --keep-order --shell sh 'seq {} | gzip' | zcat | cksum)" \
    "$(seq 20000 20007 | xargs -n1 seq | cksum)"
  same "$(on_workers --vary n=1 --shell sh 'seq 10000 | head -c 40002' | wc -c)" 40002
  same "$(on_workers --vary n=1..4 --tag seq 50000 | grep -cE $'^n=[1-4]\t[0-9]+$')" 200000
}

@test "GPUs are leased on each node, and tasks with ranks become steps" {
  cat >task <<'END'
exec 9>"gpu.$SLURMD_NODENAME.$CUDA_VISIBLE_DEVICES"
flock -n 9 || touch double-booked
until [ "$(ls gpu.* | wc -l)" = 4 ]; do sleep 0.1; done
sleep 0.1
END
  seq 12 | jq -c '{name: tostring, gpus: 1, cmd: "sh task"}' >tasks
  as_workers
  holds log 'map([.host, .gpus[0]]) | unique | length == 4'
  rm log
  echo '{"name":"mpi","ranks":2,"nodes":2,"cmd":"true"}' >>tasks
  echo '{"name":"own","gpus":1,"slurm_args":["--comment=x"],"cmd":"sh task"}' >>tasks
  as_workers
  [ ! -e double-booked ]
  holds log '(map(select(.name == "mpi").rank) | sort) == [0, 1] and (map(.slurm_id) | unique | length) == 4'
}

@test "nodes may differ, and what fits none is refused before anything starts" {
  printf '%s\n' '{"name":"small"}' '{"name":"wide","cpus":2}' >tasks
  uneven() { on_cluster salloc -Q -N2 -n3 --mem=1000 run-task --graph tasks --slurm --workers --log log "$@"; }
  (($(nproc) >= 2)) || skip "needs two CPUs"
  uneven true
  holds log 'map(select(.name == "wide"))[0] | .host == "n1" and (.cpus | length) == 2'
  echo '{"name":"huge","mem":"1500M"}' >>tasks
  fails 1 "'huge' asks for more" uneven touch ran
  [ ! -e ran ]
  fails 2 "needs an allocation" on_cluster run-task --graph tasks --slurm --workers --log log true
}

# loses_a_node COMMAND...: the command ends n2's worker.
loses_a_node() {
  on_workers --vary n=1..6 sh hold '{n}' &
  eventually all_four_run
  "$@"
  eventually has_records 2
  touch enough
  wait $!
  [ ! -e twice-at-once ]
  holds log 'map(select(.status != "ok") | [.host, .error.type]) == [["n2", "node"], ["n2", "node"]]'
  holds log 'map(select(.status == "ok")) | length == 6 and (map(.name) | unique | length) == 6 and all(.host == "n1")'
}

signal_the_worker() { kill "-$1" "$(cat on.n2.* | awk '{ print $1; exit }')"; }

@test "a worker that is killed costs only its running tasks, which run elsewhere" { loses_a_node signal_the_worker KILL; }

@test "so does one that is terminated" { loses_a_node signal_the_worker TERM; }

@test "a task that signals its process group ends neither its worker nor another task" {
  cat >task <<'END'
[ "$1" = 1 ] || exec sh hold "$1"
until [ "$(cat on.* 2>/dev/null | wc -l)" = 3 ]; do sleep 0.1; done
kill 0
END
  on_workers --vary n=1..4 sh task '{n}' &
  eventually test -s log
  touch enough
  ends_with 1 $!
  holds log 'map([.status, .attempt]) == [["signaled", 1], ["ok", 1], ["ok", 1], ["ok", 1]]'
}

@test "a task that kills its workers has only one free retry" {
  fails 1 "was lost" on_workers --vary n=1 sh -c 'read -r _ _ _ worker _ </proc/$PPID/stat; kill -KILL $worker; exec sleep 100'
  holds log 'map([.host, .error.type]) == [["n1", "node"], ["n2", "node"]]'
}

# drive ARGUMENT...: a run that notes its driver's pid.
drive() { on_cluster salloc -Q -N2 -n4 sh -c 'echo $$ >driver; exec "$@"' sh run-task --slurm --workers --log log "$@"; }

# stops_a_worker ARGUMENT...: starts a run of four tasks, and silences n2's worker.
stops_a_worker() {
  drive "$@" --vary n=1..4 sh hold '{n}' &
  eventually all_four_run
  signal_the_worker STOP
}

all_four_were_cancelled() {
  eventually is_gone "$(cat driver)"
  holds log 'length == 4 and all(.status == "cancelled") and map(select(.error.message | test("was lost")).host) == ["n2", "n2"]'
}

@test "a silent worker does not hold up a cancelled run" {
  stops_a_worker --kill-after 100ms
  kill "$(cat driver)"
  all_four_were_cancelled
}

@test "nor one that is signalled twice" {
  stops_a_worker --kill-after 1h
  kill "$(cat driver)"
  eventually has_records 2
  kill -HUP "$(cat driver)"
  all_four_were_cancelled
}

@test "nor the deadline" {
  stops_a_worker --kill-after 1h --deadline "@$(($(date +%s) + 12))"
  eventually is_gone "$(cat driver)"
  holds log 'length == 4 and all(.status == "cancelled")'
}

@test "the deadline ends the wait for workers to start, and for a reader" {
  mkdir pending
  printf '#!/bin/sh\nexec sleep 1000\n' >pending/srun
  chmod +x pending/srun
  fails 1 "no task could end" on_cluster salloc -Q -N2 -n4 sh -c 'PATH=$PWD/pending:$PATH
    exec timeout 60 run-task --slurm --workers --log log --deadline 1s --vary n=1..2 true'
  holds log 'map([.status, .error.type]) == [["skipped", "deadline"], ["skipped", "deadline"]]'
  mkfifo unread
  exec 7<>unread
  drive --deadline 4s --vary n=1..2 yes '{n}' >unread &
  eventually test -s driver
  eventually is_gone "$(cat driver)"
  ends_with 1 $!
}

@test "a task that has waited for a node does not start if it would now pass the deadline" {
  (($(nproc) >= 2)) || skip "needs two CPUs"
  deadline=$(($(date +%s) + 12))
  cat >tasks <<END
{"name":"first","cmd":"true"}
{"name":"wide","deps":["first"],"cpus":2,"time":"5s","cmd":"touch ran"}
{"name":"a"}
{"name":"b"}
END
  fails 124 "--resume goes on" as_workers --deadline "@$deadline" sh -c "until [ \$(date +%s) -ge $((deadline - 4)) ]; do sleep 0.1; done"
  [ ! -e ran ]
  holds log 'map(select(.status != "ok") | [.name, .status, .error.type]) == [["wide", "skipped", "deadline"]]'
}

@test "a signal that Slurm sends to a worker's step reaches its task once" {
  cat >task <<'END'
trap 'echo USR1 >>got' USR1
trap 'echo USR2 >>got; exit' USR2
echo "$SLURM_JOB_ID" >job
while :; do :; done
END
  drive --vary n=1 sh task &
  eventually test -s job
  on_cluster scancel --signal=USR1 "$(cat job)"
  eventually test -s got
  kill -USR2 "$(cat driver)" # it follows whatever the worker passes on
  wait $!
  same "$(words <got)" "USR1 USR2"
}

@test "signals reach the tasks as they were sent, once each, beside a step or not" {
  cat >task <<'END'
trap 'echo USR1 >>"got.$1"' USR1
trap 'echo TERM >>"got.$1"; exit' TERM
trap 'echo HUP >>"got.$1"; exit' HUP
touch "ready.$1"
while :; do sleep 0.1; done
END
  are_there() { [[ -e $1.a && -e $1.b && -e $1.c ]]; }
  for arguments in '[]' '["--comment=x"]'; do
    rm -f ready.* got.* log
    printf '%s\n' '{"name":"a"}' '{"name":"b"}' "{\"name\":\"c\",\"slurm_args\":$arguments}" >tasks
    drive --graph tasks sh task '{}' &
    eventually are_there ready
    kill -USR1 "$(cat driver)"
    eventually are_there got
    kill -HUP "$(cat driver)"
    wait $! || true
    same "$(cat got.a got.b got.c | words)" "USR1 HUP USR1 HUP USR1 HUP"
    holds log 'map(.status) == ["cancelled", "cancelled", "cancelled"]'
  done
}

@test "timeout(1), which signals the driver and then its group, counts as one signal" {
  cat >task <<'END'
trap 'echo TERM >>got' TERM
touch ready
until [ -e enoug? ]; do sleep 0.1; done
END
  on_cluster salloc -Q -N2 -n4 sh -c 'echo $$ >timer; exec timeout 1h "$@"' sh \
    run-task --slurm --workers --log log --kill-after 1h --vary n=1 sh task &
  eventually test -e ready
  kill -ALRM "$(cat timer)"
  eventually test -s got
  touch enough
  ends_with 124 $!
  same "$(cat got)" TERM
  holds log 'map([.status, .exit]) == [["cancelled", 0]]'
}

@test "--keep-order keeps only the last attempt's output, be the others failed or lost" {
  same "$(on_workers --keep-order --retries 1 --vary n=1 sh -c 'mkdir tried 2>/dev/null && echo first && exit 1; echo second')" second
  # A stopped driver gives no credit, so the worker can send only the beginning.
  cat >task <<'END'
[ -e worker ] || { kill -STOP "$(cat driver)"; cut -d ' ' -f 4 /proc/$PPID/stat >worker; }
seq 200000
END
  drive --keep-order --vary n=1 sh task >out &
  eventually test -s worker
  has_sent_some() { (($(awk '/^wchar/ { print $2 }' "/proc/$(cat worker)/io") > 50000)); }
  eventually has_sent_some
  kill -KILL "$(cat worker)"
  kill -CONT "$(cat driver)"
  wait $!
  same "$(cksum <out)" "$(seq 200000 | cksum)"
}

@test "shares of GPUs wait for a slow GPU driver" {
  needs_peer nvml
  needs_no_gpu
  printf '%s\n' 'GPU-aaaa 40960 A100' 'GPU-bbbb 40960 A100' >cards
  shared_fifo faults
  # The stand-in is stuck in reading this for longer than a task with a whole GPU would wait.
  { sleep 4 && rm faults; } >faults 3>&- &
  on_cluster salloc -Q -N2 -n4 --gres=gpu:2 env FAKE_GPUS="$PWD" LD_LIBRARY_PATH="$build/testbin/nvml-new" \
    run-task --slurm --workers --log log --gpu-mem 1G --vary n=1..2 true
  holds log 'map(.status) == ["ok", "ok"]'
}

@test "when the driver dies, the workers end their tasks, and a resume does not overlap them" {
  echo 'echo $$ >driver; exec run-task --slurm --workers --log log --resume --vary n=1..4 sh hold {n}' >go
  cat >job <<'END'
sh go
mkdir first && mv on.* first && touch enough
sh go
END
  on_cluster salloc -Q -N2 -n4 sh job &
  eventually all_four_run
  kill -KILL "$(cat driver)"
  wait $!
  [ ! -e twice-at-once ]
  holds log 'map(.status) == ["ok", "ok", "ok", "ok"]'
}

@test "a flood of output that no one reads stalls no record, and fills no memory" {
  needs_plain_build
  { echo '{"name":"flood","cmd":"yes","time":"1h"}' && seq 50 | jq -c '{name: tostring, cmd: "true", time: "1s"}'; } >tasks
  mkfifo unread
  exec 7<>unread
  on_cluster salloc -Q -N2 -n4 sh -c 'echo $$ >driver; exec run-task --graph tasks --slurm --workers --log log >unread' &
  eventually test -e log
  eventually has_records 50
  (($(awk '/^VmHWM/ { print $2 }' "/proc/$(cat driver)/status") < 50000))
  kill "$(cat driver)"
  wait $! || true
  holds log '.[-1] | .name == "flood" and .status == "cancelled"'
}

@test "thousands of steps bring a mention of --workers" {
  seq 1000 | jq -c '{name: tostring, time: "1h"}' >tasks
  fails 1 "--workers makes one for each node" as_steps --deadline 1m true
}

@test "the example submits itself until the graph is done" {
  printf '%s\n' '{"name":"a","time":"1s","cmd":"true"}' '{"name":"b","deps":["a"],"time":"10m","cmd":"true"}' >tasks
  # Only the first job is too short for b.
  on_cluster sbatch --time=5 "$root/examples/until-done.sbatch" tasks
  eventually test -s run.jsonl
  eventually queue_is_empty
  holds run.jsonl 'map([.name, .status]) == [["a", "ok"], ["b", "skipped"], ["b", "ok"]] and .[0].slurm_id != .[2].slurm_id'
}

@test "--deadline slurm asks for the job's limit, whatever the user's settings for squeue" {
  echo '{"name":"long","time":"10m"}' >tasks
  in_five_minutes() { on_cluster salloc -Q --time=5 env -u SLURM_JOB_END_TIME SQUEUE_PARTITION=other "$@"; }
  fails 1 "deadline" in_five_minutes run-task --graph tasks --deadline slurm --log log true
  holds log 'map(.status) == ["skipped"]'
}

# It comes last, since only the site's node can be brought back.
@test "a node that dies costs only its running tasks" {
  loses_a_node kill_node n2
  ! on_site || sudo systemctl restart slurmd@n2
}
