# shellcheck disable=SC2016  # for make and ninja
seq 5000 >items
race 9 xargs='xargs -n1 -P2 /bin/true <items' ours='run-task --each - -j2 --log each.jsonl /bin/true < <(cat items)'
race 1 parallel='parallel --will-cite -j2 /bin/true <items'
ratio "5,000 items at -j2: --each / xargs -n1 -P2" ours xargs '<=' 1
ratio "  --each / GNU parallel" ours parallel '<=' 0.1

mkdir in out
seq -f 'in/%g' 50000 | xargs touch
seq 50000 | run-task --each - --print-tasks --input 'in/{}' --output 'out/{}' cp 'in/{}' 'out/{}' >tasks.jsonl
echo "all: $(seq -s ' ' -f 'out/%g' 50000)" >Makefile
seq 50000 | awk '{ print "out/" $1 ": in/" $1 "\n\tcp $< $@" }' >>Makefile
seq 50000 | awk 'BEGIN { print "rule cp\n command = cp $in $out" } { print "build out/" $1 ": cp in/" $1 }' >build.ninja
ninja -j2 >/dev/null
find out -type f -delete
run-task --graph tasks.jsonl --log graph.jsonl -j2
ninja -t restat
race 9 make='make -r' ninja='ninja' ours='run-task --graph tasks.jsonl --log graph.jsonl --resume 2>said'
grep -q '50000 of 50000' said
ratio "nothing to do in 50,000 tasks: --resume / make -r" ours make '<=' 1
ratio "  --resume / ninja" ours ninja
for _ in {1..10}; do cat graph.jsonl; done >ten.jsonl
race 1 first='run-task --graph tasks.jsonl --log ten.jsonl --resume 2>said'
race 9 make='make -r' ours='run-task --graph tasks.jsonl --log ten.jsonl --resume 2>said'
grep -q '50000 of 50000' said
ratio "  after ten full runs: --resume / make -r" ours make '<=' 1
ratio "  the same, with no cache beside the log" first make
rm ten.jsonl

# shellcheck disable=SC2317  # race calls it
repeat() { for _ in {1..100}; do "$@"; done; }
cat graph.jsonl graph.jsonl >long.jsonl
race wrap='repeat run-task --log true.jsonl /bin/true' \
  one='repeat run-task --log long.jsonl --resume --name 7 --input in/7 --output out/7 cp in/7 out/7 2>said'
grep -q 'up to date' said
ratio "one command, 100,000 records: up to date / true" one wrap '<=' 20

# Listing the directory again for each sample would make the ratio 100.
for count in 6000 60000; do
  mkdir "reads$count"
  seq -f "reads$count/s%g_1.fq" $count | xargs touch
  seq -f "reads$count/s%g" $count >"samples$count"
done
race few="run-task --each samples6000 --input '{}_*.fq' --dry-run cat '{inputs}'" \
  many="run-task --each samples60000 --input '{}_*.fq' --dry-run cat '{inputs}'"
ratio "a pattern for each sample: 60,000 / 6,000" many few '<=' 15

seq -f 'data/sample-%.0f.fastq.gz' 1000000 >items
row "a list of 1M items: memory" "$(megabytes run-task --each items --dry-run gzip -t)" MB '<=' 1000
