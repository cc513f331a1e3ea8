"""Writes a pipeline as its user would: a shell script that calls run-task, a script for each step, and sheets."""

import json
import shlex

from model import samples_of, task_of

BASH = "bash -eo pipefail"


def command_of(step, task):
    """Returns the task's command, as a list of words or as the text of a script."""
    if step.delivery != "argument":
        output = "-"
    elif step.product == "none":
        output = "@" + task.output
    else:
        output = "{outputs}" if step.uses_placeholders and step.declaration == "output" else task.output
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


def lines_of(pipeline, step, caller):
    """Returns the lines of shell that pass the step's tasks to the caller, or that print the tasks as JSON."""
    if step.listing == "each":
        return [f"{caller} --each samples.txt {arguments_of(step, task_of(pipeline, step, '{}'))}"]
    if step.listing == "table":
        return [f"{caller} --table samples.tsv {arguments_of(step, task_of(pipeline, step, '{sample}'))}"]
    tasks = [task_of(pipeline, step, sample) for sample in samples_of(pipeline, step)]
    if step.listing == "json":
        return ["echo " + shlex.quote(json.dumps(keys_of(step, task))) for task in tasks]
    return [f"{caller} {arguments_of(step, task)}" for task in tasks]


def pipeline_script(pipeline):
    """Returns the script that resumes the pipeline. Its arguments are further options for run-task."""
    resume = shlex.join(["run-task", "--log", pipeline.log, "--resume", *pipeline.options]) + ' "$@"'
    if pipeline.form == "graph":
        tasks = ["  " + line for step in pipeline.steps for line in lines_of(pipeline, step, "run-task --print-tasks")]
        lines = ["{", *tasks, f"}} | {resume} --graph -"]
    else:
        lines = [line for step in pipeline.steps for line in lines_of(pipeline, step, resume)]
    return "\n".join(["set -eo pipefail", f"export LEVEL=level{pipeline.variable}", *lines, ""])


def step_script(step):
    return (f"#!/bin/sh\n# This is draft {step.remark}.\n"
            f"version=v{step.version} product={step.product} habit={step.habit}\n"
            '. "$HISTORY_CONTROL/tool.sh"\n')


def user_files(pipeline):
    """Returns the text of every regular file that the user has written, apart from hand edits of outputs."""
    return {
        **pipeline.files,
        **{f"scripts/{step.name}.sh": step_script(step) for step in pipeline.steps},
        "samples.txt": "".join(f"{sample}\n" for sample in pipeline.samples),
        "samples.tsv": "sample\tnote\n" + "".join(f"{sample}\tfine\n" for sample in pipeline.samples),
        "pipeline.sh": pipeline_script(pipeline),
    }
