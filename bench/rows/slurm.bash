# shellcheck disable=SC2016,SC2154  # race evaluates these; bench/run sets $root
# The workers' own time is in this too, since they share the machine.
mkdir scripted
ln -s "$build/testbin/instant-worker" scripted/srun
seq 200000 | sed 's/.*/{"name":"&"}/' >many.jsonl
race 3 driver='PATH=$PWD/scripted:$PATH SLURM_JOB_ID=1 SLURM_JOB_CPUS_PER_NODE="32(x100)" run-task --graph many.jsonl --slurm --workers --log many.log true'
row "tasks a second to 100 scripted workers" "$(quotient 200000 "${seconds[driver]}")" '' '>=' 20000

((EUID == 0)) || { echo "skipped: starting Slurm needs root" && return; }
cluster() { "$root/tests/testbed/slurm/cluster.sh" "$1" "$work/c" "${@:2}"; }
chmod 755 "$work"
cluster start >/dev/null
trap 'cluster stop >/dev/null; rm -rf "$work"' EXIT

seq 100 | sed 's/.*/{"name":"&"}/' >steps.jsonl
race 3 bare='cluster exec salloc -Q -N2 -n4 sh -c "seq 100 | xargs -P4 -I{} srun -Q --exact -N1 -n1 --mem=0 true"' \
  ours='cluster exec salloc -Q -N2 -n4 run-task --graph steps.jsonl --slurm --log steps.log true'
ratio "100 steps, four at a time: run-task / srun loop" ours bare '<=' 1.2

steps=${seconds[ours]}
seq 5000 | sed 's/.*/{"name":"&"}/' >short.jsonl
race here='run-task --graph short.jsonl --log here.log true' \
  workers='cluster exec salloc -Q -N2 -n4 run-task --graph short.jsonl --slurm --workers --log workers.log true'
ratio "5,000 tasks: on workers / a local run" workers here '<=' 2
row "  for each task: as a step / on a worker" "$(quotient "$(quotient "$steps" 100)" "$(quotient "${seconds[workers]}" 5000)")" x '>=' 20

# A second into the run, the tasks on n2 stop their worker, which is the parent of their supervisor.
cat >silence <<'END'
[ "$SLURMD_NODENAME" = n1 ] || { sleep 1; kill -STOP "$(cut -d ' ' -f 4 /proc/$PPID/stat)"; }
exec sleep 600
END
deadline=$((EPOCHSECONDS + 8))
cluster exec salloc -Q -N2 -n4 sh -c '"$@"; date +%s.%N >ended' sh \
  run-task --slurm --workers --log silent.log --kill-after 1h --deadline "@$deadline" --vary n=1..4 sh silence 2>/dev/null
grep -q 'was lost' silent.log
row "a silent worker: the run's end after --deadline" "$(awk -v deadline="$deadline" '{ print $1 - deadline }' ended)" s '<=' 1

drain() { cluster exec sh -c 'while [ -n "$(squeue -h)" ]; do sleep 0.1; done'; }
seq 40 | sed 's/.*/{"name":"&","kind":"k&"}/' >jobs.jsonl
race 1 bare='cluster exec sh -c "seq 40 | xargs -I{} sbatch -o /dev/null --wrap true"; drain' \
  ours='cluster exec run-task --graph jobs.jsonl --slurm --log jobs.log true; drain'
ratio "40 unlike jobs, to the end: run-task / sbatch loop" ours bare '<=' 1.2

seq 10000 | sed 's/.*/{"name":"&"}/' >like.jsonl
row "submissions for 10,000 like tasks" "$(cluster exec run-task --graph like.jsonl --slurm --slurm-arg=--hold --log like.log true | cut -d _ -f 1 | sort -u | wc -l)" "" '<=' 20
cluster stop >/dev/null
trap 'rm -rf "$work"' EXIT
