"""Prints what `tsort-gb --impact` should for a file of pairs, as igraph finds it."""

import sys

import igraph


def main() -> None:
    with open(sys.argv[1], encoding="ascii") as pairs:
        graph = igraph.Graph.TupleList((line.split() for line in pairs), directed=True)
    sizes = graph.neighborhood_size(order=graph.vcount(), mode="out")
    for size, name in sorted(zip(sizes, graph.vs["name"]), key=lambda row: (-row[0], row[1])):
        print(f"{size - 1}\t{name}")


main()
