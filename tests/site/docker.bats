#!/usr/bin/env bats
# Containers of a real Docker daemon. scripts/test-site runs these.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/../support.bash"

setup_file() {
  sudo systemctl start docker 3>&-
  tar -c -C /usr bin/busybox | docker import - busybox
}

teardown_file() { sudo systemctl stop docker.socket docker containerd; }

teardown() { docker ps --all --quiet | xargs -r docker rm --force; }

# As the first process of its container, it ignores SIGTERM.
stubborn='docker run --rm --network none busybox /bin/busybox sleep 600'
running() { docker ps --quiet | wc -l; }
are_running() { [[ $(running) == "$1" ]]; }

@test "a container is ended before the retry of its task, and no other container is" {
  docker run --detach --network none busybox /bin/busybox sleep 600
  cat >step <<END
[ \$RUN_TASK_ATTEMPT = 1 ] || exec docker ps --quiet >seen
echo \$\$ >client
exec $stubborn
END
  run-task --log log --retries 1 sh step &
  eventually are_running 2
  kill -KILL "$(cat client)"
  wait $!
  same "$(wc -l <seen) $(running)" "1 1"
  holds log 'map(.status) == ["signaled", "ok"]'
}

@test "a cancelled run ends its containers, those of a run-task inside it too" {
  printf '%s\n' "{\"name\":\"a\",\"cmd\":\"$stubborn\"}" "{\"name\":\"b\",\"cmd\":\"run-task $stubborn\"}" >tasks
  run-task --graph tasks -j2 --kill-after 1s --log log &
  eventually are_running 2
  run-task --cancel --log log
  same "$(running)" 0
}

@test "a container ends with its attempt when the supervisor is killed, or when an output proves to be missing" {
  run-task --vary n=1 --log log -c "echo \$PPID >supervisor; $stubborn" &
  eventually are_running 1
  kill -KILL "$(cat supervisor)"
  ends_with 1 $!
  same "$(running)" 0
  fails 1 "did not make" run-task --log log --output absent docker run --detach --network none busybox /bin/busybox sleep 600
  same "$(running)" 0
}

@test "a resume ends the containers of a run that was killed with its supervisor" {
  echo "{\"name\":\"a\",\"cmd\":\"[ ! -e supervisor ] || exit 0; echo \$PPID >supervisor; $stubborn\"}" >tasks
  run-task --graph tasks --log log --resume 3>&- &
  eventually are_running 1
  kill -STOP $!
  kill -KILL "$(cat supervisor)" $!
  run-task --graph tasks --log log --resume
  same "$(running)" 0
}

@test "the record has no figures of the client's, and the container gets its arguments and gives its status" {
  export file=mine
  run -7 run-task --log log --wrap 'docker --log-level error container run --env file --rm --network none busybox /bin/busybox' \
    sh -c 'echo "$1 $file"; exit 7' sh "it's run  here"
  same "$output" "it's run  here mine"
  holds log '.[0] | .wall_us > 0 and (has("mem_bytes") or has("user_us") or has("read_bytes") or has("samples") | not)'
}

@test "a service that a task starts stays after its success" {
  run-task --log log docker run --detach --network none busybox /bin/busybox sleep 600
  same "$(running)" 1
}
