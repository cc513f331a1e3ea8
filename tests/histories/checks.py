"""The parts of the promise. Each check raises Broken if run-task has not kept its part."""

import os

from model import results_of, tasks_of
from project import link_text, read, regular_files


class Broken(Exception):
    """The arguments are the name of the check, by which failures are counted, and the details."""


def files_at(root, path):
    """Reads an output as a later task would. The hidden files of run-task are no results."""
    if not (root / path).is_dir():
        text = read(root / path)
        return {} if text is None else {path: text}
    names = [name for name in os.listdir(root / path) if not name.startswith(".run-task")]
    return {f"{path}/{name}": read(root / path / name) for name in names}


def results_are_fresh(project, check="wrong result"):
    results = results_of(project.pipeline)
    for task in tasks_of(project.pipeline):
        if task.step.declaration == "temp":
            continue
        expected = results[task.name]
        actual = files_at(project.root, task.output) | files_at(project.root, f"side/{task.name}")
        for path in sorted(expected.keys() | actual.keys()):
            if expected.get(path) != actual.get(path):
                raise Broken(check, f"{path}\n  expected: {expected.get(path)!r}\n    actual: {actual.get(path)!r}")


def user_bytes_are_intact(project):
    for path, text in project.files.items():
        if read(project.root / path) != text:
            raise Broken("raw input harmed", f"{path} holds {read(project.root / path)!r} in place of {text!r}")
    for link, target in project.links.items():
        if not (project.root / link).is_symlink() or os.readlink(project.root / link) != link_text(link, target):
            raise Broken("raw input harmed", f"{link} is no longer a link to {target}")
    texts = set(regular_files(project.root).values()) if project.hand_edits else set()
    for text, path in project.hand_edits.items():
        if text not in texts:
            raise Broken("hand edit lost", f"no file holds what the user left in {path}: {text!r}")


def originals_are_untouched(project):
    for root, before in project.originals.items():
        if changed := sorted({path for path, _ in before.items() ^ regular_files(root).items()}):
            raise Broken("original of a copy changed", ", ".join(changed))


def attempts_are_single(journal, may_repeat):
    """No attempts overlapped, and each task started once at most. The tasks in may_repeat may have started twice."""
    if journal["overlapped"]:
        raise Broken("attempts overlapped", ", ".join(journal["overlapped"]))
    for name, count in journal["started"].items():
        if count > (2 if name in may_repeat else 1):
            raise Broken("task ran twice", f"{name} started {count} times")


def kept_outputs_stayed(journal, names):
    """The named tasks had a kept output before the run, so each must have found it there."""
    if cleared := [name for name in names if journal["found-nothing"][name]]:
        raise Broken("kept output cleared", ", ".join(cleared))


def nothing_ran(journal, check):
    if journal["started"]:
        raise Broken(check, ", ".join(journal["started"]))
