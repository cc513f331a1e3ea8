#!/usr/bin/env bats
# Tasks in containers. The tests that need a Docker daemon are in site/docker.bats.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

setup() {
  needs_peer containers
  isolate
  PATH=$PATH:$peers/containers/bin
}

# The container is an empty directory with this machine's programs.
needs_apptainer() {
  mkdir -p root/{bin,usr,lib,lib64,etc,proc,sys,dev,tmp,var/tmp}
  touch root/etc/{passwd,group}
  export APPTAINER_CONFIGDIR=$PWD/settings
  contained="apptainer exec --no-privs --cleanenv --bind /usr,/bin,/lib,/lib64 root"
  $contained true || skip "Apptainer cannot start a container here"
}

@test "a lease reaches into Apptainer under --cleanenv, and a nested one replaces it" {
  needs_apptainer
  export CUDA_VISIBLE_DEVICES=3,4
  show='echo "$CUDA_VISIBLE_DEVICES $OMP_NUM_THREADS"'
  same "$(run-task --log log --gpu-list 4 --cpus 1 --wrap "$contained" -c "$show" 2>&1)" "4 1"
  same "$(run-task --log log --gpus 2 run-task --log log --gpu-list 3 --cpus 1 --wrap "$contained" -c "$show" 2>&1)" "3 1"
  same "$(APPTAINERENV_OMP_NUM_THREADS=7 run-task --log log --gpu-list 4 --cpus 1 --wrap "$contained" -c "$show" 2>/dev/null)" "4 7"
}

@test "--observe follows Apptainer to the files that are bound into it, and to those of an image that is a directory" {
  needs_apptainer
  mkdir in root/data root/opt
  echo 1 | tee in/file root/opt/file
  resume() {
    run-task --name it --log log --resume --observe --wrap "${contained/\/usr,/in:/data,/usr,}" cat /data/file /opt/file
  }
  resume
  fails 0 "it: up to date" resume
  for edited in in/file root/opt/file; do
    echo 22 >"$edited"
    fails 0 "'$edited', which it was seen to use, has changed" resume
  done
}

@test "a task that gives no sign of using Docker keeps its PATH, and so does one where there is no Docker" {
  [[ ! -w /var/run/docker.sock ]] || skip "any task could use this machine's daemon"
  same "$(run-task --log log printenv PATH)" "$PATH"
  same "$(run-task --log log --env PATH=/absent /bin/sh -c 'command -v docker || echo $PATH')" /absent
}

@test "Docker's client fails as it would have where its daemon is not running, and is retried" {
  export DOCKER_HOST=unix://$PWD/absent.sock
  run ! run-task --log log --retries 1 docker run image
  has "$output" "$PWD/absent.sock"
  holds log 'map([.status, .error.type, .mem_bytes]) == [["failed", "exit", null], ["failed", "exit", null]]'
}

@test "no retry starts beside containers that Docker cannot account for" {
  export DOCKER_HOST=unix://$PWD/absent.sock
  export TMPDIR=$PWD
  run ! run-task --log log --retries 1 sh -c 'docker run image; kill -KILL $$'
  has "$output" "Docker has not ended the containers"
  holds log 'map([.status, .error.type]) == [["signaled", "signal"], ["skipped", "stopped"]]'
}
