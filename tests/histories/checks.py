"""The parts of the promise. Each check raises Broken if run-task has not kept its part."""

import os

from model import run_from_scratch, tasks_of
from project import link_text, read, regular_files

ASIDE = ".run-task-aside"


class Broken(Exception):
    """The arguments are the name of the check, by which failures are counted, and the details."""


def files_at(root, path):
    """Reads an output as a later task would. The hidden files of run-task are no results."""
    if not (root / path).is_dir():
        text = read(root / path)
        return {} if text is None else {path: text}
    names = [name for name in os.listdir(root / path) if not name.startswith(".run-task")]
    return {f"{path}/{name}": read(root / path / name) for name in names}


def results_are_fresh(project, check="wrong result", only=None):
    for task, expected in run_from_scratch(project.pipeline):
        if only not in (None, task.name):
            continue
        if task.subgraph and (text := read(project.root / task.subgraph)) in (None, *project.hand_edits):
            raise Broken(check, f"{task.subgraph} is not as its maker would write it: {text!r}")
        if task.step.declaration == "temp":
            continue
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


def tasks_run_again(pipeline):
    """Names the tasks that may repeat because a temp file is deleted before a subgraph that reads it is known.

    That can happen once for each maker, so each name comes that many times.
    """
    steps = set()
    for step in reversed(pipeline.steps):
        temps = {each.source for each in step.reads if getattr(each.source, "declaration", "") == "temp"}
        if step in steps:
            steps |= temps
        elif step.maker:
            awaited = [step.maker, *(each.source for each in step.maker.reads if each.way != "deps")]
            steps |= {temp for temp in temps if temp not in awaited and temp.maker is not step.maker}
    # A task runs again after any that it names in deps, and that can spread to all that come later.
    for number, step in enumerate(pipeline.steps):
        if any(each.way == "deps" and each.source in steps for each in step.reads):
            steps.update(pipeline.steps[number:])
    tasks = tasks_of(pipeline)
    return [task.name for task in tasks if task.step in steps] * sum(task.step.is_maker for task in tasks)


def attempts_are_single(journal, may_repeat):
    """No attempts overlapped, and each task started once at most, and once more for each mention in may_repeat."""
    if journal["overlapped"]:
        raise Broken("attempts overlapped", ", ".join(journal["overlapped"]))
    for name, count in journal["started"].items():
        if count > 1 + may_repeat.count(name):
            raise Broken("task ran twice", f"{name} started {count} times")


def skipped_tasks_did_not_run(journal, pipeline, skipped):
    """Neither the task that --skip named has started, nor any task that reads its output."""
    readers = [task.name for task in tasks_of(pipeline)
               if any(f"{path}/".startswith(f"{skipped.output}/") for path in task.paths)]
    if started := [name for name in [skipped.name, *readers] if journal["started"][name]]:
        raise Broken("--skip ran a task", ", ".join(started))


def kept_outputs_stayed(journal, names):
    """The named tasks had a kept output before the run, so each must have found it there."""
    if cleared := [name for name in names if journal["found-nothing"][name]]:
        raise Broken("kept output cleared", ", ".join(cleared))


def nothing_is_left_to_clean(project, earlier_results):
    """No file is still set aside, and none is as a task left it that has since gone from the graph."""
    current = {path for _, files in run_from_scratch(project.pipeline) for path in files}
    left = sorted(regular_files(project.root / ASIDE))
    left += [path for path in sorted(earlier_results.keys() - current)
             if read(project.root / path) == earlier_results[path]]
    if left:
        raise Broken("--clean left a file", ", ".join(left))


def nothing_ran(journal, check):
    if journal["started"]:
        raise Broken(check, ", ".join(journal["started"]))
