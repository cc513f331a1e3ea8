#!/usr/bin/env bats
# run-task --map.
# shellcheck disable=SC2016  # the tasks' shells expand these
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

@test "each buffer is one task's stdin, and outputs keep the input's order" {
  mkfifo gate
  # The first task ends only after the third has run.
  printf '%s\n' a b c d | pack --lines -z |
    run-task --map -j2 --log log sh -c 'case {} in 0) cat gate;; 2) : >gate;; esac; tr a-z A-Z; echo note >&2' 2>said | unpack --lines >out
  same "$(words <out) $(words <said)" "A B C D note note note note"
  holds log '.[0].name == "1" and (map(.name) | sort) == ["0", "1", "2", "3"] and all(.numerics.input_bytes == 1)'
}

@test "binary buffers pass unchanged, and no input gives no output" {
  head -c 3000000 /dev/urandom >big
  pack big /dev/null big >stream
  run-task --map cat <stream | cmp - stream
  same "$(run-task --map cat </dev/null)" ""
}

@test "it streams: an output comes before the input ends" {
  mkfifo in out
  run-task --map cat <in >out 3>&- &
  exec 7>in 8<out
  printf '3\nab\n' >&7
  same "$(head -c 5 <&8)" $'3\nab'
  exec 7>&-
  wait $!
}

@test "one slow item stops the reading" {
  mkfifo gate
  seq 1000 | pack --lines | run-task --map -j2 --log log sh -c '[ {} != 0 ] || cat gate; cat' >stream 3>&- &
  has_seven() { (($(wc -l <log) >= 7)); } 2>/dev/null
  eventually has_seven
  : >gate
  wait $!
  holds log '(map(.name) | index("0")) == 7 and length == 1000'
  unpack --lines stream | cmp - <(seq 1000)
}

@test "after a failure the output ends unterminated, so that unpack fails too" {
  seq 0 50 | pack --lines >in
  fails 1 "2: exited with status 1" sh -c 'run-task --map -j1 sh -c "cat; [ {} != 2 ]" <in >stream'
  fails 1 "buffer 2 at offset 6: cut short" unpack --lines stream
  same "$output" $'0\n1'
}

@test "bad input ends the output the same way" {
  printf '1\na5\nb' >in
  fails 1 "stdin: buffer 1 at offset 3: cut short" sh -c 'run-task --map cat <in >stream'
  fails 1 "cut short" unpack stream
  same "$output" a
}

@test "under skip an empty buffer keeps the position" {
  seq 0 2 | pack --lines >in
  fails 1 "2 ok, 1 failed" run-task --map --on-failure skip sh -c 'cat; [ {} != 1 ]' <in
  same "$output" $'1\n00\n1\n2'
}

@test "a retry gets the same input, and only its own output counts; GPUs are leased" {
  echo in | pack --lines >in
  same "$(CUDA_VISIBLE_DEVICES=7 run-task --map --retries 1 --gpus 1 sh -c 'cat; echo $CUDA_VISIBLE_DEVICES; [ $RUN_TASK_ATTEMPT = 2 ]' <in | unpack)" in7
}

@test "it ends quietly when its reader has had enough" {
  seq 100000 | pack --lines >in
  { run-task --map cat <in 2>said || echo $? >status; } | head -c 1 >/dev/null
  same "$(cat status said)" 141
}

@test "a cancelled map, and one that cannot start, end unterminated" {
  seq 100000 | pack --lines >in
  run-task --map -j4 cat <in >stream 3>&- &
  eventually test -s stream
  kill $!
  ends_with 143 $!
  fails 1 "its writer failed" unpack --count <(cat stream in)
  fails 3 "cannot open the log" run-task --map --log absent/log cat <in
  same "$output" '!'
}

@test "a task's stdout is a pipe, and is read to its end" {
  same "$(echo b | pack | run-task --map sh -c 'echo a; cat >/dev/stdout; (sleep 0.1; echo c) &' | unpack | words)" "a b c"
}

@test "retries that have grown take turns within --mem-total" {
  needs_plain_build
  mkfifo never
  printf 'a\nb\n' | pack --lines | run-task --map -j2 --mem-total 100M --mem 50M --mem-limit 20M --retries 1 --log log \
    sh -c '[ $RUN_TASK_ATTEMPT = 2 ] || workload keep 40 <>never; sleep 0.2' >out
  holds log 'map([.status, .requested.mem_bytes / 1048576]) | sort == [["ok", 100], ["ok", 100], ["oom", 50], ["oom", 50]]'
  holds log 'sort_by(.start_us) | .[2:] | .[0].start_us + .[0].wall_us <= .[1].start_us'
}

@test "with few descriptors it runs fewer at once" {
  seq 100 | pack --lines >in
  (ulimit -n 64 && run-task --map -j20 sh -c 'sleep 0.02; cat') <in | cmp - in
}

@test "a retry that the stop prevents is recorded, so that profile wait returns" {
  printf 'a\nb\n' | pack --lines >in
  # Item 1 fails only after the driver has reported the last failure of item 0.
  fails 1 "2 failed" run-task --map -j2 --retries 1 --log log sh -c \
    'case {} in 0) until [ -e started ]; do sleep 0.02; done ;; 1) touch started; until grep -q "0: exited with status 1$" .stderr; do sleep 0.02; done ;; esac; false' <in
  fails 1 "1: skipped" profile wait --timeout 1m log 1
}
