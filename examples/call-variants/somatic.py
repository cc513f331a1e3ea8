#!/usr/bin/env python3
"""Prints a table of the variants that a tumour has and its normal lacks: somatic.py PAIR.vcf..."""

import sys
from pathlib import Path

MIN_FRACTION = 0.4


def variant_fraction(keys: str, values: str) -> float:
    """Returns the share of a sample's reads that differ from the reference."""
    fields = dict(zip(keys.split(":"), values.split(":")))
    depths = [int(depth) for depth in fields["AD"].split(",")]
    return sum(depths[1:]) / max(sum(depths), 1)


def main() -> None:
    print("tumour", "contig", "position", "ref", "alt", "fraction", sep="\t")
    for path in map(Path, sys.argv[1:]):
        for line in path.read_text().splitlines():
            if line.startswith("#"):
                continue
            contig, position, _, ref, alt, _, _, _, keys, tumour, normal = line.split("\t")
            fraction = variant_fraction(keys, tumour)
            if fraction >= MIN_FRACTION and variant_fraction(keys, normal) == 0:
                print(path.stem, contig, position, ref, alt, f"{fraction:.2f}", sep="\t")


if __name__ == "__main__":
    main()
