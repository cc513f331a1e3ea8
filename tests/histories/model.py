"""Expands a pipeline into tasks, and computes what a run from scratch would leave. tool.sh is its twin."""

from dataclasses import dataclass, field

from pipelines import Step

EXTENSIONS = {"file": ".txt", "link": ".txt", "flag": ".done", "directory": ""}


@dataclass
class Task:
    step: Step
    name: str
    output: str  # The path of the result, which under side/ is not declared.
    inputs: list = field(default_factory=list)
    stdin: str = ""
    deps: list = field(default_factory=list)
    operands: list = field(default_factory=list)  # The words that tell the tool what to read.
    paths: list = field(default_factory=list)  # The files and directories that those words must come to mean.


def output_of(step, sample):
    if step.product == "none":
        return f"side/{step.name}.{sample}"
    return f"out/{step.name}/{sample}{EXTENSIONS[step.product]}"


def samples_of(pipeline, step):
    return pipeline.samples if step.per_sample else ["all"]


def locate_raw(read, sample):
    """Returns the words by which a task refers to a raw input, and the paths that those words mean."""
    path = {"sample": f"raw/{sample}.txt", "ref": "ref.txt", "samples": "raw", "db": "db"}[read.source]
    return [{"pattern": "raw/*.txt", "globstar": "db/**/*.txt"}.get(read.way, path)], [path]


def locate_outputs(read, samples):
    """Returns the words by which a task refers to an earlier step's outputs, and the paths that those words mean."""
    paths = [output_of(read.source, sample) for sample in samples]
    if read.way == "pattern":
        return [output_of(read.source, "*")], paths
    if read.way == "parts":
        return [paths[0] + "/part*"], paths
    if read.way == "folder":
        return [f"out/{read.source.name}"], sorted(paths)
    return paths, paths


def task_of(pipeline, step, sample):
    """Builds the step's task for a sample, or for a placeholder that stands for the sample."""
    task = Task(step, f"{step.name}.{sample}", output_of(step, sample))
    # The declared inputs come first, so that {inputs} can stand for all of them.
    for read in sorted(step.reads, key=lambda read: read.way in ("named", "option", "stdin", "deps")):
        is_raw = isinstance(read.source, str)
        if is_raw:
            words, paths = locate_raw(read, sample)
        else:
            samples = [sample] if step.per_sample and read.source.per_sample else samples_of(pipeline, read.source)
            words, paths = locate_outputs(read, samples)
        task.paths += paths
        if read.way == "deps":
            task.deps += [f"{read.source.name}.{each}" for each in samples]
            task.operands += ["@" + word for word in words]
        elif read.way == "stdin":
            task.stdin = words[0]
            task.operands.append("-")
            if not is_raw and not pipeline.new_syntax:
                task.inputs += words
        elif read.way in ("named", "option"):
            task.operands.append(("--file=" if read.way == "option" else "") + words[0])
        else:
            task.inputs += words
            task.operands += words
    has_pattern = any("*" in word for word in task.inputs)
    if task.inputs and not task.stdin and (has_pattern or step.uses_placeholders):
        task.operands[:len(task.inputs)] = ["{inputs}"]
    return task


def tasks_of(pipeline):
    return [task_of(pipeline, step, sample) for step in pipeline.steps for sample in samples_of(pipeline, step)]


def lines_at(tree, path):
    """Returns the lines that the tool reads at a path of the tree, which maps the paths of files to their text."""
    if path.endswith(".done"):
        path = "side/" + path.removeprefix("out/").removesuffix(".done").replace("/", ".")
    files = [path] if path in tree else sorted(name for name in tree if name.startswith(path + "/"))
    return [line for name in files for line in tree[name].splitlines()]


def files_made_by(pipeline, task, tree):
    step = task.step
    if step.product == "link":
        return {task.output: tree[task.paths[0]]}
    words = [f"+p{step.parameter}"] + ([f"+level{pipeline.variable}"] if step.mentions_variable else [])
    body = " ".join(["(", *words, *(line for path in task.paths for line in lines_at(tree, path)), ")"])
    text = f"{task.name} v{step.version} e{pipeline.epoch}\n{body}\n"
    if step.product == "flag":
        return {task.output: "", f"side/{task.name}": text}
    if step.product == "directory":
        parts = {f"{task.output}/part{number}": f"{task.name} part{number}\n" for number in range(1, len(body) % 3 + 1)}
        return {f"{task.output}/part0": text, **parts}
    return {task.output: text}


def results_of(pipeline):
    """Returns the files that each task makes in a run from scratch, as {task name: {path: text}}."""
    tree = pipeline.files | {link: pipeline.files[target] for link, target in pipeline.links.items()}
    results = {}
    for task in tasks_of(pipeline):
        results[task.name] = files_made_by(pipeline, task, tree)
        tree |= results[task.name]
    return results
