"""Starts a run, holds one of its tasks at a gate, and sends signals to the processes of that run and to no others."""

import contextlib
import os
import select
import signal
import subprocess
import time

from checks import Broken
from project import read

TARGETS = ["run-task", "process group", "task's shell", "supervisor", "run-task and supervisor"]


def wait_until(condition, seconds, what):
    """Polls for a state that no descriptor can report."""
    deadline, pause = time.monotonic() + seconds, 0.002
    while not condition():
        if time.monotonic() > deadline:
            raise Broken("hang", f"waited {seconds} seconds for {what}")
        time.sleep(pause)
        pause = min(pause * 2, 0.2)


def proc_file(pid, name):
    try:
        return read(f"/proc/{pid}/{name}") or ""
    except OSError:
        return ""


def state_and_parent(pid):
    fields = proc_file(pid, "stat").rpartition(")")[2].split()
    return (fields[0], int(fields[1])) if fields else ("Z", 0)


def program_of(pid):
    try:
        return os.path.basename(os.readlink(f"/proc/{pid}/exe"))
    except OSError:
        return ""


def shell_and_supervisor(pid):
    """Climbs from the tool to the outermost shell of its task. The parent of that shell is the supervisor."""
    while program_of(parent := state_and_parent(pid)[1]) in ("sh", "dash", "bash"):
        pid = parent
    return pid, parent


class Gate:
    """Two FIFOs. A task writes its pid to one when it has reached the gate, and then waits for a line on the other."""

    def __init__(self, path):
        self.path = path
        os.mkfifo(path)
        os.mkfifo(f"{path}.reached")
        self.door = os.open(path, os.O_RDWR)
        self.reached = os.open(f"{path}.reached", os.O_RDWR)

    def arrival(self, seconds):
        """Returns the pid of the tool that has reached the gate, or None if none does in time."""
        return int(os.read(self.reached, 32)) if select.select([self.reached], [], [], seconds)[0] else None

    def open(self):
        os.write(self.door, b"\n")

    def close(self):
        os.close(self.door)
        os.close(self.reached)


class Run:
    """A command in a session of its own. Its leader is reaped only by close(), so the session's id is not reused."""

    def __init__(self, launcher, command, directory, environment, messages):
        self.messages = messages
        # salloc exits with 0 when a signal has killed its command, so under a launcher only this file proves success.
        self.proof = f"{messages}.succeeded" if launcher else None
        if launcher:
            command = [*launcher, "sh", "-c", '"$@" && : >"$0"', self.proof, *command]
        self.mark = f"HISTORY_CONTROL={environment['HISTORY_CONTROL']}"
        with open(messages, "ab") as file:
            self.leader = subprocess.Popen(command, cwd=directory, env=environment, start_new_session=True,
                                           stdin=subprocess.DEVNULL, stdout=file, stderr=file)
        self.ended = os.pidfd_open(self.leader.pid)

    def wait(self, seconds, gate=None):
        """Waits until the command ends or a task reaches the gate, and says whether either happened in time."""
        return bool(select.select([self.ended] + ([gate.reached] if gate else []), [], [], seconds)[0])

    def status(self):
        result = os.waitid(os.P_PID, self.leader.pid, os.WEXITED | os.WNOWAIT)
        status = result.si_status + (0 if result.si_code == os.CLD_EXITED else 128)
        return 128 if status == 0 and self.proof and not os.path.exists(self.proof) else status

    def members(self):
        """Lists the living processes of the session."""
        pids = []
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with contextlib.suppress(OSError):
                if os.getsid(pid) == self.leader.pid and state_and_parent(pid)[0] != "Z":
                    pids.append(pid)
        return pids

    def driver(self):
        """Returns the pid of the run-task that the pipeline's script is waiting for, or None if that has gone."""
        members = self.members()
        for pid in members:
            parent = state_and_parent(pid)[1]
            is_outermost = parent in members and "pipeline.sh" in proc_file(parent, "cmdline").split("\0")
            if is_outermost and "--resume" in proc_file(pid, "cmdline").split("\0"):
                return pid
        return None

    def kill(self, target, number, tool):
        """Signals one of TARGETS while the tool waits at the gate."""
        shell, supervisor = shell_and_supervisor(tool)
        driver = self.driver()
        pids = {"task's shell": [shell], "supervisor": [supervisor], "run-task and supervisor": [driver, supervisor]}
        pids = pids.get(target, [driver])
        # Only the processes that this history started have its control directory in their environment.
        if not all(pid and self.mark in proc_file(pid, "environ").split("\0") for pid in pids):
            raise LookupError(f"the {target} is not among the processes of this history")
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(-os.getpgid(pid) if target == "process group" else pid, number)

    def close(self):
        for pid in self.members():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.leader.wait()
        os.close(self.ended)
