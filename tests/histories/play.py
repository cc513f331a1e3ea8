#!/usr/bin/env python3
"""Tests run-task's promise on random pipelines and random histories of edits, failures and kills.

The promise is that a run which exits with 0 leaves the results that a run from scratch would leave, and that run-task
destroys nothing that it did not make. The run-task on PATH is tested. The Slurm modes need a cluster whose two nodes
are on this machine, such as that of tests/testbed/slurm/cluster.sh.

To read the test, follow one seed: pipelines.py draws a pipeline, spelling.py writes it as a shell script, and
model.py computes its results. events.py then plays a history of edits.py's changes, and applies checks.py.
With --extended, extended.py draws the pipeline, and extended_edits.py adds changes to its lanes and subgraphs.
"""

import argparse
import functools
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import textwrap
import time
import traceback
from collections import Counter
from pathlib import Path

from checks import Broken
from events import History
from spelling import pipeline_script, subgraph_lines
from stage import MODES


def seed_range(text):
    first, _, last = text.partition("..")
    seeds = range(int(first), int(last or first) + 1)
    if not seeds:
        raise ValueError(text)
    return seeds


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=seed_range, default="1..100", metavar="N[..M]", help="the histories to play")
    parser.add_argument("--mode", choices=MODES, default="local", help="where the tasks run")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="play this many histories at once")
    parser.add_argument("--keep-failures", type=Path, metavar="DIR", help="keep the files of failed histories here")
    parser.add_argument("--projects", metavar="DIR", help="make the projects here, as on NFS, and not in TMPDIR")
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--old-syntax", action="store_true",
                       help="use no -c, keep or **, and make no edge by stdin or stdout alone")
    kinds.add_argument("--extended", action="store_true",
                       help="play other histories for these seeds, which have groups, subgraphs and --clean")
    parser.add_argument("--observe", action="store_true", help="leave raw inputs undeclared, and run with --observe")
    parser.add_argument("--verbose", action="store_true", help="print the histories that pass too")
    arguments = parser.parse_args()
    if not shutil.which("run-task"):
        parser.error("run-task is not on PATH")
    return arguments


def describe(pipeline):
    habits = ", ".join(f"{step.name}: {step.product}, {step.habit}" for step in pipeline.steps)
    links = "".join(f"; {link} -> {target}" for link, target in pipeline.links.items())
    makers = "".join(f"# scripts/{step.name}.sh prints:\n" + textwrap.indent("\n".join(lines), "#   ") + "\n"
                     for step in pipeline.steps if (lines := subgraph_lines(pipeline, step)))
    return f"# {habits}; samples {' '.join(pipeline.samples)}{links}\n{pipeline_script(pipeline)}{makers}"


def play(arguments, seed):
    """Plays one history, and returns its counts and the text to print about it."""
    # The test's own FIFOs and locks must be on a local disk, wherever the project is.
    with (tempfile.TemporaryDirectory(prefix="history.", dir=arguments.projects, ignore_cleanup_errors=True) as name,
          tempfile.TemporaryDirectory(prefix="control.") as bookkeeping):
        directory = Path(name).resolve()
        history = History(seed, arguments.mode, not arguments.old_syntax, arguments.extended, arguments.observe,
                          directory, Path(bookkeeping).resolve())
        first_pipeline = describe(history.pipeline)
        check, details = None, ""
        try:
            history.play()
        except Broken as broken:
            check, details = broken.args
        except Exception:  # noqa: BLE001  # The other seeds are still worth playing.
            check, details = "error in the test itself", traceback.format_exc()
        counts = history.counts + Counter(["histories"] + (["failures", f"failures: {check}"] if check else []))
        counts += Counter(f"histories with {feature}" for feature in history.features)
        if not check and not arguments.verbose:
            return counts, ""
        replay = f"{sys.argv[0]} --seeds {seed} --mode {arguments.mode}"
        replay += " --old-syntax" * arguments.old_syntax + " --extended" * arguments.extended
        replay += " --observe" * arguments.observe
        body = "\n".join([f"replay: {replay}", "pipeline.sh, as it began:", textwrap.indent(first_pipeline, "    "),
                          *history.transcript, f"{check}: {details}" if check else "passed"])
        report = f"seed {seed}: {check or 'passed'}\n{textwrap.indent(body, '  ')}\n\n"
        if check and arguments.keep_failures:
            kept = arguments.keep_failures / f"{arguments.mode}-{seed}"
            kept.mkdir(parents=True, exist_ok=True)
            kept = Path(shutil.copytree(directory, kept / directory.name, symlinks=True))
            shutil.copytree(bookkeeping, kept, dirs_exist_ok=True, ignore=shutil.ignore_patterns("gate*"))
            (kept / "report.txt").write_text(report)
        return counts, report


def main():
    arguments = parse_arguments()
    # A shell starts a background command with SIGINT ignored, and the runs must not inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    began, totals = time.monotonic(), Counter()
    with multiprocessing.Pool(arguments.jobs) as pool:
        for counts, report in pool.imap(functools.partial(play, arguments), arguments.seeds):
            totals += counts
            print(report, end="", flush=True)
        pool.close()
        pool.join()
    first = ["histories", "resumes", "successes checked"]
    last = ["failures", *sorted(name for name in totals if name.startswith("failures:"))]
    for name in first + sorted(totals.keys() - {*first, *last}) + last:
        print(f"{totals[name]:7}  {name}")
    cpu, wall = sum(os.times()[:4]), time.monotonic() - began
    print(f"This took {wall:.0f} s, and {cpu / totals['histories']:.2f} s of CPU for each history.")
    return 1 if totals["failures"] else 0


if __name__ == "__main__":
    sys.exit(main())
