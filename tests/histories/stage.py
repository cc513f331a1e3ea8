"""Runs a project's pipeline in one mode, here or on Slurm, and reads the journal that its tasks write."""

import fcntl
import os
import shlex
import shutil
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

from checks import Broken
from processes import Gate, Run, wait_until
from project import read, write

SALLOC = ["salloc", "-Q", "-N2", "-n4"]
MODES = {"local": [], "steps": ["--slurm"], "workers": ["--slurm", "--workers"], "jobs": ["--slurm", "--wait"]}


def is_locked(path):
    with open(path) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


class Stage:
    def __init__(self, control, project, mode, transcript):
        self.control, self.project, self.mode, self.transcript = control, project, mode, transcript
        self.patience = 60 if mode == "local" else 240  # A wait of more seconds than this is a hang.
        # A run may rightly wait for a task that stands at a gate, so the gate opens after this many seconds.
        self.grace = 0.3 if mode == "local" else 2
        self.runs, self.gates, self.count, self.journal_offset = [], [], 0, 0
        self.allocation = None
        self.home = project.root.parent  # The project may move, but stays inside this directory.
        (control / "locks").mkdir(parents=True)
        shutil.copy(Path(__file__).with_name("tool.sh"), control)
        self.environment = {name: value for name, value in os.environ.items()
                            if name == "SLURM_CONF" or not name.startswith(("RUN_TASK_", "SLURM_", "MAKE"))}
        self.environment |= {"HISTORY_CONTROL": str(control), "RUN_TASK_LOCKS": str(control / "leases"), "LC_ALL": "C"}

    def hold_allocation(self):
        """Makes all later runs share one allocation, in which the steps of a killed run can live on."""
        self.allocation = subprocess.Popen([*SALLOC, "sh", "-c", "env | grep ^SLURM_; echo; cat"], text=True,
                                           cwd=self.control, env=self.environment, start_new_session=True,
                                           stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        while line := self.allocation.stdout.readline().rstrip("\n"):
            name, _, value = line.partition("=")
            self.environment[name] = value
        if "SLURM_JOB_ID" not in self.environment:
            raise RuntimeError("salloc granted no allocation")
        self.transcript.append(f"# All runs are inside one {shlex.join(SALLOC)}.")

    def start(self, options=(), fault="none", victim="", moment="", waits=True):
        """Starts a resume, and returns it with its gate, if it has one. The faults are those of tool.sh."""
        self.count += 1
        gate_path = self.control / f"gate{self.count}"
        gate = Gate(gate_path) if fault == "stop" else None
        if gate:
            self.gates.append(gate)
        epochs = " ".join(f"{name}={epoch}" for name, epoch in self.project.pipeline.epochs.items())
        plan = {"epochs": epochs, "fault": fault, "victim": victim, "moment": moment, "gate": str(gate_path)}
        write(self.control / "plan", "".join(f"{key}={shlex.quote(plan[key])}\n" for key in plan), "by a rename")
        command = ["bash", "pipeline.sh", *(word for word in MODES[self.mode] if waits or word != "--wait"), *options]
        salloc = SALLOC if self.mode in ("steps", "workers") and not self.allocation else []
        remark = f"  # {victim} is to {fault} {moment}" if victim else ""
        self.transcript.append(f"$ {shlex.join(salloc + command)}{remark}")
        run = Run(salloc, command, self.project.root, self.environment, self.control / f"messages{self.count}")
        self.runs.append(run)
        return run, gate

    def await_arrival(self, run, gate):
        """Returns the pid of the tool once it stands at the gate, or None if the run ends without that task."""
        if not run.wait(self.patience, gate):
            raise Broken("hang", "the run neither ended nor reached the gate")
        return gate.arrival(0)

    def finish(self, run):
        """Waits for a run to end, and returns its exit status."""
        if self.gates and not run.wait(self.grace):
            self.open_gates()
        has_ended = run.wait(self.patience)
        self.transcript += ["    " + line for line in read(run.messages).splitlines()]
        if not has_ended:
            raise Broken("hang", f"the run did not end in {self.patience} seconds")
        self.transcript.append(f"    (exit {run.status()})")
        self.project.refresh()
        return run.status()

    def open_gates(self):
        for gate in self.gates:
            gate.open()

    def squeue(self, *options):
        return subprocess.run(["squeue", "-h", *options], env=self.environment, check=True, text=True,
                              stdout=subprocess.PIPE).stdout.splitlines()

    def slurm_ids(self):
        """Lists the jobs that this history's runs have left in the queue, or their steps in a held allocation."""
        if self.mode == "local":
            return []
        if self.allocation:
            steps = self.squeue("--steps", "-j", self.environment["SLURM_JOB_ID"], "-o", "%i")
            return [step for step in steps if step.partition(".")[2].isdigit()]
        jobs = [line.split(" ", 1) for line in self.squeue("-o", "%F %Z")]
        return sorted({job for job, directory in jobs if Path(directory).is_relative_to(self.home)})

    def is_calm(self):
        """Says whether every process, step and job of the earlier runs has ended."""
        return not (any(run.members() for run in self.runs) or self.slurm_ids()
                    or any(is_locked(path) for path in (self.control / "locks").iterdir()))

    def calm_down(self):
        """Lets whatever has survived run to its end."""
        self.open_gates()
        wait_until(self.is_calm, self.patience, "the processes and jobs of the run to end")
        self.project.refresh()
        self.close_runs()

    def close_runs(self):
        for each in self.runs + self.gates:
            each.close()
        self.runs, self.gates = [], []

    def read_journal(self):
        """Returns what the tasks have noted since the last call, as {note: {task name: count}}."""
        text = (read(self.control / "journal") or "")[self.journal_offset:]
        self.journal_offset += len(text)
        journal = defaultdict(Counter)
        for line in text.splitlines():
            note, name = line.split()
            journal[note][name] += 1
        self.transcript.append(f"    (started: {' '.join(journal['started'].elements()) or 'nothing'})")
        return journal

    def close(self):
        self.close_runs()
        if self.allocation:
            self.allocation.communicate()
        elif jobs := self.slurm_ids():
            subprocess.run(["scancel", *jobs], env=self.environment, check=False)
