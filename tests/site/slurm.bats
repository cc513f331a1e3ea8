#!/usr/bin/env bats
# What takes a current Slurm with accounting limits, preemption and a second cluster. scripts/test-site runs these.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/cluster.bash
source "$BATS_TEST_DIRNAME/../cluster.bash"

both_ways=(as_steps "as_jobs --wait")

@test "this is Slurm 24.11 on NFS, with the cgroups that were asked for and make 4.4, as an ordinary user" {
  [[ -e /sys/fs/cgroup/memory ]] && cgroup=v1 || cgroup=v2
  same "$(sbatch --version | grep -o '24\.11') $(stat -f -c %T .) $cgroup $(make --version | grep -o '4\.4')" "24.11 nfs $TASKUTILS_SITE 4.4"
  ((EUID != 0))
}

@test "the README's pipeline runs and resumes, as steps and as jobs" {
  sed -n '/^\$ cat >pipeline/,/^> END/ s/^> //p' "$root/README.md" | sed '/^END/d; s/ | run-task --graph.*/ >tasks/' >pipeline
  for way in "${both_ways[@]}"; do
    rm -f log ./*.txt ./*.count
    read -ra words <<<"$way"
    for sample in a b; do
      seq 10 >$sample.txt
      sh pipeline
      "${words[@]}" --resume
    done
    holds log 'map([.name, .status]) == [["a.txt", "ok"], ["gather", "ok"], ["b.txt", "ok"], ["gather", "ok"]]'
    same "$(cat b.count)" 10
  done
}

@test "a sweep gives each task a GPU of its own, as steps and as jobs" {
  printf '{"name":"rate-%s","gpus":1}\n' 1 2 3 4 >tasks
  for way in "${both_ways[@]}"; do
    rm -f log here.*
    read -ra words <<<"$way"
    "${words[@]}" sh -c 'touch here.{}; until [ "$(ls here.* | wc -l)" = 4 ]; do sleep 0.1; done'
    holds log 'map("\(.host):\(.gpus[])") | sort == ["n1:0", "n1:1", "n2:0", "n2:1"]'
  done
}

@test "a real limit on submissions is said, and waited out" {
  printf '{"name":"%s"}\n' {1..5} >tasks
  sudo sacctmgr -Qi modify qos normal set MaxSubmitJobsPerUser=2
  is_limited() { ! sbatch --test-only --array=0-2 --wrap true; }
  eventually is_limited
  run as_jobs --wait true
  sudo sacctmgr -Qi modify qos normal set MaxSubmitJobsPerUser=-1
  same "$status $(grep -c 'waiting for room.*QOSMaxSubmitJobPerUserLimit' <<<"$output")" "0 1"
  holds log 'length == 5 and all(.status == "ok")'
}

@test "jobs on another cluster are followed, taken up and cancelled there" {
  sudo systemctl start other-cluster
  is_up() { [[ $(sinfo -M other -h -o %t) == idle ]]; }
  eventually is_up
  printf '%s\n' '{"name":"a","cmd":"true"}' '{"name":"b","deps":["a"],"cmd":"touch started; sleep 600"}' >tasks
  export SBATCH_CLUSTERS=other
  as_jobs
  eventually test -e started
  same "$(as_jobs --resume)" ""
  run-task --cancel --log log
  same "$(squeue -M other -h)" ""
  sudo systemctl stop other-cluster
  holds log 'map([.name, .status]) == [["a", "ok"], ["b", "cancelled"]]'
}

@test "in a federation, a job that the sibling runs is followed there" {
  sudo systemctl start other-cluster
  sudo sacctmgr -Qi add federation both clusters=site,other
  is_federated() { scontrol show federation | grep -q 'Sibling:.*other.*PersistConnSend/Recv:Yes/Yes'; }
  eventually is_federated
  sudo scontrol update PartitionName=main State=DOWN
  echo '{"name":"a","cmd":"echo >>runs; sleep 600"}' >tasks
  as_jobs
  eventually test -s runs
  is_revoked() { [[ $(squeue --local --all -h --states=all --name=sleep -o %T) == *REVOKED* ]]; }
  eventually is_revoked
  same "$(as_jobs --resume)" ""
  same "$(states) $(wc -c <log)" "a:running 0"
  run-task --cancel --log log
  sudo scontrol update PartitionName=main State=UP
  sudo sacctmgr -Qi delete federation both
  sudo systemctl stop other-cluster
  same "$(wc -l <runs)" 1
  holds log 'map([.status, .host]) == [["cancelled", "m1"]]'
}

@test "a preempted job has one record that says so, and is retried" {
  sudo sh -c 'printf "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\nPartitionName=urgent Nodes=ALL PriorityTier=9\n" >>/etc/slurm/slurm.conf'
  sudo systemctl restart slurmctld slurmd@n1 slurmd@n2
  eventually sbatch --test-only --partition=urgent --wrap true
  echo '{"name":"a","cpus":2,"retries":1,"cmd":"[ -e node ] || { echo $SLURMD_NODENAME >node; sleep 600; }"}' >tasks
  as_jobs --wait &
  eventually test -s node
  sbatch --partition=urgent --nodelist="$(cat node)" -c2 --wrap true
  wait $!
  holds log 'map([.attempt, .status, .error.type]) == [[1, "failed", "preempted"], [2, "ok", null]]'
}
