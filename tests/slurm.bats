#!/usr/bin/env bats
# run-task --slurm, on a real Slurm of two nodes.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/cluster.bash
source "$BATS_TEST_DIRNAME/cluster.bash"

setup() {
  needs_cluster
  isolate
}

# Four levels, with each task waiting for two of the level before. In the site's emulator a step takes a second.
width=$(on_site && echo 8 || echo 50)
wide_graph() {
  jq -nc --argjson w "$width" 'range(4 * $w) | {name: "t\(.)", cmd: ["true"],
    deps: (if . < $w then [] else [. - $w, (. / $w | floor) * $w - 1] | unique | map("t\(.)") end)}' >tasks
}

ran_everywhere() {
  holds log "length == 4 * $width"' and all(.status == "ok" and .slurm_id and .mem_bytes) and (map(.host) | unique) == ["n1", "n2"]'
  no_edge_violated log
}

@test "a wide graph runs as steps on both nodes" {
  wide_graph
  as_steps
  ran_everywhere
}

@test "a wide graph runs as jobs on both nodes, with no driver alive" {
  wide_graph
  same "$(as_jobs | cut -f 2 | sort -u | wc -l)" $((4 * width))
  eventually queue_is_empty
  ran_everywhere
}

@test "steps run side by side, each with its own GPU, and one with no memory blocks none" {
  printf '%s\n' '{"name":"a","gpus":1}' '{"name":"b","gpus":1,"mem":"100M"}' '{"name":"c"}' '{"name":"d"}' >tasks
  as_steps sh -c 'touch here.{}; until [ "$(ls here.* | wc -l)" = 4 ]; do sleep 0.05; done'
  holds log '(map([.host, .cpus]) | unique | length) == 4 and (map(select(.gpus) | [.host, .gpus]) | unique | length) == 2'
}

@test "a step that states its memory starts beside ones that state none" {
  printf '%s\n' '{"name":"a"}' '{"name":"b"}' '{"name":"c"}' '{"name":"gate","cmd":"until [ -e [a] -a -e b -a -e c ]; do sleep 0.05; done"}' \
    '{"name":"late","deps":["gate"],"mem":"2G","cmd":"touch late"}' >tasks
  as_steps sh -c 'touch {}; until [ -e lat? ]; do sleep 0.05; done'
  holds log 'length == 5'
}

@test "each failure policy holds both ways" {
  printf '%s\n' '{"name":"bad","cmd":"[ $RUN_TASK_ATTEMPT = 9 ]","retries":1}' '{"name":"child","deps":["bad"],"cmd":"true"}' \
    '{"name":"gate","deps":["bad"],"cmd":"true","on_failure":"ignore"}' '{"name":"last","deps":["gate"],"cmd":"true"}' >tasks
  for way in as_steps "as_jobs --wait"; do
    for policy in stop skip ignore; do
      rm -f log
      read -ra words <<<"$way"
      fails 1 "bad: exited with status 1" "${words[@]}" --on-failure $policy
      rest=$([[ $policy == ignore ]] && echo ok || echo skipped)
      same "$way $policy $(outcomes)" "$way $policy bad:failed bad:failed child:$rest gate:$rest last:$rest"
    done
  done
}

@test "with no driver, stop reaches unrelated jobs and skip does not" {
  printf '%s\n' '{"name":"bad","cmd":"false"}' '{"name":"first","cmd":"until grep -q bad log; do sleep 0.05; done"}' \
    '{"name":"second","deps":["first"],"cmd":"true"}' '{"name":"child","deps":["bad"],"cmd":"true"}' >tasks
  for expected in stop:skipped skip:ok; do
    rm -f log
    as_jobs --on-failure "${expected%:*}"
    eventually queue_is_empty
    has "$(outcomes)" "second:${expected#*:}"
    has "$(outcomes)" child:skipped
  done
}

