# For the suites that need a real Slurm of two nodes. Under scripts/test-site it is the site's own. Otherwise it is
# this machine's, in a network namespace of its own, for one file. The files share no cluster, so they can run side by
# side, cancel every job and kill nodes.
# shellcheck source=tests/support.bash
source "${BASH_SOURCE[0]%/*}/support.bash"

on_site() { [[ -n ${TASKUTILS_SITE:-} ]]; }
cluster() { "$root/tests/testbed/slurm/cluster.sh" "$1" "$CLUSTER/c" "${@:2}" 3>&-; }
on_cluster() { if on_site; then "$@" 3>&-; else cluster exec "$@"; fi; }
as_jobs() { on_cluster run-task --graph tasks --slurm --log log "$@"; }
as_steps() { on_cluster salloc -Q -N2 -n4 --gres=gpu:2 --mem=3000 run-task --graph tasks --slurm --log log "$@"; }
on_workers() { on_cluster salloc -Q -N2 -n4 --gres=gpu:2 --mem=3000 --no-kill run-task --slurm --workers --log log "$@"; }
as_workers() { on_workers --graph tasks "$@"; }
as_administrator() { if on_site; then sudo "$@"; else on_cluster "$@"; fi; }
queue_is_empty() { [[ -z $(on_cluster squeue -h) ]]; }

kill_node() {
  local units=("slurmd@$1")
  [[ ${TASKUTILS_SITE:-} != v2 ]] || units+=("$1_slurmstepd.scope") # Under cgroup v1 the steps stay in slurmd's unit.
  if on_site; then sudo systemctl kill --signal=KILL "${units[@]}"; else cluster kill-node "$1"; fi
}

setup_file() {
  if on_site || ((EUID != 0)) || ! unshare -n true || ! command -v slurmctld >/dev/null; then return 0; fi
  CLUSTER=$(mktemp -d /tmp/slurm.XXXXXX)
  export CLUSTER
  chmod 755 "$CLUSTER"
  cluster start --acct
}

teardown_file() { [[ -z ${CLUSTER:-} ]] || { cluster stop && rm -rf "$CLUSTER"; }; }

has_cluster() { on_site || [[ -n ${CLUSTER:-} ]]; }
needs_cluster() { has_cluster || skip "starting Slurm needs root and Debian's Slurm packages"; }

teardown() { ! has_cluster || on_cluster scancel --user="$(id -un)"; }
