# For the suites of --observe. A test defines `resume`, which resumes its tasks on the log `log`.
# shellcheck disable=SC2154  # bats sets $BATS_TEST_TMPDIR

# The project is a directory of its own, so that a test has places outside it too.
enter_project() {
  isolate
  mkdir project
  cd project || return
}

attempts() { if [[ -e log ]]; then jq -s 'map(select(.start_us)) | length' log; else echo 0; fi; }

# runs COUNT: a resume succeeds, and makes that many attempts. Its messages are left in $messages.
runs() {
  local before
  before=$(attempts)
  resume >"$BATS_TEST_TMPDIR/.stdout" 2>"$BATS_TEST_TMPDIR/.messages" || { cat "$BATS_TEST_TMPDIR/.messages" >&2 && return 1; }
  messages=$(<"$BATS_TEST_TMPDIR/.messages")
  same "$(($(attempts) - before))" "$1" || { echo "$messages" >&2 && return 1; }
}

# runs_once [COUNT]: a resume makes that many attempts, or one, and a second resume makes none.
runs_once() {
  local first
  runs "${1:-1}" || return
  first=$messages
  runs 0 || return
  messages=$first
}

# observe ARGUMENT...: makes `resume` run this one command under --observe.
observe() {
  observed=("$@")
  # shellcheck disable=SC2317  # runs() calls it
  resume() { run-task --name it --log log --resume --observe "${observed[@]}"; }
}

printed() { cat "$BATS_TEST_TMPDIR/.stdout"; }
last_record() { tail -n 1 log | jq -ce "$1"; }