@test "names, arguments and environment arrive unchanged" {
  odd=$'it\'s "x"\n#SBATCH --mem=0\n%j $HOME \\'
  jq -nc --arg s "$odd" '{name: $s, kind: $s, env: {V: $s}, stdout: "out", cmd: ["sh", "-c", "printf %s \"$RUN_TASK_NAME$V$OUTER$0\"", $s]}' >tasks
  export OUTER=$odd
  as_steps
  same "$(cat out)" "$odd$odd$odd$odd"
  rm out
  on_cluster run-task --graph tasks --slurm --log '100% odd/' --wait
  same "$(cat out)" "$odd$odd$odd$odd"
}

@test "ranks on several nodes each have a record, and --compss names the hosts" {
  echo '{"name":"mpi","nodes":2,"ranks":4,"stdout":"out","cmd":"echo $COMPSS_NUM_NODES $COMPSS_HOSTNAMES"}' >tasks
  for way in as_steps as_jobs; do
    rm -f log out*
    $way --compss --wait
    holds log '(map(.rank) | sort) == [0, 1, 2, 3] and (map(.host) | sort) == ["n1", "n1", "n2", "n2"]'
    same "$(cat out out.3)" $'2 n1,n2\n2 n1,n2'
  done
}

@test "a cancelled step has time to save its work, and is no success" {
  cat >task <<'END'
trap 'touch warned; until [ -e g? ]; do sleep 0.1; done; touch saved; exit 0' TERM
touch ready
while :; do sleep 0.1; done
END
  for way in request driver group; do
    rm -f log ready warned go saved
    on_cluster salloc -Q -N1 -n1 setsid -w sh -c 'echo $$ >driver; exec "$@"' sh \
      run-task --slurm --log log --kill-after 1h --vary n=1 sh task &
    allocation=$!
    eventually test -e ready
    case $way in
      request) run-task --cancel --log log 3>&- & ;;
      driver) kill -TERM "$(cat driver)" ;;
      group) kill -TERM -- "-$(cat driver)" ;;
    esac
    eventually test -e warned
    touch go
    wait "$allocation" || true
    [[ $way != request ]] || wait $! # --cancel would go on to the next run on this log
    [ -e saved ]
    holds log 'map(.status) == ["cancelled"]'
  done
}

@test "a job that scancel ended gets its true reason at the next --resume" {
  printf '%s\n' '{"name":"a","cmd":"[ -e started ] || { touch started; sleep 600; }"}' '{"name":"b","deps":["a"],"cmd":"true"}' >tasks
  as_jobs >ids
  eventually test -e started
  on_cluster scancel "$(head -n 1 ids | cut -f 1)"
  eventually queue_is_empty
  as_jobs --resume --wait
  same "$(outcomes)" "a:cancelled a:ok b:ok b:skipped"
  holds log 'any(.error.message // "" | startswith("it was cancelled in Slurm"))'
}

@test "--cancel, and an interrupt under --wait, end a run and record it" {
  jq -nc 'range(8) | {name: "t\(.)", cmd: "touch started; sleep 600"}' >tasks
  as_jobs
  fails 3 "still in Slurm" as_jobs
  on_cluster run-task --cancel --log log
  holds log 'length == 8 and all(.status == "cancelled" or .status == "skipped")'
  rm -f log started
  on_cluster sh -c 'echo $$ >pid; exec run-task --graph tasks --slurm --log log --wait -j3' >ids &
  eventually test -e started
  kill "$(cat pid)"
  ends_with 143 $!
  same "$(wc -l <ids) $(wc -l <log)" "3 8"
  queue_is_empty
}

@test "a task that Slurm ends for its memory is recorded, and its retry asks for more" {
  echo '{"name":"a","mem":"20M","retries":1,"cmd":"[ $RUN_TASK_ATTEMPT = 2 ] || workload keep 400 <>never"}' >tasks
  shared_fifo never
  as_jobs --wait
  holds log 'map([.status, .requested.mem_bytes / 1048576]) == [["oom", 20], ["ok", 40]]'
}

