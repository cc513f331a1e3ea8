#!/usr/bin/env bats
# --result, the results that --status shows, and Ctrl-Z in a trial with a time limit.
# shellcheck disable=SC2016  # the dollars are the inner shells'
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

teardown() { close_terminal; }

loss='loss=loss=(\S+)'
losses_are() { holds log "map(.results.loss) | sort == $1"; }

@test "one command's result is the last match, and its output goes on byte for byte" {
  printf 'loss=3\n\0\377loss=2\rloss=1e-3\rbye' >said
  run-task --log log --result "$loss" --result 'word=(b.e)' -c 'cat said; echo oops >&2' >out 2>err
  cmp said out
  same "$(cat err)" oops
  holds log '.[0] | .results == {loss: 0.001, word: "bye"} and .result_patterns.word == "(b.e)"'
}

@test "lists, graphs, printed tasks, maps and recipes all find results" {
  run-task --log log --result "$loss" --vary x=1,2 --keep-order echo 'loss={x}' >out
  same "$(words <out)" "loss=1 loss=2"
  echo '{"name":"a","cmd":"echo loss=3"}' | run-task --graph - --log log --result "$loss" --tag
  run-task --print-tasks --result "$loss" --name b echo loss=4 | tsort-gb --to tasks | run-task --graph - --log log
  echo loss=5 | pack --lines | run-task --map --log log --result "$loss" cat | unpack --lines >out
  same "$(cat out)" loss=5
  printf 'all:\n\t@true\n\t@echo loss=6\n' >Makefile
  run-task --make --log made --result "$loss" make >out 2>err
  same "$(cat out err)" loss=6
  losses_are '[1, 2, 3, 4, 5]'
  holds <(profile table --json made) 'map([.name, .loss]) == [["all", 6]]'
}

@test "results are found through redirections, which keep the order of two streams in one file" {
  script='for i in 1 2 3 4 5; do echo out $i; echo err $i >&2; done; echo loss=nan >&2'
  sh -c "$script" >expected 2>&1
  run-task --log log --result "$loss" --stdout both --stderr both -c "$script"
  cmp both expected
  run-task --log log --result "$loss" -c "$script" >inherited 2>&1
  cmp inherited expected
  run-task --log log --result "$loss" --vary x=1 --stdout 'out/{x}' --stderr 'err/{x}' -c 'echo loss=-inf'
  same "$(cat out/1 err/1)" loss=-inf
  run-task --log log --result "$loss" --stdout /dev/null echo loss=7
  losses_are '[7, "-Infinity", "NaN", "NaN"]'
}

@test "the last match may be in either stream" {
  # The supervisor is stopped meanwhile, so that it finds output in both streams at once.
  for order in '>&2; echo loss=2' '; echo loss=2 >&2'; do
    run-task --log log --result "$loss" -c "kill -STOP \$PPID; echo loss=1 $order; kill -CONT \$PPID" >out 2>err
  done
  losses_are '[2, 2]'
}

@test "a task's own report replaces a match, and a failure keeps what it had reached" {
  run-task --log log --result "$loss" -c 'echo "{\"results\":{\"loss\":1}}" >>"$RUN_TASK_EVENTS"; echo loss=9'
  fails 3 "" run-task --log log --result "$loss" -c 'echo loss=2; exit 3'
  losses_are '[1, 2]'
}

@test "a pattern that cannot serve is refused before anything runs" {
  fails 125 "'loss=(' is no regular expression" run-task --result 'loss=loss=(' touch ran
  fails 2 "has no group; put the part to take in brackets" run-task --vary x=1 --result 'loss=loss=\S+' touch ran
  fails 125 "is not KEY=VALUE" run-task --result '(x)' touch ran
  fails 125 "'a' has a pattern already" run-task --result 'a=(x)' --result 'a=(y)' touch ran
  printf '%s\n' '{"name":"a","cmd":"touch ran"}' '{"name":"b","cmd":"true","result_patterns":{"x":"x"}}' >tasks
  fails 1 "tasks:2: 'x' has no group" run-task --graph tasks
  [ ! -e ran ]
}

@test "a pattern that no task matched is said once" {
  run-task --vary x=1..5 --result 'lost=lost=(\S+)' --result 'some=(3)' --log log echo '{x}' >out 2>err
  same "$(cat err)" "run-task: warning: --result lost: the pattern 'lost=(\S+)' matched no line of output or of errors"
  fails 0 "matched no line" run-task --log log --result "$loss" true
  run-task --vary x=1 --result "$loss" --log log --dry-run true 2>err
  same "$(cat err)" ""
}

