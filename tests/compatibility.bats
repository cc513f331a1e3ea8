#!/usr/bin/env bats
# What version 1 stored. The files in data/v1 are never rewritten.
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

@test "a version 1 log reads whole" {
  profile export --strict --to csv "$data/v1/records.jsonl" | profile import --from csv >seen
  diff <(jq -cS . seen) <(jq -cS . "$data/v1/records.jsonl")
  holds <(profile trace --strict "$data/v1/records.jsonl") '.[0].traceEvents | map(select(.cat == "event").name) | sort == ["load", "stage ref.fa"]'
}

@test "a version 1 task file runs with no key unknown, and its log still resumes it" {
  export CUDA_VISIBLE_DEVICES=0
  same "$(run-task --graph "$data/v1/tasks.jsonl" --log "$data/v1/records.jsonl" --resume --dry-run 2>/dev/null | cut -f 1 | words)" "bad last"
  fails 1 "2 ok, 1 failed, 1 skipped" run-task --graph "$data/v1/tasks.jsonl" --log log
  lacks "$(cat .stderr)" warning
  same "$(words <w/o)" "in b"
  # What differs from one run to the next must still be there.
  varying='.id, .run, .host, .pid, .start_us, .wall_us, .wait_us, .noted_us, .user_us, .sys_us, .read_bytes, .write_bytes,
    .mem_bytes, .mem_method, .cpus, .samples, .events[]?.start_us, .events[]?.wall_us'
  shape="del(.ip) | ($varying) |= type | if .name | startswith(\"caf\") then . else del(.samples) end"
  diff <(jq -cS "del(.cpus_allowed, .waited_for, .stdout, .stderr) | $shape" log) <(jq -cS "$shape" "$data/v1/records.jsonl")
}

@test "a version 1 buffer stream reads whole" {
  unpack -0 --select 0-3 "$data/v1/buffers.zst" | cmp - <(printf 'one\0\0three\0plain\0')
  unpack --expect 5 --select 4 --untag "$data/v1/buffers.zst" | cmp - <(printf 'a\0b')
}
