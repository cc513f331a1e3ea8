"""The changes that a user makes between runs. Each function makes one, and describes it or returns None."""

import os
import shutil
import subprocess

from model import folder_of, tasks_of
from pipelines import DATABASE_FILES, SAMPLE_NAMES
from project import read, regular_files

MANNERS = ["in place", "by a rename", "with the old time"]


def raw_files_in_use(pipeline, declared_only=False):
    """Lists the raw files that some task reads."""
    samples = [f"raw/{sample}.txt" for sample in pipeline.samples]
    database = [path for path in DATABASE_FILES if path in pipeline.files]
    lanes = sorted({f"lanes/{lane}.txt" for _, lane in pipeline.rows()})
    paths = []
    for sources, files in ((["sample", "samples"], samples), (["ref"], ["ref.txt"]), (["db"], database),
                           (["lane"], lanes)):
        ways = {way for source in sources for way in pipeline.ways_of_reading(source)}
        if ways and not (declared_only and ways & {"named", "option"}):
            paths += files
    return paths


def rewrite_raw(rng, project, paths):
    if not paths:
        return None
    pipeline = project.pipeline
    path, manner = rng.choice(paths), rng.choice(MANNERS)
    stored = pipeline.links.get(path, path)
    text = pipeline.files[stored]
    keeps_size = manner == "with the old time" or rng.random() < 0.3
    beginning = text[:-4] if keeps_size else text + "x" * rng.randint(0, 2)
    pipeline.files[stored] = beginning + project.fresh_number() + "\n"
    project.save(manner)
    return f"edit {path} {manner}" + (", at the same size" if keeps_size else "")


def edit_raw(rng, project):
    return rewrite_raw(rng, project, raw_files_in_use(project.pipeline))


def edit_declared_raw(rng, project):
    """Edits a file that is safe to edit under a running task. A file that is only named would count as written."""
    return rewrite_raw(rng, project, raw_files_in_use(project.pipeline, declared_only=True))


def touch_raw(rng, project):
    path = rng.choice(sorted(project.files))
    os.utime(project.root / path)
    return f"touch {path}"


def retarget_link(rng, project):
    pipeline = project.pipeline
    links = [path for path in raw_files_in_use(pipeline) if path in pipeline.links]
    if not links:
        return None
    link, number = rng.choice(links), project.fresh_number()
    old, new = pipeline.links[link], f"store/{number}.txt"
    pipeline.files[new] = pipeline.files[old][:-4] + number + "\n"
    pipeline.links[link] = new
    project.save()
    shutil.copystat(project.root / old, project.root / new)
    return f"point {link} at {new}, which has the size and time of {old}"


def add_or_remove_in_database(rng, project):
    if not project.pipeline.ways_of_reading("db"):
        return None
    path = rng.choice(DATABASE_FILES[1:])
    was_there = project.pipeline.files.pop(path, None)
    if not was_there:
        project.pipeline.files[path] = f"{path}:{project.fresh_number()}\n"
    project.save()
    return f"{'remove' if was_there else 'add'} {path}"


def another_of_three(rng, value):
    """Picks from so few values that edits often return to an earlier one."""
    return rng.choice([other for other in (1, 2, 3) if other != value])


def edit_script(rng, project):
    step, manner = rng.choice(project.pipeline.steps), rng.choice(MANNERS)
    attribute = rng.choice(["version", "version", "remark"])
    setattr(step, attribute, another_of_three(rng, getattr(step, attribute)))
    project.save(manner)
    return f"edit scripts/{step.name}.sh {manner}: its {attribute} is {getattr(step, attribute)}"


def edit_command(rng, project):
    step = rng.choice(project.pipeline.steps)
    step.parameter = another_of_three(rng, step.parameter)
    project.save()
    return f"change the command of {step.name} to +p{step.parameter}"


def edit_variable(rng, project):
    pipeline = project.pipeline
    if not any(step.mentions_variable for step in pipeline.steps):
        return None
    pipeline.variable = another_of_three(rng, pipeline.variable)
    project.save()
    return f"set LEVEL=level{pipeline.variable}"


def add_sample(rng, project):
    pipeline = project.pipeline
    if len(pipeline.samples) >= 4:
        return None
    sample = rng.choice([name for name in SAMPLE_NAMES if name not in pipeline.samples])
    path = f"raw/{sample}.txt"
    if path not in pipeline.links:
        pipeline.files.setdefault(path, f"{path}:000\n")
    pipeline.samples.insert(sum(other < sample for other in pipeline.samples), sample)
    project.save()
    return f"add sample {sample}"


