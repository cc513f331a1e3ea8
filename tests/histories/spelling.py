"""Writes a pipeline as its user would: a shell script that calls run-task, a script for each step, and sheets."""

import json
import re
import shlex

from model import folder_of, task_of, units_of

BASH = "bash -eo pipefail"
PRINT = "run-task --print-tasks"


def command_of(step, task):
    """Returns the task's command, as a list of words or as the text of a script."""
    if step.delivery != "argument":
        output = "-"
    elif step.product == "none":
        output = "@" + task.output
    elif step.uses_placeholders and step.declaration == "output":
        output = "{outputs.1}" if step.is_maker else "{outputs}"
    else:
        output = task.output
    program = [f"./scripts/{step.name}.sh"] if step.spelling == "program" else ["sh", f"scripts/{step.name}.sh"]
    variable = ['"+$LEVEL"'] if step.mentions_variable else []
    words = [*program, task.name, output, f"+p{step.parameter}", *variable, *task.operands]
    if step.spelling in ("words", "program"):
        return words
    if step.delivery == "pipe":
        words += ["|", "cat", ">" + task.output]
    return " ".join(words + (["&&", "true"] if step.has_outer_shell else []))


def keys_of(step, task):
    """Returns the task as an object of taskutils-tasks(5)."""
    keys = {"name": task.name, "deps": task.deps, "inputs": task.inputs, "stdin": task.stdin, "retries": step.retries}
    if step.product != "none" and step.declaration != "stdout":
        slash = "/" if step.product == "directory" and step.uses_placeholders else ""
        keys["outputs" if step.declaration == "output" else step.declaration] = [task.output + slash]
    keys["subgraph"] = task.subgraph
    if step.delivery == "stdout":
        keys["stdout"] = task.output
    if step.spelling == "shell":
        keys["shell"] = BASH.split()
    keys["cmd"] = command_of(step, task)
    return {key: value for key, value in keys.items() if value}


def arguments_of(step, task):
    """Returns the task as arguments of run-task, quoted for the shell."""
    keys = keys_of(step, task)
    command = keys.pop("cmd")
    words = ["--shell", BASH] if keys.pop("shell", None) else []
    for key, values in keys.items():
        option = "--" + {"deps": "dep", "inputs": "input", "outputs": "output"}.get(key, key)
        for value in values if isinstance(values, list) else [values]:
            words += [option, str(value)]
    if isinstance(command, list):
        return shlex.join([*words, "--", *command])
    return shlex.join([*words, "--" if step.spelling == "shell" else "-c", command])


def line_of(step, task, caller):
    """Returns a line of shell that passes the task to the caller, or that prints the task as JSON."""
    if step.listing == "json":
        return "echo " + shlex.quote(json.dumps(keys_of(step, task)))
    return f"{caller} {arguments_of(step, task)}"


def lines_of(pipeline, step, caller):
    """Returns the lines of shell for the tasks of a step that is in no subgraph."""
    if step.listing == "each":
        caller, units = f"{caller} --each samples.txt", [("{}",)]
    elif step.listing == "group":
        caller, units = f"{caller} --table lanes.tsv --group-by sample", [("{sample}",)]
    elif step.listing == "table" and step.per_lane:
        caller, units = f"{caller} --table lanes.tsv", [("{sample}", "{lane}")]
    elif step.listing == "table":
        caller, units = f"{caller} --table samples.tsv", [("{sample}",)]
    else:
        units = units_of(pipeline, step, {})
    return [line_of(step, task_of(pipeline, step, unit, {}), caller) for unit in units]


def subgraph_lines(pipeline, maker):
    """Returns the lines of shell that print a maker's subgraph. They get its unit as arguments, and $items."""
    unit = tuple(f"${number}" for number in range(1, len(maker.axes) + 1))
    # A folder that is read must exist even when the maker has found no items.
    lines = [f"mkdir -p {shlex.quote(folder_of(step, (*unit, 'any')))}" for step in pipeline.steps
             if step.axes == (*maker.axes, maker.name) and "folder" in pipeline.ways_of_reading(step)]
    for step in (step for step in pipeline.steps if step.maker is maker):
        if step.listing == "each":
            line = line_of(step, task_of(pipeline, step, (*unit, "{}"), {}), f"{PRINT} --each - --allow-empty")
            lines.append(f"printf '%s\\n' $items | {line}")
        elif step.per_item:
            line = line_of(step, task_of(pipeline, step, (*unit, "$item"), {}), PRINT)
            lines.append(f"for item in $items; do {line}; done")
        else:
            lines.append(line_of(step, task_of(pipeline, step, unit, {}), PRINT))
    # shlex has put these variables inside single quotes, where the maker's shell would not expand them.
    return [re.sub(r"\$(\d|item\b)", r"""'"$\1"'""", line) for line in lines]


def pipeline_script(pipeline):
    """Returns the script that resumes the pipeline. Its arguments are further options for run-task."""
    resume = shlex.join(["run-task", "--log", pipeline.log, "--resume", *pipeline.options]) + ' "$@"'
    if pipeline.form == "graph":
        tasks = ["  " + line for step in pipeline.steps if not step.maker for line in lines_of(pipeline, step, PRINT)]
        lines = ["{", *tasks, f"}} | {resume} --graph -"]
    else:
        lines = [line for step in pipeline.steps for line in lines_of(pipeline, step, resume)]
    return "\n".join(["set -eo pipefail", f"export LEVEL=level{pipeline.variable}", *lines, ""])


def step_script(pipeline, step):
    role = "choosy-maker" if step.is_choosy else "maker" if step.is_maker else "plain"
    lines = ["#!/bin/sh", f"# This is draft {step.remark}.",
             f"version=v{step.version} product={step.product} habit={step.habit} role={role}"]
    if step.is_maker:
        lines += ["print_subgraph() {", *("  " + line for line in subgraph_lines(pipeline, step)), "}"]
    return "\n".join([*lines, '. "$HISTORY_CONTROL/tool.sh"', ""])


def user_files(pipeline):
    """Returns the text of every regular file that the user has written, apart from hand edits of outputs."""
    lanes = "sample\tlane\n" + "".join(f"{sample}\t{lane}\n" for sample, lane in pipeline.rows())
    return {
        **pipeline.files,
        **{f"scripts/{step.name}.sh": step_script(pipeline, step) for step in pipeline.steps},
        "samples.txt": "".join(f"{sample}\n" for sample in pipeline.samples),
        "samples.tsv": "sample\tnote\n" + "".join(f"{sample}\tfine\n" for sample in pipeline.samples),
        **({"lanes.tsv": lanes} if pipeline.has_group() else {}),
        "pipeline.sh": pipeline_script(pipeline),
    }
