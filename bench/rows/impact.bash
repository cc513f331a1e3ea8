# shellcheck disable=SC2154  # bench/run declares $root and $seconds
make-input deep 50000 250000 >deep.pairs
race 1 igraph="/usr/bin/python3 '$root/tests/testbed/igraph_impact.py' deep.pairs >expected"
race 15 one='tsort-gb --impact --threads 1 deep.pairs' two='tsort-gb --impact --threads 2 deep.pairs'
tsort-gb --impact deep.pairs | cmp - expected
ratio "50,000 nodes, 250,000 edges: igraph / --impact" igraph two '>=' 100
row "  descendants of the average node" "$(awk '{ sum += $1 } END { print sum / NR }' expected)" ""
ratio "  one thread / two" one two '>=' 1.6

make-input dag 200000 1000000 >wide.pairs
race one='tsort-gb --impact --threads 1 wide.pairs' two='tsort-gb --impact --threads 2 wide.pairs'
ratio "a shallow graph of 200,000 nodes: one thread / two" one two '>=' 1.6
row "  memory" "$(megabytes tsort-gb --impact wide.pairs)" MB

make-input chain 1000000 >chain.pairs
seq 200000 | awk '{ print "a" $1, "a" $1 + 1; print "a" $1, "b" $1; print "b" $1, "a" $1 + 1 }' >braid.pairs
race sort='tsort-gb chain.pairs' chain='tsort-gb --impact chain.pairs' braid='tsort-gb --impact braid.pairs'
ratio "a chain of 1M: --impact / sorting it" chain sort
row "a chain of 200,000 triangles" "${seconds[braid]}" s
