#!/usr/bin/env python3
"""Makes a random reference, ref.fa, and in reads/ the read pairs of two patients, with variants planted in them."""

import random
from pathlib import Path

READ, FRAGMENT, TARGET = 70, 150, 400
# The targets are in the order of the genome, which is not that of their names.
TARGETS = [("chr9", 500), ("chr9", 1500), ("chr10", 500)]
# Each variant is a contig, a position from 1, and how many fragments in six carry it.
ANN = [("chr9", 680, 3)]
BOB = [("chr10", 690, 6)]
VARIANTS = {
    "ann-normal": ANN,
    "ann-tumour": [*ANN, ("chr9", 700, 3), ("chr9", 1700, 6), ("chr10", 700, 3)],
    "ann-relapse": [*ANN, ("chr9", 700, 6), ("chr9", 1720, 3)],
    "bob-normal": BOB,
    "bob-tumour": [*BOB, ("chr9", 1690, 2), ("chr10", 710, 6)],
}
# Each lane is a sample, a number, and the targets that it covers. The relapse is not yet in the sheets.
LANES = [
    ("ann-normal", 1, TARGETS),
    ("ann-tumour", 1, TARGETS[:2]),
    ("ann-tumour", 2, TARGETS[1:]),
    ("ann-relapse", 1, TARGETS[:2]),
    ("bob-normal", 1, TARGETS),
    ("bob-tumour", 1, TARGETS[1:]),
]
COMPLEMENT = str.maketrans("ACGT", "TGCA")


def fragments(genome: dict[str, str], sample: str, targets: list[tuple[str, int]]) -> list[str]:
    """Returns a fragment of the sample's genome for every fifth base of the targets."""
    result = []
    for contig, begin in targets:
        for number, start in enumerate(range(begin, begin + TARGET - FRAGMENT, 5)):
            bases = list(genome[contig])
            for variant_contig, position, carriers in VARIANTS[sample]:
                if variant_contig == contig and number % 6 < carriers:
                    bases[position - 1] = bases[position - 1].translate(COMPLEMENT)
            result.append("".join(bases[start : start + FRAGMENT]))
    return result


def write_reads(lane: str, end: int, strands: list[str]) -> None:
    records = (f"@{lane}.{number}\n{strand[:READ]}\n+\n{'I' * READ}\n" for number, strand in enumerate(strands))
    Path(f"reads/{lane}_{end}.fq").write_text("".join(records))


def main() -> None:
    generator = random.Random(1)
    genome = {contig: "".join(generator.choices("ACGT", k=2500)) for contig in ("chr9", "chr10")}
    Path("ref.fa").write_text("".join(f">{contig}\n{bases}\n" for contig, bases in genome.items()))
    Path("reads").mkdir(exist_ok=True)
    for sample, lane, targets in LANES:
        forward = fragments(genome, sample, targets)
        write_reads(f"{sample}.{lane}", 1, forward)
        write_reads(f"{sample}.{lane}", 2, [strand.translate(COMPLEMENT)[::-1] for strand in forward])


if __name__ == "__main__":
    main()
