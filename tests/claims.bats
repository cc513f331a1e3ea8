#!/usr/bin/env bats
# Runs exclude each other where the file system's locks do not. site/nfs.bats has the same on real NFS, between nodes.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

setup() {
  needs_plain_build
  isolate
  echo '{"name":"a","cmd":"echo >>runs; until [ -e g? ]; do sleep 0.02; done"}' >tasks
}

without_locks() { LD_PRELOAD=$build/testbin/libno-locks.so exec run-task --graph tasks --log log "$@" 3>&-; }
is_refused() { fails 3 "another run-task is running a graph" in_subshell without_locks "$@"; }
in_subshell() ("$@")

@test "a resume is refused beside any other run, and a plain run beside a resume" {
  for manner in refused granted; do
    export NO_LOCKS=$manner
    for first in --resume -j1; do
      rm -f runs log go
      without_locks $first &
      eventually test -e runs
      is_refused --resume
      [[ $first != --resume ]] || is_refused
      touch go
      wait $!
      same "$(wc -l <runs) $(entries)" "1 .stderr go log runs tasks"
    done
  done
}

@test "the claim of a run that was killed on this machine holds nothing up" {
  without_locks --resume &
  eventually test -e runs
  kill -KILL $!
  touch go
  in_subshell without_locks --resume
  holds log 'last.status == "ok"'
  [ ! -e .log.live ]
}

@test "a claim from another machine counts, unless its lock would have been seen here" {
  touch go
  mkdir .log.live
  ln -s another-boot,12,34,elsewhere,56,1,,,,0,x .log.live/run.claim
  fails 3 "(process 12 on elsewhere); this file system's locks cannot tell whether that has ended. If it has, remove" \
    run-task --graph tasks --log log --resume
  ln -sfn another-boot,12,34,elsewhere,56,2,,,,0,x .log.live/run.claim
  run-task --graph tasks --log log --resume
  same "$(wc -l <runs)" 1
}

@test "a task may follow every link in a project that holds the log" {
  run-task --vary n=1 --log log --resume -c '[ -z "$(find -L . -type l)" ] && ls .log.live/*.claim'
}
