#!/usr/bin/env bats
# shellcheck source=tests/support.bash
source "$BATS_TEST_DIRNAME/support.bash"

setup() {
  isolate
  printf 'a b\nb c\nc d\na c\nx c\nc y\nlone lone\n' >deps
}

@test "--ancestors, --descendants and --depth keep a subgraph" {
  same "$(tsort-gb --ancestors c deps | words)" "a x b c"
  same "$(tsort-gb --descendants b --depth 1 deps | words)" "b c"
  same "$(tsort-gb --ancestors b --ancestors lone --descendants d deps | words)" "a d lone b"
  same "$(tsort-gb --reverse --descendants b deps | words)" "b a"
  fails 1 "no node is called 'lonr'; did you mean 'lone'?" tsort-gb --ancestors lonr deps
  fails 2 "--depth goes with" tsort-gb --depth 1 deps
}

@test "a cycle outside the subgraph does no harm" {
  same "$(echo y z z y | tsort-gb --ancestors b deps - | words)" "a b"
}

@test "--order breaks ties within a level" {
  echo r m r z r a >star
  same "$(tsort-gb star | words)" "r a z m"
  same "$(tsort-gb --order input star | words)" "r m z a"
  same "$(tsort-gb --order name star | words)" "r a m z"
}

@test "--reduce agrees with tred" {
  needs_command tred
  list() { gvpr 'E { printf("%s %s\n", tail.name, head.name) }' | sort -u; }
  make-input dot 700 6000 >graph.dot
  tsort-gb --to dot graph.dot | tred | list >expected
  for engine in auto graphblas; do tsort-gb --reduce --engine $engine --to dot graph.dot | list | cmp - expected; done
  (($(wc -l <expected) > 700))
}

@test "--reduce rewrites the deps of tasks" {
  same "$(tsort-gb --to tasks deps | tsort-gb --reduce --to tasks | jq -c 'select(.name == "c").deps')" '["b","x"]'
}

@test "--critical-path goes by time, or else by count" {
  same "$(tsort-gb --critical-path deps | words)" "a b c d"
  same "$(tsort-gb --to tasks deps | jq -c 'if .name == "x" or .name == "d" then .time = "1m" else . end' | tsort-gb --critical-path | words)" "x c d"
  fails 1 "no critical path" tsort-gb --critical-path <<<'a b b a'
  same "$output" ""
}

@test "the critical paths of real workflows are as published" {
  needs_shared public/workflows
  for expected in montage-chameleon-2mass-01d-001=21.1 montage-chameleon-2mass-05d-001=102.4 rnaseq-dirt02-001=759.5 \
    blast-chameleon-small-001=10.4; do
    base=$shared/public/workflows/${expected%=*}
    awk 'NR > 1 { printf "{\"name\":\"%s\",\"time\":\"%ss\",\"s\":%s}\n", $1, $3, $3 }' "$base.tsv" >tasks
    for engine in queue graphblas; do
      same "$(tsort-gb --critical-path --engine $engine --to tasks tasks "$base.pairs" | jq -s 'map(.s) | add * 10 | round / 10')" "${expected#*=}"
    done
  done
}

@test "--impact counts each node's descendants, greatest first and then by name" {
  tsort-gb --impact deps >out
  same "$(cat out)" $'4\ta\n3\tb\n3\tx\n2\tc\n0\td\n0\tlone\n0\ty'
  same "$(tsort-gb --impact --reverse --descendants c -0 deps | tr '\t\0' ': ')" "3:c 1:b 0:a 0:x "
  tsort-gb --impact /dev/null >out
  [ ! -s out ]
  fails 2 "does not go with --to" tsort-gb --impact --to dot deps
  fails 2 "--weights goes with" tsort-gb --weights log deps
}

@test "--impact names a cycle, and counts its other members" {
  fails 1 "cycle: b -> c -> b" tsort-gb --impact <<<'a b b c c b c d'
  same "$output" $'3\ta\n2\tb\n2\tc\n0\td'
}

@test "--impact agrees with igraph on random graphs" {
  [[ ${CI:-} ]] || /usr/bin/python3 -c 'import igraph' || skip "needs python3-igraph"
  for shape in 'dag 3000 4000' 'dag 2000 20000' 'deep 6000 15000' 'layers 3000 6000' 'chain 1000'; do
    # shellcheck disable=SC2086  # the shape is several words
    make-input $shape >acyclic
    awk '{ print } NR % 400 == 0 { print $2, $1 }' acyclic >cyclic
    for graph in acyclic cyclic; do
      /usr/bin/python3 "$root/tests/testbed/igraph_impact.py" $graph >expected
      for threads in 1 3; do
        { tsort-gb --impact --threads $threads $graph 2>said || has "$(cat said)" cycle; } | cmp - expected
      done
    done
  done
}

