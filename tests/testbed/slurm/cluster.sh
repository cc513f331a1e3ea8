#!/bin/bash
# Private two-node Slurm in a temp dir and its own loopback-only network namespace. Needs root.
#   cluster.sh start DIR [--acct]   DIR must be new and short; --acct adds mariadb + slurmdbd
#   cluster.sh exec  DIR CMD...     run a client (sbatch, srun, a test suite) against it
#   cluster.sh kill-node DIR NODE   end one node and all that runs on it
#   cluster.sh stop  DIR            cancel jobs, then end the recorded pids
set -euo pipefail
here=$(dirname "$(readlink -f "$0")"); verb=$1; D=$(readlink -m "$2"); shift 2
export SLURM_CONF=$D/slurm.conf
ns() { nsenter -t "$(cat "$D/pids/netns")" -n "$@"; }
note() { echo "$(( (${EPOCHREALTIME/./} - t0) / 1000 )) ms  $*"; }
await() { local end=$((SECONDS + 30)); until "$@" >/dev/null 2>&1; do
  ((SECONDS < end)) || { echo "timed out: $* (see $D/log)" >&2; exit 1; }; sleep 0.03; done; }
record() { echo "$2" >"$D/pids/$1"; cut -d' ' -f22 "/proc/$2/stat" >"$D/pids/$1.born"; }
spawn() { local n=$1; shift
  nsenter -t "$(cat "$D/pids/netns")" -n setsid "$@" </dev/null >"$D/log/$n.out" 2>&1 & record "$n" $!; }
alive() { local s; s=$(cut -d' ' -f3,22 "/proc/$(cat "$D/pids/$1" 2>/dev/null || echo none)/stat" 2>/dev/null) &&
  [[ $s != Z* && ${s#* } == "$(cat "$D/pids/$1.born")" ]]; }
listening() { [[ $(ns ss -Hltn "sport = :$1") ]]; }
own_netns() { [[ $(readlink "/proc/$(cat "$D/pids/netns")/ns/net") != "$(readlink /proc/self/ns/net)" ]]; }
all_idle() { [[ $(ns sinfo -h -N -o %t | sort -u) == idle ]]; }
stop() {
  if alive slurmctld; then
    ns timeout 5 scancel --user=root || true
    for _ in {1..50}; do [[ $(ns timeout 2 squeue -h) ]] || break; sleep 0.2; done
  fi
  for n in slurmd-n1 slurmd-n2 slurmctld slurmdbd mariadb munged netns; do
    alive "$n" || continue
    kill "$(cat "$D/pids/$n")"
    for _ in {1..200}; do alive "$n" || continue 2; sleep 0.05; done
    kill -9 "$(cat "$D/pids/$n")"
  done
}
t0=${EPOCHREALTIME/./}
case $verb in
start)
  acct=; [[ ${1:-} == --acct ]] && acct='s/^#ACCT //'
  mkdir -m 755 "$D"; mkdir -m 755 "$D"/{munge,state,spool,run,log,pids,dev,nocgroup,tmp}
  trap stop EXIT
  for f in slurm gres cgroup slurmdbd; do
    sed "s|@D@|$D|g; s|@SCHED@|${SCHED:-batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1}|; $acct" \
      "${CONF_DIR:-$here}/$f.conf.in" >"$D/$f.conf"; done
  chmod 600 "$D/slurmdbd.conf"
  for i in 0 1 2 3; do mknod "$D/dev/gpu$i" c 1 3; done   # clones of /dev/null
  unshare -n setsid sleep infinity </dev/null >/dev/null 2>&1 & record netns $!
  await own_netns
  ns ip link set lo up
  ns ip addr add 127.0.0.2/8 dev lo   # getaddrinfo(AI_ADDRCONFIG) wants an IPv4 address other than 127.0.0.1
  (umask 077; head -c 128 /dev/urandom >"$D/munge/key")
  spawn munged munged -F --key-file="$D/munge/key" --socket="$D/munge/sock" \
    --pid-file="$D/munge/pid" --seed-file="$D/munge/seed" --origin=127.0.0.1
  await munge -n -S "$D/munge/sock"; note munged
  if [[ $acct ]]; then
    # A MariaDB that starts deletes the temporary tables in its tmpdir, so clusters must not share that directory.
    mariadb-install-db --no-defaults --datadir="$D/db" --tmpdir="$D/tmp" --user=root --skip-test-db \
      --auth-root-authentication-method=normal --innodb-log-file-size=8M >"$D/log/db-install.out" 2>&1
    spawn mariadb mariadbd --no-defaults --datadir="$D/db" --tmpdir="$D/tmp" --user=root --socket="$D/run/db.sock" \
      --bind-address=127.0.0.1 --port=16306 --innodb-log-file-size=8M --innodb-flush-log-at-trx-commit=0
    await mariadb-admin --no-defaults -S "$D/run/db.sock" ping; note mariadb
    spawn slurmdbd slurmdbd -D
    await listening 16819; note slurmdbd
  fi
  spawn slurmctld slurmctld -D -c
  await listening 16817; note slurmctld
  for n in n1 n2; do
    mkdir "$D/spool/$n"; spawn "slurmd-$n" slurmd -D -N "$n"; done
  await all_idle; note "nodes idle"
  trap - EXIT ;;
exec) alive netns || { echo "no cluster in $D" >&2; exit 1; }
  exec nsenter -t "$(cat "$D/pids/netns")" -n "$@" ;;
kill-node) # as a power cut would: the daemon and its steps, found by their parentage and their sockets
  mapfile -t victims < <(cat "$D/pids/slurmd-$1"; ns ss -Hxlp | grep -F "$D/spool/$1/" | grep -o 'pid=[0-9]*' | cut -d= -f2)
  for ((i = 0; i < ${#victims[@]}; i++)); do mapfile -t -O "${#victims[@]}" victims < <(ps -o pid= --ppid "${victims[i]}" | tr -d ' '); done
  kill -9 "${victims[@]}" 2>/dev/null || true ;;
stop) stop; note stopped ;;
*) echo "usage: $0 start|exec|stop DIR" >&2; exit 2 ;;
esac