@test "a task that reaches its time limit is recorded, and its retry asks for more" {
  echo '{"name":"a","time":"5m","retries":1,"cmd":"[ $RUN_TASK_ATTEMPT = 2 ] || { touch started; sleep 600; }"}' >tasks
  as_jobs >ids
  eventually test -e started
  on_cluster scontrol update "JobId=$(cut -f 1 ids)" EndTime=now+1
  eventually queue_is_empty
  as_jobs --resume --wait
  holds log 'map([.status, .requested.time_us / 6e7]) == [["timeout", 5], ["ok", 10]]'
}

@test "a driver that is killed while submitting resumes without duplicates" {
  seq 6 | awk '{ print "t" $1, "t" $1 + 1 }' | tsort-gb --to tasks >tasks
  mkdir bin
  # It dies at the third submission: once just after Slurm has taken it, and once just before.
  cat >bin/sbatch <<END
#!/bin/sh
echo >>calls
[ "\$(wc -l <calls)" != 5 ] || { kill -KILL \$PPID; exit 1; }
$(type -P sbatch) "\$@"
[ "\$(wc -l <calls)" != 3 ] || kill -KILL \$PPID
END
  chmod +x bin/sbatch
  for _ in 1 2; do PATH=$PWD/bin:$PATH fails 137 "" as_jobs --resume sh -c 'echo {} >>ran'; done
  as_jobs --resume --wait sh -c 'echo {} >>ran'
  same "$(words <ran)" "t1 t2 t3 t4 t5 t6 t7"
}

@test "a refusal shows Slurm's message; a passing one, and a submit limit, are outlasted" {
  printf '{"name":"%s"}\n' a b c d >tasks
  fails 3 "Invalid partition name" as_jobs --slurm-arg=--partition=absent true
  mkdir bin
  cat >bin/sbatch <<END
#!/bin/sh
[ -e tried ] || { touch tried; echo "sbatch: error: Socket timed out on send/recv operation" >&2; exit 1; }
case "\$*" in *--array=0-[2-9]*) echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2; exit 1 ;; esac
exec $(type -P sbatch) "\$@"
END
  chmod +x bin/sbatch
  PATH=$PWD/bin:$PATH fails 0 "trying again" as_jobs --wait true
  same "$(outcomes)" "a:ok b:ok c:ok d:ok"
}

@test "--dry-run prints the scripts, and 10,000 like tasks make ten arrays" {
  seq 10000 | sed 's/.*/{"name":"&","mem":"1G","time":"90s"}/' >tasks
  as_jobs --dry-run true >plan
  same "$(grep -c '^job.*--array=0-.* --mem=1224M --time=0-00:01:30' plan) $(grep -c '^#!/bin/sh' plan) $(echo *)" "10 10 plan tasks"
}