# record NAME SECONDS STATUS RUN [DEP...]
record() {
  jq -nc --arg name "$1" --argjson seconds "$2" --arg status "$3" --arg run "$4" --args \
    '{v: 1, $run, $name, $status, dir: ".", start_us: 1, wall_us: ($seconds * 1e6), deps: $ARGS.positional}' "${@:5}"
}

@test "--weights goes by each task's latest success, and other nodes weigh nothing" {
  { record c 100 ok 1 && record d 0.25 ok 1 && record c 2 ok 2 && record c 7 failed 3 && record x 9 failed 3; } >log
  same "$(tsort-gb --impact --weights log deps | tr '\t' : | words)" "2.25:a 2.25:b 2.25:x 0.25:c 0:d 0:lone 0:y"
  same "$(tsort-gb --critical-path --weights log deps | words)" "x c d"
  gzip <log | tsort-gb --impact --weights - deps | cmp - <(tsort-gb --impact --weights log deps)
  fails 1 "no task in this log has the name of a node" tsort-gb --impact --weights log <<<'p q'
  fails 1 "no line is a valid record" tsort-gb --impact --weights deps deps
}

@test "a log is a graph of its tasks as they last ran, with its own times" {
  { record a 1 ok 1 && record b 2 ok 1 a && record c 4 ok 1 b && record c 8 ok 2 a; } >log
  same "$(tsort-gb --to levels log | tr '\t' , | words)" "a c,b"
  same "$(tsort-gb --impact log | tr '\t' : | words)" "10:a 0:b 0:c"
  same "$(tsort-gb --critical-path <log | words)" "a c"
  tsort-gb --to tasks deps | run-task --graph - --log real true
  tsort-gb --to pairs real | sort | cmp - <(tsort-gb --to pairs deps | sort)
}

@test "the lines of a recipe of make add up" {
  printf 'app: x.h\n\ttrue one\n\ttrue two\n' >Makefile
  touch x.h
  run-task --make --log log -- make -s
  tsort-gb --impact --weights log Makefile >out
  holds log "length == 2 and (map(.wall_us) | add) == ($(cut -f 1 out | head -n 1) * 1e6 | round)"
}

@test "DOT that is nested too deep is refused before its end has come" {
  endless() { echo 'digraph {' && yes '{'; }
  fails 1 "100" tsort-gb < <(endless)
}

@test "a DOT token may lie across any boundary between reads" {
  awk 'BEGIN { for (i = 0; i < 60000; i++) print "n" i, "n" i + 1 }' | tsort-gb >expected
  for padding in 0 1 2 3 5 7 11; do
    awk -v padding=$padding 'BEGIN { printf "digraph {%*s", padding, ""
      for (i = 0; i < 60000; i++) printf "\"n\" + \"%d\" -> n%d /* c */ [x=<<b>y</b>>, w=-1.5] // d\n", i, i + 1
      print "}" }' | tsort-gb | cmp - expected
  done
}

@test "-w exits with the number of cycles, and errors lie above it" {
  tsort-gb -w deps >/dev/null
  fails 2 "cycle: c -> d -> c" tsort-gb -w <<<'a b b a c d d c'
  make-input two-cycles 600 >many
  fails 124 cycle tsort-gb -w many
  fails 125 "odd number" tsort-gb -w <<<'a'
}

@test "Debian's packages have three cyclic components" {
  needs_shared samples/graphs
  fails 3 cycle tsort-gb -w "$shared/samples/graphs/debian-depends.pairs"
  same "$(sort -u <<<"$output" | wc -l)" 966
}

@test "--ready hands out each node as soon as its prerequisites are done" {
  echo a c b c c d >graph
  mkfifo finished ready
  tsort-gb --ready graph <finished >ready &
  exec 7>finished 8<ready
  next() { read -r -u 8 node && echo "$node"; }
  same "$(next) $(next)" "a b"
  printf 'b\na\r\n' >&7
  same "$(next)" c
  echo c >&7
  same "$(next)" d
  echo d >&7
  wait $!
}

@test "--ready does not deadlock when more is ready than a pipe holds" {
  seq 300000 | sed 's/.*/some-node-& last/' >graph
  mkfifo loop
  # shellcheck disable=SC2094  # the loop is the point
  tsort-gb --ready graph <loop | tee seen loop >/dev/null
  same "$(wc -l <seen) $(tail -n 1 seen)" "300001 last"
}

@test "--ready refuses what graphlib refuses" {
  echo a b >graph
  fails 1 "stdin:1: 'z' is no node" tsort-gb --ready graph <<<z
  fails 1 "stdin:1: 'b' is not ready yet" tsort-gb --ready graph <<<b
  fails 1 "stdin:2: 'a' is done already" tsort-gb --ready graph <<<$'a\na'
  fails 1 "stdin ended with 1 node not done" tsort-gb --ready graph <<<a
  same "$output" $'a\nb'
  echo b a >>graph
  fails 1 cycle tsort-gb --ready graph
  same "$output" ""
}
