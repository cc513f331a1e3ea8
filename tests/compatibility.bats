#!/usr/bin/env bats
# What earlier releases stored. The files in data/v1 and data/v2 are never rewritten.
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

@test "a version 1 log reads whole" {
  profile export --strict --to csv "$data/v1/records.jsonl" | profile import --from csv >seen
  diff <(jq -cS . seen) <(jq -cS . "$data/v1/records.jsonl")
  holds <(profile trace --strict "$data/v1/records.jsonl") '.[0].traceEvents | map(select(.cat == "event").name) | sort == ["load", "stage ref.fa"]'
}

@test "a version 1 task file runs with no key unknown, and its log still resumes it" {
  export CUDA_VISIBLE_DEVICES=0
  # Its tasks' files are judged by their times.
  mkdir w
  touch -d @1798175300 ref.fa w/i w/o w/e
  same "$(run-task --graph "$data/v1/tasks.jsonl" --log "$data/v1/records.jsonl" --resume --dry-run 2>/dev/null | cut -f 1 | words)" "bad last"
  rm -r ref.fa w
  fails 1 "2 ok, 1 failed, 1 skipped" run-task --graph "$data/v1/tasks.jsonl" --log log
  lacks "$(cat .stderr)" warning
  same "$(words <w/o)" "in b"
  # What differs from one run to the next must still be there.
  varying='.id, .run, .host, .pid, .start_us, .wall_us, .wait_us, .noted_us, .user_us, .sys_us, .read_bytes, .write_bytes,
    .mem_bytes, .mem_method, .cpus, .samples, .events[]?.start_us, .events[]?.wall_us'
  shape="del(.ip) | ($varying) |= type | if .name | startswith(\"caf\") then . else del(.samples) end"
  diff <(jq -cS "del(.cpus_allowed, .waited_for, .stdout, .stderr, .dir, .inputs, .outputs, .named, .left,
    .numerics.input_bytes) | $shape" log) <(jq -cS "$shape" "$data/v1/records.jsonl")
}

@test "a version 1 buffer stream reads whole" {
  unpack -0 --select 0-3 "$data/v1/buffers.zst" | cmp - <(printf 'one\0\0three\0plain\0')
  unpack --expect 5 --select 4 --untag "$data/v1/buffers.zst" | cmp - <(printf 'a\0b')
}

# A project that the second release finished, with its files' times as they were.
open_project() {
  cp -R "$data/v2/project/." .
  while read -r time path; do touch -d "@$time" "$path"; done <./times
}

ran() { sort "$RAN" | words && : >"$RAN"; }

@test "a finished project of the second release resumes without running anything, and then goes by content" {
  export RAN=$BATS_FILE_TMPDIR/ran
  : >"$RAN"
  open_project
  cp log before
  same "$(sh pipeline --dry-run 2>&1)" "run-task: resuming: 9 of 9 tasks done already"
  cmp log before
  same "$(sh pipeline 2>&1)$(ran)" "run-task: resuming: 9 of 9 tasks done already"
  table_of() { profile table --columns status,seed,lr,sample,time "$1" | sort; }
  same "$(table_of log)" "$(table_of before)"
  cp log before
  touch step settings ./*.txt
  sed -i 's/^note,/remark,/; s/first/1st/' samples.csv
  same "$(sh pipeline 2>&1)$(ran)" "run-task: resuming: 9 of 9 tasks done already"
  cmp log before
  echo 3 >settings
  sh pipeline
  same "$(ran)" "trial trial trial trial"
  [ ! -e .run-task-aside ]
}

@test "what the second release did not record is judged by time" {
  export RAN=$BATS_FILE_TMPDIR/ran
  : >"$RAN"
  open_project
  echo 3 >settings
  has "$(sh pipeline 2>&1)" "'settings' has changed"
  same "$(ran)" "trial trial trial trial"
  same "$(profile table --json log | jq -r 'select(.seed).name' | sort | words)" "lr=0.1,seed=1 lr=0.1,seed=2 lr=0.3,seed=1 lr=0.3,seed=2"
  open_project
  rm listing
  sh pipeline
  same "$(ran)" "list note"
}

@test "the shell that the second release advised may be left out" {
  export RAN=$BATS_FILE_TMPDIR/ran
  : >"$RAN"
  open_project
  sed -i "s/--shell 'bash -eo pipefail'/-c/" pipeline
  same "$(sh pipeline 2>&1)$(ran)" "run-task: resuming: 9 of 9 tasks done already"
}
