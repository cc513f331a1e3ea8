"""Expands a pipeline into tasks, and computes what a run from scratch would leave. tool.sh is its twin."""

from dataclasses import dataclass, field

from pipelines import Step, work_list_of

EXTENSIONS = {"file": ".txt", "link": ".txt", "flag": ".done", "directory": ""}


@dataclass
class Task:
    step: Step
    unit: tuple
    name: str
    output: str  # The path of the result, which under side/ is not declared.
    inputs: list = field(default_factory=list)
    stdin: str = ""
    deps: list = field(default_factory=list)
    operands: list = field(default_factory=list)  # The words that tell the tool what to read.
    paths: list = field(default_factory=list)  # The files and directories that those words must come to mean.

    @property
    def subgraph(self):
        return f"graphs/{self.name}.tasks" if self.step.is_maker else ""


def name_of(step, unit):
    return ".".join([step.name, *(unit or ["all"])])


def folder_of(step, unit):
    return "out/" + ".".join([step.name, *unit[:-1]])


def output_of(step, unit):
    if step.product == "none":
        return "side/" + name_of(step, unit)
    return f"{folder_of(step, unit)}/{unit[-1] if unit else 'all'}{EXTENSIONS[step.product]}"


def units_of(pipeline, step, items):
    """Lists a step's units in the order of its tasks. items has what each maker's task has found, by its name."""
    if step.maker:
        units = units_of(pipeline, step.maker, items)
        if not step.per_item:
            return units
        return [(*unit, item) for unit in units for item in items.get(name_of(step.maker, unit), [])]
    if step.per_lane:
        return pipeline.rows()
    if step.listing == "group":
        return list(dict.fromkeys(row[:1] for row in pipeline.rows()))
    return [(sample,) for sample in pipeline.samples] if step.per_sample else [()]


def units_read(pipeline, task, source, items):
    """Lists the source's units that a task reads: those that agree with the task's own in the shared axes."""
    shared = task.unit[:task.step.shared_axes(source)]
    if len(shared) == len(source.axes):
        return [shared]
    if shared == ("{sample}",) and source.axes == ("sample", "lane"):
        return [("{sample}", "{lane}")]  # run-task repeats the word for each row of the group.
    return [unit for unit in units_of(pipeline, source, items) if unit[:len(shared)] == shared]


def locate_raw(pipeline, task, read):
    """Returns the words by which a task refers to a raw input, and the paths that those words mean."""
    if read.source == "lane":
        if task.step.per_lane:
            lanes = [task.unit[1]]
        else:
            lanes = [lane for sample, lane in [*pipeline.rows(), ("{sample}", "{lane}")] if sample == task.unit[0]]
        paths = [f"lanes/{lane}.txt" for lane in lanes]
        return paths, paths
    if read.source == "sample":
        path = f"raw/{task.unit[0]}.txt"
    else:
        path = {"ref": "ref.txt", "samples": "raw", "db": "db", "work": work_list_of(task.step)}[read.source]
    return [{"pattern": "raw/*.txt", "globstar": "db/**/*.txt"}.get(read.way, path)], [path]


def locate_outputs(pipeline, task, read, items):
    """Returns the words by which a task refers to an earlier step's outputs, and the paths that those words mean."""
    source = read.source
    shared = task.unit[:task.step.shared_axes(source)]
    wildcards = shared + ("*",) * (len(source.axes) - len(shared))
    paths = [output_of(source, unit) for unit in units_read(pipeline, task, source, items)]
    if read.way == "pattern":
        return [output_of(source, wildcards)], paths
    if read.way == "parts":
        return [paths[0] + "/part*"], paths
    if read.way == "piece":
        paths = [f"{paths[0]}/part-{task.unit[len(shared)]}"]
    if read.way == "folder":
        return [folder_of(source, wildcards)], sorted(paths)
    return paths, paths


