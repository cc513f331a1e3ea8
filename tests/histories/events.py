"""Plays one history: rounds of edits, each followed by a run that succeeds, fails, is killed or is partial."""

import contextlib
import random
import shutil
import signal
import subprocess
from collections import Counter

import checks
import edits
import extended
import extended_edits
from checks import Broken
from features import changes_between, features_of
from model import results_of, tasks_of
from pipelines import draw_pipeline, hide_raw_inputs, sole_edges, weighted
from processes import TARGETS, wait_until
from project import Project, regular_files
from stage import Stage

MOMENTS = ["before", "midway", "midway", "after"]
SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGKILL]


class History:
    """The seed and the model decide every event, so a replay differs only in how parallel tasks interleave."""

    def __init__(self, seed, mode, new_syntax, is_extended, is_observed, directory, bookkeeping):
        self.rng = random.Random(f"{mode} {seed}" + " extended" * is_extended)
        self.mode, self.is_extended, self.directory, self.bookkeeping = mode, is_extended, directory, bookkeeping
        if is_extended:
            self.pipeline = extended.draw_pipeline(self.rng, mode != "local")
        else:
            self.pipeline = draw_pipeline(self.rng, mode != "local", new_syntax)
        self.is_observed = is_observed
        if is_observed:
            hide_raw_inputs(self.rng, self.pipeline)
            # The plan changes with every run. It must lie where --observe does not look, as in Python's cache.
            self.bookkeeping = bookkeeping = bookkeeping / "__pycache__"
        self.edits = extended_edits if is_extended else edits
        self.project = Project(directory / "project", self.pipeline)
        self.transcript, self.counts = [], Counter()
        self.stage = Stage(bookkeeping / "control", self.project, mode, self.transcript)
        self.features = features_of(self.pipeline)  # What this history has exercised, for the totals.
        self.results_at_last_resume = {}
        self.lasting_files = {}  # The last text of each output file that --clean must remove once its task has gone.
        self.is_up_to_date = False  # A whole run has succeeded, and nothing has happened since.
        self.tasks_with_kept_outputs = None

    def play(self):
        with contextlib.closing(self.stage):
            if self.mode in ("steps", "workers") and self.rng.random() < 0.5:
                self.stage.hold_allocation()
            for number in range(self.rng.randint(3, 5 if self.mode == "local" else 3)):
                for _ in range(self.rng.choice([1, 1, 2, 3]) if number else 0):
                    self.edit(self.edits.BETWEEN_RUNS)
                self.draw_event(is_first=number == 0)()
            if not self.is_up_to_date:
                self.resume()
            if self.rng.random() < 0.2:
                self.edit({edits.move_tree: 1})
                self.check_idle_resume("moved project ran a task")
            if self.is_observed and self.pipeline.form == "graph" and not self.is_extended:
                self.drop_an_edge()
        checks.originals_are_untouched(self.project)
        self.check_model()

    def draw_event(self, is_first):
        has_many_tasks = self.pipeline.form != "script"
        needs_wait = any(step.is_maker for step in self.pipeline.steps)
        name = weighted(self.rng, resume=16 if is_first else 6 if self.mode == "local" else 2, fail=2, kill=6,
                        edit_during_run=1, run_part=2 * has_many_tasks, interrupt_redo=has_many_tasks,
                        submit_twice=6 * (self.mode == "jobs" and not needs_wait),
                        redo_one=self.is_extended, clean=3 * (self.is_extended and not is_first))
        return getattr(self, name)

    def edit(self, weights):
        before = tasks_of(self.pipeline)
        name, description = edits.make_edit(self.rng, self.project, weights)
        self.transcript.append("* " + description)
        self.features |= set(changes_between(before, tasks_of(self.pipeline)))
        if hasattr(extended_edits, name):
            self.features.add(f"the edit {name}")
        self.counts["edits"] += 1
        self.is_up_to_date = False

    def draw_victim(self):
        """Picks a task that is likely to run. If there is none, an edit makes one."""
        while True:
            results = results_of(self.pipeline)
            stale = [task for task in tasks_of(self.pipeline)
                     if results[task.name] != self.results_at_last_resume.get(task.name)]
            if stale:
                return self.rng.choice(stale)
            self.edit({edits.edit_raw: 1, edits.edit_command: 1})

    def start(self, options=(), **fault):
        self.counts["resumes"] += 1
        self.is_up_to_date = False
        # Runs that overlap share a journal, which is checked against the outputs that the first of them found.
        if self.tasks_with_kept_outputs is None:
            keepers = [task for task in tasks_of(self.pipeline) if task.step.declaration == "keep"]
            self.tasks_with_kept_outputs = [task.name for task in keepers if (self.project.root / task.output).exists()]
        return self.stage.start(options, **fault)

    def start_to_gate(self, victim, options=(), waits=True):
        return self.start(options, fault="stop", victim=victim.name, moment=self.rng.choice(MOMENTS), waits=waits)

    def note_feature(self, what, task):
        if task.step.is_maker:
            self.features.add(f"{what} a maker")
        if task.step.maker:
            self.features.add(f"{what} a subgraph's task")

    def draw_word_for(self, task):
        """Returns the task's name or the path of its output, as --only, --skip and --redo take them."""
        by_path = self.is_extended and task.step.product != "none" and self.rng.random() < 0.3
        return task.output if by_path else task.name

    def all_names(self):
        return [task.name for task in tasks_of(self.pipeline)]

    def check_any_run(self, may_repeat=()):
        """Checks what must hold however a run has ended, and returns the run's journal."""
        self.stage.calm_down()
        journal = self.stage.read_journal()
        checks.attempts_are_single(journal, [*may_repeat, *checks.tasks_run_again(self.pipeline)])
        checks.kept_outputs_stayed(journal, self.tasks_with_kept_outputs or [])
        self.tasks_with_kept_outputs = None
        checks.user_bytes_are_intact(self.project)
        return journal

    def check_whole_run(self, status, may_repeat=()):
        """Checks a run that was asked for every task, and returns its journal."""
        if status == 0:
            # The results are due at the exit, so the check must not wait for any process that was left behind.
            checks.results_are_fresh(self.project)
        journal = self.check_any_run(may_repeat)
        if status == 0:
            self.check_idle_resume("second resume ran a task")
            self.counts["successes checked"] += 1
        return journal

    def check_idle_resume(self, check):
        self.require_success(self.stage.finish(self.start()[0]))
        checks.nothing_ran(self.check_any_run(), check)
        checks.results_are_fresh(self.project)

    def require_success(self, status):
        if status != 0:
            raise Broken("faultless run failed", f"it exited with {status}")

    def check_model(self):
        """Confirms the model by a local run from scratch on the final raw inputs."""
        self.transcript.append("* copy the user's files to a fresh directory")
        project = Project(self.directory / "clean" / "project", self.pipeline)
        stage = Stage(self.bookkeeping / "clean" / "control", project, "local", self.transcript)
        with contextlib.closing(stage):
            self.require_success(stage.finish(stage.start()[0]))
            checks.results_are_fresh(project, "clean run differs from the model")

    # The rest are the events. Each one leaves no process and no job alive.

    def resume(self, options=()):
        status = self.stage.finish(self.start(options)[0])
        self.require_success(status)
        journal = self.check_whole_run(status)
        self.results_at_last_resume, self.is_up_to_date = results_of(self.pipeline), True
        for task in tasks_of(self.pipeline):
            if task.step.product == "file" and task.step.declaration in ("output", "stdout"):
                self.lasting_files |= self.results_at_last_resume[task.name]
        return journal

    def fail(self):
        """Makes a task fail, in every attempt or in the first. The next run finds the fault mended."""
        victim, fault = self.draw_victim(), self.rng.choice(["fail", "fail-once"])
        status = self.stage.finish(self.start(fault=fault, victim=victim.name, moment=self.rng.choice(MOMENTS))[0])
        journal = self.check_whole_run(status, [victim.name] if victim.step.retries else [])
        self.counts["task failures"] += journal["failed"].total()
        if journal["failed"]:
            self.note_feature("a failure in", victim)
        if journal["failed"][victim.name] <= victim.step.retries:
            self.require_success(status)
        elif status == 0:
            raise Broken("failure went unnoticed", f"{victim.name} failed, and the run exited with 0")

    def kill(self, options=()):
        victim = self.draw_victim()
        target, number = self.rng.choice(TARGETS), self.rng.choice(SIGNALS)
        resumes_at_once = self.rng.random() < 0.5
        run, gate = self.start_to_gate(victim, options)
        tool = self.stage.await_arrival(run, gate)
        if tool:
            run.kill(target, number, tool)
            self.transcript.append(f"* send {number.name} to the {target}")
            self.counts[f"kills: {number.name} to {target}"] += 1
            self.note_feature("a kill in", victim)
        status = self.stage.finish(run)
        if not tool:
            self.require_success(status)
        may_repeat = [victim.name] if victim.step.retries else []
        if self.mode == "workers" and "supervisor" in target:
            may_repeat = self.all_names()  # The tasks of a lost worker run again elsewhere.
        if status != 0 and resumes_at_once:
            self.resume_beside_survivors()
        else:
            self.check_whole_run(status, may_repeat)

    def resume_beside_survivors(self):
        """Resumes without waiting for the last run's processes and jobs. While any is alive, run-task may refuse."""
        has_survivors = not self.stage.is_calm()
        may_repeat = self.all_names() + checks.tasks_run_again(self.pipeline)
        checks.attempts_are_single(self.stage.read_journal(), may_repeat)
        status = self.stage.finish(self.start()[0])
        if has_survivors:
            self.counts["resumes beside survivors" + (", refused" if status else "")] += 1
        else:
            self.require_success(status)
        self.check_whole_run(status, self.all_names() if has_survivors else [])

    def interrupt_redo(self):
        # A task that is out of the graph escapes the --redo, and may come back with its old result.
        for name in self.all_names():
            self.pipeline.epochs[name] = self.pipeline.epochs.get(name, 1) + 1
        self.transcript.append("* change what no task declares")
        self.counts["interrupted redos"] += 1
        self.kill(["--redo", "*"])

    def run_part(self):
        tasks = tasks_of(self.pipeline)
        # The first task needs no other, so a run that skips any later one still has a task.
        option = self.rng.choice(["--only", "--skip"]) if len(tasks) > 1 else "--only"
        task = self.rng.choice(tasks[1:] if option == "--skip" else tasks)
        self.counts["partial runs"] += 1
        self.note_feature(f"{option} of", task)
        self.require_success(self.stage.finish(self.start([option, self.draw_word_for(task)])[0]))
        if option == "--only":
            checks.results_are_fresh(self.project, "wrong result of --only", only=task.name)
        journal = self.check_any_run()
        if option == "--skip":
            checks.skipped_tasks_did_not_run(journal, self.pipeline, task)

    def redo_one(self):
        task = self.rng.choice(tasks_of(self.pipeline))
        self.note_feature("--redo of", task)
        if not self.resume(["--redo", self.draw_word_for(task)])["started"][task.name]:
            raise Broken("task was not redone", task.name)

    def clean(self):
        """Cleans, and resumes. The resume may run only what it runs in a copy of the project that is not cleaned."""
        # The runs of a copy could wait for ever for an allocation that this history holds.
        if self.mode != "local" or self.rng.random() < 0.4:
            self.resume()
        was_up_to_date = self.is_up_to_date
        due = set() if was_up_to_date else self.tasks_run_in_a_copy()
        self.project.give_up_hand_edits(checks.ASIDE)
        before = regular_files(self.project.root / "out")
        self.require_success(self.stage.finish(self.start(["--clean"])[0]))
        checks.nothing_ran(self.check_any_run(), "--clean ran a task")
        self.features.add("--clean when up to date" if was_up_to_date else "--clean with work to do")
        if before.keys() - regular_files(self.project.root / "out").keys():
            self.features.add("a --clean that removed old outputs")
        if was_up_to_date:
            checks.results_are_fresh(self.project, "--clean harmed a result")
            checks.nothing_is_left_to_clean(self.project, self.lasting_files)
        if extra := self.resume()["started"].keys() - due:
            raise Broken("--clean made a task run", ", ".join(sorted(extra)))

    def drop_an_edge(self):
        """Takes an --input away from a step that still reads the file. The run must fail, and say what to add."""
        if not (edges := sole_edges(self.pipeline)):
            return
        step, read = self.rng.choice(edges)
        read.way = "hidden"
        self.project.save()
        self.transcript.append(f"* {step.name} no longer declares what it reads of {read.source.name}")
        run, _ = self.start()
        status = self.stage.finish(run)
        self.check_any_run(self.all_names())
        if status == 0 or f"; add --input out/{read.source.name}/" not in run.messages.read_text():
            raise Broken("missing edge not named", f"the run exited with {status}")
        self.counts["missing edges named"] += 1
        read.way = "input"
        self.project.save()
        self.resume()

    def tasks_run_in_a_copy(self):
        self.transcript.append("* resume in a copy, which is then thrown away")
        copy = self.directory / f"copy{self.project.fresh_number()}"
        project = Project(copy / "project", self.pipeline)
        shutil.rmtree(project.root)
        subprocess.run(["cp", "-a", self.project.root, project.root], check=True)
        control = self.bookkeeping / copy.name / "control"
        with contextlib.closing(Stage(control, project, "local", self.transcript)) as stage:
            self.require_success(stage.finish(stage.start()[0]))
            return set(stage.read_journal()["started"])

    def edit_during_run(self):
        """Edits while a task stands at the gate. Only the next resume owes the results of that edit."""
        run, gate = self.start_to_gate(self.draw_victim())
        if self.stage.await_arrival(run, gate):
            self.counts["edits under live tasks"] += 1
        might_repeat = checks.tasks_run_again(self.pipeline)
        self.edit(self.edits.UNDER_LIVE_TASKS)
        gate.open()
        self.stage.finish(run)
        # The run may have begun on tasks that the edit has taken out of the pipeline.
        self.check_any_run([name for name in might_repeat if name not in self.all_names()])

    def submit_twice(self):
        """Submits without --wait, edits while one job stands at the gate, and submits again."""
        run, gate = self.start_to_gate(self.draw_victim(), waits=False)
        if not run.wait(self.stage.patience):
            raise Broken("hang", "the submission did not return")
        self.require_success(self.stage.finish(run))
        wait_until(lambda: gate.arrival(0) or self.stage.is_calm(), self.stage.patience, "a job to reach the gate")
        self.edit(self.edits.UNDER_LIVE_TASKS)
        self.counts["submissions beside live jobs"] += 1
        if self.rng.random() < 0.5:
            self.resume_beside_survivors()
        else:
            self.stage.finish(self.start(waits=False)[0])
            self.check_any_run(self.all_names())