@test "a new or changed pattern runs a finished task again, unless --touch accepts it, and a dropped one does not" {
  sweep() { run-task --vary x=1 --log log "$@" -c 'echo ran >>runs; echo train=1 val=2' >out; }
  sweep --resume --result 'loss=train=(\S+)'
  fails 0 "the pattern for 'loss' has changed; --touch" sweep --resume --result 'loss=val=(\S+)'
  holds <(profile table --json log) 'map(.loss) == [2]'
  sweep --resume
  sweep --touch --result 'loss=val=(\S+)' --result 'other=(t)'
  sweep --resume --result 'loss=val=(\S+)' --result 'other=(t)'
  same "$(wc -l <runs)" 2
  holds <(profile table --json log) 'map(.loss) == [2]'
  holds <(run-task --status --json --log log) 'map(.results) == [{loss: 2}]'
}

shows() { run-task --status --log log --json | jq -es "map(.results) == [$1]" >/dev/null; }

@test "--status shows a running trial's latest results, from a Python that does not flush" {
  needs_command python3
  unset PYTHONUNBUFFERED
  mkfifo gate
  cat >train.py <<'END'
import os
print("loss=0.9")
open("gate").read()
print("\rloss=0.5", end="")
with open(os.environ["RUN_TASK_EVENTS"], "a") as events:
    print('{"results":{"epoch":2}}', file=events)
open("gate2").read()
END
  mkfifo gate2
  run-task --vary x=1 --log log --result "$loss" python3 train.py >out 3>&- &
  eventually test -e log
  eventually shows '{loss: 0.9}'
  : >gate
  eventually shows '{loss: 0.5, epoch: 2}'
  has "$(run-task --status --log log)" "x=1  loss=0.5, epoch=2"
  run-task --cancel --log log --name x=1
  ends_with 1 $!
  holds log '.[0] | .status == "cancelled" and .results == {loss: 0.5, epoch: 2}'
}

@test "the guide's commands show a sweep's trials, and stop the bad ones" {
  mkfifo gate
  run-task --log sweep.jsonl --vary lr=0.1,0.2,0.3 --vary loss=1,9 -j6 --result "$loss" -c 'echo loss={loss}; cat gate' \
    --name 'lr={lr},loss={loss}' >/dev/null 3>&- &
  all_have_reported() { [[ $(run-task --status --json --log sweep.jsonl | jq -s 'map(.results.loss) | add') == 30 ]]; }
  eventually all_have_reported
  watch() { "$@"; }
  has "$(eval "$(example_in taskutils-sweeps.7 'watch run-task')")" "6 running"
  eval "$(example_in taskutils-sweeps.7 'select(.state')"
  same "$(run-task --status --json --log sweep.jsonl | jq -r 'select(.state == "running").name' | words)" "lr=0.2,loss=1 lr=0.3,loss=1"
  run-task --cancel --log sweep.jsonl
  ends_with 1 $!
}

@test "the source line that a traceback quotes is no result" {
  printf '%s\n' 'for n in 2, 0:' '    print(f"loss={1 / n:.2f}")' >train.py
  fails 1 'print(f"loss={1' run-task --log log --result "$loss" python3 train.py
  run-task --log log --result 'best=best=(\S+)' echo '"best={"a":1}'
  holds log 'map(.results) == [{loss: 0.5}, {best: "{\"a\":1}"}]'
}

@test "a line of events that is only a value is told how to be a result" {
  fails 0 'for a result, write {"results":{"loss":0.1}}' run-task --log log -c 'echo "{\"loss\": 0.1}" >>"$RUN_TASK_EVENTS"'
}

@test "with --result, a reader that leaves still ends the command, and a daemon keeps its output" {
  statuses=$(run-task --log log --result 'y=(y)' yes | head -n 1 >out || echo "${PIPESTATUS[0]}")
  same "$statuses" 141
  mkfifo gate
  run-task --log log --result "$loss" -c 'setsid sh -c "cat gate; echo late" & echo loss=1' >out 3>&-
  : >gate
  eventually grep -q late out
}

# The time that passes is what this is about, so it sleeps.
@test "the time for which Ctrl-Z stops a task does not count against --timeout" {
  open_terminal
  mkfifo started
  for mode in "" "--vary x=1"; do
    type_line "clear; run-task --log log --timeout 4 $mode -c 'echo \$\$ >started; exec sleep 600'"
    command=$(cat started)
    terminal send-keys C-z
    eventually screen_shows Stopped
    sleep 4.5
    same "$(ps -o state= -p "$command") $(cat log)" "T "
    type_line fg
    eventually test -s log
    holds log '.[0] | .status == "timeout" and .wall_us > 8e6'
    rm log
  done
}

@test "a task that is stopped while run-task is not still times out" {
  fails 124 "timed out" run-task --log log --timeout 0.3 -c 'kill -STOP $$'
}