@test "the whole loop: sacct is imported, predicted from and submitted again" {
  echo '{"name":"a","kind":"loop","numerics":{"size":5},"cmd":"sleep 2.5 | workload keep 100"}' >tasks
  as_jobs --wait
  imported() { on_cluster sacct -P --name loop -o JobID,JobName,State,Elapsed,MaxRSS,Comment | profile import --from sacct >history && grep -q mem_bytes history; }
  eventually imported
  holds history '.[0] | .numerics == {size: 5} and .mem_bytes > 1e8'
  id=$(on_cluster "$root/examples/sacct-to-sbatch" loop 5 --parsable --hold --wrap true)
  has "$(on_cluster squeue -h -j "$id" -o '%m %l')" "M 1:00"
  jq -c '.cmd = "true"' tasks >quick
  mkdir logs && cp history logs/sacct.jsonl
  on_cluster "$root/examples/slurm-jobs" quick --wait
  holds <(cat logs/*-*.jsonl) '.[0].requested.mem_bytes | . > 2e8 and . < 3e8'
  on_cluster sbatch --wait "$root/examples/slurm-steps.sbatch" quick
  holds run.jsonl '.[0].slurm_id | contains(".")'
}

@test "the allocation's counts and bindings do not reach the steps" {
  printf '%s\n' '{"name":"gpu","gpus":1}' '{"name":"cpu"}' >tasks
  on_cluster sbatch --wait -N1 --gpus=1 --ntasks-per-gpu=2 --wrap 'run-task --graph tasks --slurm --log log sh -c "echo {} >>ran"'
  same "$(sort ran | words), $(outcomes)" "cpu gpu, cpu:ok gpu:ok"
}

@test "ranks and steps that each have a GPU hold their leases at once" {
  echo 'touch "here.$$"; until [ "$(ls here.* | wc -l)" = 2 ]; do sleep 0.05; done' >meet
  lease=(run-task --gpus 1 --lease-timeout 20s --timeout 30s --log log sh meet)
  on_cluster srun -Q -N1 -n2 --gpus-per-task=1 "${lease[@]}"
  rm here.*
  on_cluster salloc -Q -N1 -n2 --gres=gpu:2 sh -c 'for _ in 1 2; do srun -Q --exact -n1 --mem=100 --gres=gpu:1 "$@" & done; wait' sh "${lease[@]}"
  holds log 'length == 4 and all(.status == "ok") and (.[2:] | map(.gpus) | sort) == [["0"], ["1"]]'
}

@test "inside a step that holds the allocation, it runs the tasks there or refuses, and says why" {
  printf '%s\n' '{"name":"a","gpus":1}' '{"name":"b","gpus":1}' >tasks
  fails 0 "holds the allocation's CPUs" on_cluster srun -Q -c2 --gres=gpu:2 run-task --graph tasks --slurm --log log true
  same "$(outcomes)" "a:ok b:ok"
  fails 0 "" on_cluster srun -Q -c2 --gres=gpu:2 run-task --graph tasks --slurm --slurm-arg=--overlap --log overlapped true
  same "$(cat "$BATS_TEST_TMPDIR/.stderr")" ""
  # The second rank holds its node until the first rank has its answer.
  fails 2 "use salloc or sbatch" on_cluster srun -Q -N2 -c2 sh -c 'if [ $SLURM_PROCID = 1 ]; then until [ -e answere? ]; do sleep 0.05; done
    else trap "touch answered" EXIT; run-task --graph tasks --slurm --log log true; fi'
}

@test "--mpi reaches srun in a job, with one rank or several" {
  printf '%s\n' '{"name":"two","ranks":2,"slurm_args":["--mpi=pmi2"]}' '{"name":"one","slurm_args":["--mpi","pmi2"]}' >tasks
  as_jobs --wait sh -c '[ "$PMI_FD" ]'
  same "$(outcomes)" "one:ok two:ok two:ok"
}

@test "a job that Slurm requeues runs again, and ends with one record" {
  echo '{"name":"a","cmd":"[ -e started ] || { touch started; sleep 600; }"}' >tasks
  as_jobs --wait --slurm-arg=--requeue &
  eventually test -e started
  id=$(on_cluster squeue -h -o %i)
  on_cluster scontrol requeue "$id"
  is_pending() { [[ $(on_cluster squeue -h -j "$id" -o %T) == PENDING ]]; }
  eventually is_pending
  # Slurm would wait two minutes. A node refuses a job in the very second in which it ended it.
  as_administrator scontrol update "JobId=$id" StartTime=now+4
  wait $!
  holds log 'map([.attempt, .status, .warnings]) == [[1, "ok", ["Slurm requeued its job 1 time"]]]'
}

# Last, since the node stays down.
@test "a task whose node dies is recorded so, and retried on another" {
  echo '{"name":"a","retries":1,"cmd":"[ $RUN_TASK_ATTEMPT = 2 ] || { echo $SLURMD_NODENAME >node; sleep 600; }"}' >tasks
  as_jobs --wait &
  eventually test -s node
  kill_node "$(cat node)"
  wait $!
  holds log "map([.status, .error.type]) == [[\"failed\", \"node\"], [\"ok\", null]] and .[1].host != \"$(cat node)\""
}
