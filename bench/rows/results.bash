# shellcheck disable=SC2154  # bench/run sets $peers, $root and $seconds
# A training log of 1 GiB, in which every line has a loss, and one in 100,000 a validation score.
awk 'BEGIN { for (i = 1; i <= 100000; i++) printf "step %d/100000 lr=0.001 loss=%.5f grad_norm=%.3f 12.5it/s\n", i, 1 / i, i % 7
  print "validation score=0.91" }' >epoch
for _ in {1..200}; do cat epoch; done | head -c 1G >output || true
tr '\n' '\r' <output >bars

# grep stops at the first match if it writes to /dev/null, so it only counts.
against_grep() {
  race grep="cat $3 | grep -Ec '$2' >count || true" ours="run-task --log log --result 'key=$2' cat $3 2>messages"
  ratio "$1" ours grep '<=' 2
}
against_grep "1 GiB, each line matches: --result / grep -E" 'loss=([0-9.e+-]+)' output
against_grep "  one line in 100,000 does" 'score=([0-9.e+-]+)' output
against_grep "  none does" 'accuracy: *([0-9.]+)' output
against_grep "  none does, and a class opens the pattern" '([0-9.]+) BLEU' output
race lines='run-task --log log --result "key=score=(\S+)" cat output' bars='run-task --log log --result "key=score=(\S+)" cat bars'
ratio "  lines that end in carriage returns / newlines" bars lines

memory_for() { megabytes run-task --log log --result 'key=score=(\S+)' "$@" 2>/dev/null; }
row "  memory, for 1 MiB" "$(memory_for head -c 1M output)" MB
row "  for 1 GiB" "$(memory_for cat output)" MB '<=' 16
row "  for one line of 1 GiB" "$(memory_for head -c 1G /dev/zero)" MB '<=' 16

[[ -d $peers/node_modules ]] || { echo "skipped: the report needs Playwright, which scripts/setup installs with npm" && return; }
make-input records 100000 | jq -c '.results.loss = .wall_us / .numerics.size' >trials.jsonl
race 3 write='profile report trials.jsonl >report.html' \
  open="NODE_PATH='$peers/node_modules' node '$root/tests/testbed/findings.cjs' '$PWD/report.html' >seen"
jq -e '.errors == [] and (.best | length) == 1' seen >/dev/null
row "the report of 100,000 tasks with results: writing it" "${seconds[write]}" s
row "  starting Chromium, opening it and using its plots" "${seconds[open]}" s