def drop_sample(rng, project):
    pipeline = project.pipeline
    if len(pipeline.samples) < 2:
        return None
    sample = pipeline.samples.pop(rng.randrange(len(pipeline.samples)))
    removes_file = rng.random() < 0.7
    if removes_file:
        pipeline.files.pop(f"raw/{sample}.txt", None)
        pipeline.links.pop(f"raw/{sample}.txt", None)
    project.save()
    return f"drop sample {sample}" + (", and remove its file" if removes_file else " from the sheets")


def rename_sample(rng, project):
    pipeline = project.pipeline
    unused = [name for name in SAMPLE_NAMES if f"raw/{name}.txt" not in pipeline.files | pipeline.links]
    if not unused:
        return None
    index, new = rng.randrange(len(pipeline.samples)), rng.choice(unused)
    old, pipeline.samples[index] = pipeline.samples[index], new
    pipeline.samples.sort()
    pipeline.lanes = [(new if sample == old else sample, lane) for sample, lane in pipeline.lanes if sample != new]
    project.rename_raw(f"raw/{old}.txt", f"raw/{new}.txt")
    project.save()
    return f"rename sample {old} to {new}"


def reverse_samples(_rng, project):
    project.pipeline.samples.reverse()
    project.pipeline.lanes.reverse()
    project.save()
    return "reverse the order of the sheets"


def may_be_read_from_disk(pipeline, step):
    """Says whether a file of the user's own among the step's outputs could rightly be read as a raw input."""
    ways = pipeline.ways_of_reading(step)
    # A pattern that matches no output is matched on the disk, and a subgraph may have no tasks.
    return "folder" in ways or (step.maker is not None and "pattern" in ways)


def edit_output(rng, project):
    """Edits an output by hand, or writes a file of the user's own where an output is going to be."""
    # The tool itself overwrites a kept output, and an edit through a link would be an edit of its target.
    tasks = [task for task in tasks_of(project.pipeline)
             if task.step.product not in ("none", "link") and task.step.declaration != "keep"]
    if not tasks:
        return None
    task, mark = rng.choice(tasks), "hand" + project.fresh_number()
    path = task.output + (rng.choice(["/part0", "/notes"]) if task.step.product == "directory" else "")
    manner, text = rng.choice(MANNERS), read(project.root / path) or ""
    # If the sample were then dropped before its task had ever run, the file would be a raw input of the folder.
    if not (project.root / task.output).exists() and may_be_read_from_disk(project.pipeline, task.step):
        return f"look for {path} to edit it, and find none"
    edited = mark + text[len(mark):] if manner == "with the old time" else text + mark + "\n"
    project.write_by_hand(path, edited, manner)
    return f"write {mark} by hand into {'the existing' if text else 'the absent or empty'} {path}, {manner}"


def add_stray_file(rng, project):
    """Leaves a file of the user's own among a step's outputs, where a pattern would match it on the disk."""
    pipeline = project.pipeline
    steps = [step for step in pipeline.steps if not may_be_read_from_disk(pipeline, step)]
    step = rng.choice(steps)
    path = folder_of(step, (pipeline.samples[0],) * len(step.axes)) + "/stray.txt"
    project.write_by_hand(path, f"hand{project.fresh_number()}\n")
    return f"write {path} by hand"


def delete_output(rng, project):
    tasks = [task for task in tasks_of(project.pipeline) if task.step.product != "none"]
    if not tasks:
        return None
    task = rng.choice(tasks)
    name = task.output + (rng.choice(["", "/part0"]) if task.step.product == "directory" else "")
    path = project.root / name
    project.give_up_hand_edits(name)
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
    return f"delete {name}, if it is there"


def copy_tree(rng, project):
    option, old = rng.choice(["-r", "-a"]), project.root
    project.root = old.with_name("project" + project.fresh_number())
    subprocess.run(["cp", option, old, project.root], check=True)
    project.originals[old] = regular_files(old)
    return f"cp {option} {old.name} {project.root.name}, and go on in the copy"


def move_tree(_rng, project):
    old = project.root
    project.root = old.rename(old.with_name("project" + project.fresh_number()))
    return f"mv {old.name} {project.root.name}"


BETWEEN_RUNS = {
    edit_raw: 8, touch_raw: 1, retarget_link: 3, add_or_remove_in_database: 2, edit_script: 4, edit_command: 4,
    edit_variable: 4, add_sample: 3, drop_sample: 3, rename_sample: 3, reverse_samples: 1, edit_output: 5,
    add_stray_file: 1, delete_output: 4, copy_tree: 2, move_tree: 2,
}
UNDER_LIVE_TASKS = {edit_declared_raw: 6, edit_command: 2, edit_variable: 1, add_sample: 1}


def make_edit(rng, project, weights):
    """Makes one of the weighted edits that applies to the project, and returns its name and its description."""
    while True:
        edit = rng.choices(list(weights), list(weights.values()))[0]
        if description := edit(rng, project):
            return edit.__name__, description