def task_of(pipeline, step, unit, items):
    """Builds the step's task for a unit. Where the unit holds placeholders, the task's paths mean nothing."""
    task = Task(step, unit, name_of(step, unit), output_of(step, unit))
    # The declared inputs come first, so that {inputs} can stand for all of them.
    for read in sorted(step.reads, key=lambda read: read.way in ("named", "option", "stdin", "deps", "hidden")):
        is_raw = isinstance(read.source, str)
        if is_raw:
            words, paths = locate_raw(pipeline, task, read)
        else:
            words, paths = locate_outputs(pipeline, task, read, items)
            if followed := read.source if read.way == "deps" else step.maker_that_hides(read.source):
                names = [name_of(followed, each) for each in units_read(pipeline, task, followed, items)]
                task.deps += [name for name in names if name not in task.deps]
        task.paths += paths
        if read.way in ("deps", "hidden"):
            task.operands += ["@" + word for word in words]
        elif read.way == "stdin":
            task.stdin = words[0]
            task.operands.append("-")
            if not is_raw and not pipeline.new_syntax:
                task.inputs += words
        elif read.way in ("named", "option"):
            task.operands += [("--file=" if read.way == "option" else "") + word for word in words]
        else:
            task.inputs += words
            task.operands += words
    has_pattern = any("*" in word for word in task.inputs)
    if task.inputs and not task.stdin and (has_pattern or step.uses_placeholders):
        task.operands[:len(task.inputs)] = ["{inputs}"]
    return task


def lines_at(tree, path):
    """Returns the lines that the tool reads at a path of the tree, which maps the paths of files to their text."""
    if path.endswith(".done"):
        path = "side/" + path.removeprefix("out/").removesuffix(".done").replace("/", ".")
    files = [path] if path in tree else sorted(name for name in tree if name.startswith(path + "/"))
    return [line for name in files for line in tree[name].splitlines()]


def body_of(pipeline, task, tree):
    step = task.step
    words = [f"+p{step.parameter}"] + ([f"+level{pipeline.variable}"] if step.mentions_variable else [])
    return " ".join(["(", *words, *(line for path in task.paths for line in lines_at(tree, path)), ")"])


def items_found_by(task, body, tree):
    listed = tree[work_list_of(task.step)].split()
    return [item for place, item in enumerate(listed) if not task.step.is_choosy or (len(body) + place) % 3]


def files_made_by(pipeline, task, body, found, tree):
    step = task.step
    if step.product == "link":
        return {task.output: tree[task.paths[0]]}
    text = f"{task.name} v{step.version} e{pipeline.epochs.get(task.name, 1)}\n{body}\n"
    if step.product == "flag":
        return {task.output: "", f"side/{task.name}": text}
    if step.product == "directory":
        parts = {f"{task.output}/part{number}": f"{task.name} part{number}\n" for number in range(1, len(body) % 3 + 1)}
        pieces = {f"{task.output}/part-{item}": f"{item} v{step.version}\n" for item in found}
        return {f"{task.output}/part0": text, **parts, **pieces}
    return {task.output: text}


def run_from_scratch(pipeline):
    """Yields each task, those of subgraphs included, with the files that it makes."""
    tree = pipeline.files | {link: pipeline.files[target] for link, target in pipeline.links.items()}
    items = {}
    for step in pipeline.steps:
        for unit in units_of(pipeline, step, items):
            task = task_of(pipeline, step, unit, items)
            body = body_of(pipeline, task, tree)
            items[task.name] = items_found_by(task, body, tree) if step.is_maker else []
            files = files_made_by(pipeline, task, body, items[task.name], tree)
            tree |= files
            yield task, files


def tasks_of(pipeline):
    return [task for task, _ in run_from_scratch(pipeline)]


def results_of(pipeline):
    """Returns the files that each task makes in a run from scratch, as {task name: {path: text}}."""
    return {task.name: files for task, files in run_from_scratch(pipeline)}
