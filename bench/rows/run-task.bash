# shellcheck disable=SC2016,SC2154  # jq's variables; race sets $seconds
repeat() { for _ in {1..500}; do "$@"; done; }

race gnu="repeat $(type -P time) -a -o time.log /bin/true" ours='repeat run-task --log true.jsonl /bin/true'
ratio "wrapping /bin/true 500 times: run-task / GNU time" ours gnu '<=' 1.31

seq 5000 | sed 's/.*/{"name":"t&"}/' >tasks.jsonl
seq 5000 | awk '{ print "all: t" $1 "\n.PHONY: t" $1 "\nt" $1 ":\n\t@/bin/true" }' >Makefile
seq 5000 | awk 'BEGIN { print "rule r\n command = /bin/true" } { print "build t" $1 ": r" }' >build.ninja
race 9 make='make -j2' ours='run-task --graph tasks.jsonl -j2 --log graph.jsonl /bin/true'
race 1 ninja='ninja -j2' parallel='seq 5000 | parallel --will-cite -j2 /bin/true'
ratio "5,000 tasks at -j2: run-task / make" ours make '<=' 1
ratio "  run-task / ninja" ours ninja
ratio "  run-task / GNU parallel" ours parallel

seq 4000 | awk '{ print "t" $1, ($1 > 100 ? "t" $1 - 100 " t" int($1 / 2) : "") }' >prerequisites
jq -Rc 'split(" ") - [""] | {name: .[0], deps: .[1:] | unique}' prerequisites >linked.jsonl
awk '{ print "all: " $1 "\n.PHONY: " $1 "\n" $1 ": " $2, $3 "\n\t@/bin/true" }' prerequisites >linked.mk
race 9 make='make -j2 -f linked.mk' ours='run-task --graph linked.jsonl -j2 --log linked.log /bin/true'
ratio "4,000 tasks, two prerequisites each: / make" ours make '<=' 0.85

# What the outer run-task sees beyond the inner one's task is the inner one's own cost.
for shape in keep keep-forked; do
  sleep 20 | run-task --log outer.jsonl run-task --log inner.jsonl workload $shape 8192 >/dev/null
  cost=$(jq -s 'map(.user_us + .sys_us) as $cpu | 100 * ($cpu[1] - $cpu[0]) / .[0].wall_us' inner.jsonl outer.jsonl)
  row "sampling 8 GiB, $([[ $shape == keep ]] && echo one process || echo forked): share of a core" "$cost" % '<=' 1
  rm inner.jsonl outer.jsonl
done

make-input dag 1000000 5000000 | tsort-gb --to tasks >million.jsonl
row "loading 1M tasks with 5M edges: memory" "$(megabytes run-task --graph million.jsonl --dry-run true {})" MB '<=' 1000

# A log that is no file has nothing beside it.
race 9 plain='run-task --graph tasks.jsonl -j2 --log /dev/stdout /bin/true >>plain.jsonl' \
  shown='run-task --graph tasks.jsonl -j2 --log shown.jsonl /bin/true'
ratio "5,000 tasks: keeping the status / not" shown plain '<=' 1.03

mkfifo started gate
jq -c 'range(10) as $i | .name += "-\($i)"' <(head -n 5000 graph.jsonl) >large.jsonl
seq 50000 >items
run-task --each items -j1 --log large.jsonl sh -c 'echo >started; cat gate' 2>/dev/null &
cat started >/dev/null
race status='run-task --status --log large.jsonl'
row "--status of 100,000 tasks" "${seconds[status]}" s '<=' 2
run-task --cancel --log large.jsonl 2>/dev/null
wait $! 2>/dev/null || true
