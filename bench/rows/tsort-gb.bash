# shellcheck disable=SC2154  # bench/run declares $seconds
make-input dag 1000000 5000000 >dag.pairs
sync dag.pairs
race 1 gnu='tsort dag.pairs >expected'
race 15 ours='tsort-gb dag.pairs' algebra='tsort-gb --engine graphblas dag.pairs' piped='cat dag.pairs | tsort-gb'
tsort-gb dag.pairs | cmp - expected
ratio "1M names, 5M edges: GNU tsort / default" gnu ours '>=' 45
ratio "  GNU tsort / --engine graphblas" gnu algebra '>=' 25
ratio "  --engine graphblas / default, the queue" algebra ours '<=' 1.3
ratio "  from a pipe / from a file" piped ours '<=' 1.3
usual_memory=$(megabytes tsort-gb dag.pairs)
row "  memory" "$usual_memory" MB '<=' 400

make-input dag 10000000 50000000 >large.pairs
sync large.pairs
race 3 ours='tsort-gb dag.pairs' large='tsort-gb large.pairs'
ratio "10M names, 50M edges / the graph above: time" large ours '<=' 15
row "  memory" "$(quotient "$(megabytes tsort-gb large.pairs)" "$usual_memory")" x '<=' 11
rm large.pairs

make-input chain 1000000 >chain.pairs
make-input ring 1000000 >ring.pairs
make-input two-cycles 400000 >cycles.pairs
race 1 gnu='tsort chain.pairs'
race chain='tsort-gb chain.pairs' ring='! tsort-gb ring.pairs 2>&1' cycles='! tsort-gb cycles.pairs 2>&1' \
  reduce='tsort-gb --reduce chain.pairs' path='tsort-gb --critical-path chain.pairs'
ratio "shuffled chain of 1M: GNU tsort / default" gnu chain '>=' 13
ratio "  ring of 1M / the chain" ring chain '<=' 3
ratio "  200,000 two-node cycles / the chain" cycles chain '<=' 3
ratio "  --reduce of the chain / sorting it" reduce chain
ratio "  --critical-path of the chain / sorting it" path chain

make-input dot 5000 50000 >graph.dot
race 3 tred='tred graph.dot' reduce='tsort-gb --reduce --to dot graph.dot'
ratio "5,000 nodes, 50,000 edges: tred / --reduce" tred reduce '>=' 10

for width in 1000 30000 500000; do
  make-input layers $((10 * width)) $((50 * width)) >layers.pairs
  race 3 queue='tsort-gb --engine queue layers.pairs' algebra='tsort-gb --engine graphblas layers.pairs'
  ratio "sorting levels of $width: graphblas / queue" algebra queue
done

for edges in 5 10; do
  make-input dag 20000 $((edges * 20000)) >small.pairs
  make-input dag 200000 $((edges * 200000)) >large.pairs
  race small='tsort-gb --reduce small.pairs' large='tsort-gb --reduce large.pairs'
  ratio "--reduce, $edges edges a node: 200,000 / 20,000 nodes" large small '<=' 40
done

# query LABEL ARGUMENTS: the engines beside each other. Leaves the least graphblas / queue so far in $best.
best=1000
query() {
  race queue="tsort-gb --engine queue $2" algebra="tsort-gb --engine graphblas $2" auto="tsort-gb $2"
  ratio "$1: graphblas / queue" algebra queue
  seconds[better]=$(printf '%s\n' "${seconds[queue]}" "${seconds[algebra]}" | sort -g | sed -n 1p)
  ratio "  auto / the better" auto better '<=' 1.1
  best=$(printf '%s\n' "$best" "$(quotient "${seconds[algebra]}" "${seconds[queue]}")" | sort -g | sed -n 1p)
}
make-input skips 120000 6000000 >dense.pairs
make-input dag 200000 1000000 >sparse.pairs
query "--critical-path of 1M names" '--critical-path dag.pairs'
query "--descendants of 1,000 of them" "$(head -n 1000 expected | sed 's/^/--descendants /' | tr '\n' ' ') dag.pairs"
query "--reduce, 5 edges a node" '--reduce sparse.pairs'
query "--reduce, 50 edges a node" '--reduce dense.pairs'
row "graphblas / queue, on its best query" "$best" x '<=' 1
