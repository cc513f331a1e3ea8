"""Describes a pipeline, and draws one at random from among those that the promise covers."""

from dataclasses import dataclass, field

SAMPLE_NAMES = "ABCDEFGH"
# Every sensible order of a recursive match sorts these paths alike.
DATABASE_FILES = ["db/a.txt", "db/b.txt", "db/m/c.txt", "db/m/n/d.txt"]


@dataclass
class Read:
    """One thing that a step reads.

    The source is an earlier Step, or a raw input: "sample" (the task's own), "samples" (all), "ref", "db", "lane"
    (those of the task's rows in the sheet of lanes) or "work" (the list of items that a maker chooses from).
    The ways to read a source are:

      input     each file or directory is declared
      named     the file is only a word of the command
      option    the file is only named, after an equals sign
      stdin     the file is the standard input
      pattern   a pattern matches the files
      globstar  a pattern with ** matches the files
      parts     a pattern matches the files inside one output directory
      piece     the one file that a maker's output directory has for the task's item is declared
      folder    the directory that holds the files is declared
      deps      the task names the source's tasks in deps, and reads their results without declaring them
      hidden    nothing declares or names the file or the directory, so only --observe can know of it
    """

    source: object
    way: str


@dataclass(eq=False)
class Step:
    """A rule that makes one task for each unit.

    A unit is a tuple with a value for each of the step's axes: () for a single task, ("A",) for a sample, ("A", "2")
    for one of its lanes, or ("A", "x") for an item that the sample's maker has found.
    """

    name: str
    per_sample: bool
    product: str  # file, directory, link, flag, or none for a task that declares no output
    reads: list = field(default_factory=list)
    declaration: str = "output"  # output, temp, keep, or stdout where the redirection alone declares the file
    delivery: str = "argument"  # How the result gets into the file: argument, stdout or pipe.
    habit: str = "overwrite"  # overwrite, append, skip (an existing output), scratch, or late (a background writer)
    listing: str = "json"  # Where the tasks come from: each, table, group, options (a call for each task) or json.
    spelling: str = "words"  # words, program, shell (with --shell), or default (a script for the default shell)
    uses_placeholders: bool = False
    mentions_variable: bool = False
    has_outer_shell: bool = False  # The script's shell stays alive as the parent of the tool.
    retries: int = 0
    version: int = 1  # This is in the step's script file, and changes the result.
    remark: int = 1  # This is in the step's script file, and changes no result.
    parameter: int = 1  # This is in the command.
    per_lane: bool = False
    is_maker: bool = False  # Each of the step's tasks writes a subgraph.
    is_choosy: bool = False  # The maker passes over some items of its list, depending on all that it reads.
    always_finds_items: bool = False  # The maker is not choosy, and its list is never empty.
    maker: "Step | None" = None  # The step whose subgraphs hold this step's tasks.
    per_item: bool = False  # A subgraph has one of these tasks for each item, and otherwise just one.

    @property
    def axes(self):
        """Names what the tasks differ in. The axis of a maker's items has the maker's name."""
        if self.maker:
            return self.maker.axes + (self.maker.name,) * self.per_item
        return ("sample",) * self.per_sample + ("lane",) * self.per_lane

    @property
    def makers(self):
        """Lists the steps whose subgraphs enclose this step, from the outermost inwards."""
        return [*self.maker.makers, self.maker] if self.maker else []

    def shared_axes(self, source):
        """Counts the leading axes in which a task of this step agrees with the source's tasks that it reads."""
        return sum(mine == theirs for mine, theirs in zip(self.axes, source.axes))

    def maker_that_hides(self, source):
        """Returns the step that a task of this step must depend on to see the source's tasks, if there is one."""
        return next((maker for maker in source.makers if maker not in self.makers), None)


@dataclass
class Pipeline:
    """The steps, with the raw inputs and settings as they are now. Edits change this object."""

    form: str  # graph, list or script
    new_syntax: bool
    log: str
    options: list
    samples: list
    steps: list = field(default_factory=list)
    files: dict = field(default_factory=dict)  # The text of each raw file, by path.
    links: dict = field(default_factory=dict)  # The target of each raw symbolic link, by path.
    variable: int = 1  # The value of $LEVEL.
    # A result depends on its task's epoch in a way that run-task cannot see, so only --redo may change the epoch.
    epochs: dict = field(default_factory=dict)
    lanes: list = field(default_factory=list)  # Pairs of a sample and a lane, which outlast a sample that is dropped.

    def has_group(self):
        return any(step.listing == "group" for step in self.steps)

    def rows(self):
        """Lists the rows of the sheet of lanes. A sample that has been given no lane has lane 0."""
        rows = [row for row in self.lanes if row[0] in self.samples]
        return rows + [(sample, "0") for sample in self.samples if sample not in dict(rows)]

    def ways_of_reading(self, source):
        return {read.way for step in self.steps for read in step.reads if read.source == source}


def work_list_of(maker):
    return f"work/{maker.name}.txt"


def weighted(rng, **weights):
    return rng.choices(list(weights), list(weights.values()))[0]


def ways_to_read_step(pipeline, reader, source):
    """Lists the ways in which the promise lets the reader use the source's results."""
    is_graph = pipeline.form == "graph"
    reads_one = reader.shared_axes(source) == len(source.axes)
    if source.product == "none":
        return ["deps"]
    # A temp file goes once its declared readers are done, so a task that only follows by deps could miss it.
    earlier_ways = pipeline.ways_of_reading(source)
    if source.declaration == "temp" and "deps" in earlier_ways:
        return ["deps"]
    ways = ["input", "input"]
    if is_graph and not (source.declaration == "temp" and earlier_ways):
        ways.append("deps")
    if reads_one and source.product in ("file", "link"):
        ways.append("stdin")
    if reads_one and source.product == "directory":
        ways.append("parts")
    # Only a graph knows which of the files on the disk are the outputs of its present tasks.
    if is_graph and not reads_one:
        ways += ["pattern"] * 4
        # A scratch file in a folder cannot be told from a raw input, and run-task refuses a folder of temp files.
        if source.product != "flag" and source.habit != "scratch" and source.declaration != "temp":
            ways += ["folder"] * 2
    return ways


def ways_to_read(pipeline, step, source):
    if isinstance(source, Step):
        ways = ways_to_read_step(pipeline, step, source)
    elif source == "samples":
        ways = ["pattern", "folder"]
    elif source == "db":
        ways = ["folder", "globstar"] if pipeline.new_syntax else ["folder"]
    else:
        ways = ["input", "input", "input", "named", "option", "stdin"]
    # A pattern needs {inputs}, and the manual does not say whether {inputs} includes the standard input.
    patterns = {"pattern", "globstar", "parts"}
    taken = {read.way for read in step.reads}
    if taken & (patterns | {"stdin"}):
        ways = [way for way in ways if way != "stdin"]
    if "stdin" in taken:
        ways = [way for way in ways if way not in patterns]
    return ways


def draw_reads(rng, pipeline, step):
    raw = "sample" if step.per_sample else "samples"
    if step.product == "link":
        targets = [source for source in pipeline.steps if source.per_sample == step.per_sample
                   and source.product in ("file", "link") and source.declaration != "temp"]
        step.reads.append(Read(rng.choice(targets + ["sample" if step.per_sample else "ref"]), "input"))
        return
    first = pipeline.steps[-1] if pipeline.steps else raw
    others = [source for source in [*pipeline.steps, raw, "ref", "db"] if source != first]
    sources = [first] if rng.random() < 0.85 else []
    for source in sources + rng.sample(others, rng.choice([0, 1, 1, 2]) if sources else 1):
        step.reads.append(Read(source, rng.choice(ways_to_read(pipeline, step, source))))


def draw_output(rng, pipeline, step, is_last):
    if step.product in ("file", "directory"):
        step.declaration = weighted(rng, output=7, temp=0 if is_last else 3, keep=1 if pipeline.new_syntax else 0)
        if step.declaration == "keep":
            step.product = "file"  # The tool does not remove old parts, as it would have to in a kept directory.
        else:
            step.habit = weighted(rng, overwrite=10, append=2, skip=2, scratch=3, late=1)
    if step.product == "file" and step.declaration != "keep" and step.habit == "overwrite":
        step.delivery = weighted(rng, argument=2, stdout=2, pipe=1)


def draw_listing(rng, pipeline, step):
    if pipeline.form == "script":
        step.listing = "options"
    elif pipeline.form == "list":
        step.listing = rng.choice(["each", "table"])
    elif not step.per_sample:
        step.listing = rng.choice(["options", "json"])
    elif any(read.way == "deps" and read.source.per_sample for read in step.reads):
        step.listing = "json"  # The extended pipelines have placeholders in --dep.
    else:
        step.listing = rng.choice(["each", "table", "json"])


def draw_spelling(rng, pipeline, step):
    scripts = ["shell", "default", "default"] if pipeline.new_syntax or step.listing == "json" else ["shell"]
    step.spelling = rng.choice(scripts if step.delivery == "pipe" else scripts + ["words", "program"])
    if step.spelling in scripts:
        step.mentions_variable = rng.random() < 0.4
        step.has_outer_shell = rng.random() < 0.5
    step.uses_placeholders = rng.random() < 0.5
    step.retries = int(rng.random() < 0.25)


def drop_some_declarations(rng, pipeline):
    """Lets some tasks rely on the rule that stdout is the output of a task that declares no other."""
    for step in pipeline.steps:
        ways = pipeline.ways_of_reading(step)
        # The stdout of a failed attempt may be kept beside the new one, where a reader of the folder would find it.
        is_allowed = "folder" not in ways and not step.is_maker and (pipeline.new_syntax or not ways)
        if step.delivery == "stdout" and step.declaration == "output" and is_allowed and rng.random() < 0.5:
            step.declaration = "stdout"


def draw_raw_inputs(rng, pipeline):
    for path in ["ref.txt", *(f"raw/{sample}.txt" for sample in pipeline.samples)]:
        if rng.random() < 0.25:
            pipeline.links[path] = "store/" + path.replace("/", "-")
        pipeline.files[pipeline.links.get(path, path)] = f"{path}:000\n"
    for path in DATABASE_FILES[:1] + rng.sample(DATABASE_FILES[1:], 2):
        pipeline.files[path] = f"{path}:000\n"


def draw_without_steps(rng, form, on_slurm, new_syntax):
    samples = rng.sample(SAMPLE_NAMES, 2 if on_slurm else rng.randint(2, 3))
    if rng.random() < 0.8:
        samples.sort()
    options = []
    if form != "script":
        options += [] if on_slurm else ["-j", str(rng.randint(1, 3))]
        options += ["--on-failure", "skip"] if rng.random() < 0.3 else []
    pipeline = Pipeline(form, new_syntax, rng.choice(["run.jsonl", "run.jsonl", "log/"]), options, samples)
    draw_raw_inputs(rng, pipeline)
    return pipeline


def hide_raw_inputs(rng, pipeline):
    """Leaves most raw inputs for --observe to find. A step that only links to a file never reads it."""
    pipeline.options.append("--observe")
    for step in pipeline.steps:
        for read in step.reads:
            if isinstance(read.source, str) and step.product != "link" and rng.random() < 0.85:
                read.way = "hidden"


def sole_edges(pipeline):
    """Lists the steps, each with one of its reads, that would not depend on that read's source without it."""
    def depends(step, source, without):
        return any(isinstance(read.source, Step) and read is not without
                   and (read.source is source or depends(read.source, source, without)) for read in step.reads)

    return [(step, read) for step in pipeline.steps for read in step.reads
            if isinstance(read.source, Step) and read.way == "input" and read.source.product == "file"
            and step.product != "link" and not depends(step, read.source, read)]


def draw_pipeline(rng, on_slurm, new_syntax):
    """Draws a pipeline. One for Slurm is smaller, because every task takes longer to start there."""
    form = weighted(rng, graph=15, list=2, script=0 if on_slurm else 3)
    pipeline = draw_without_steps(rng, form, on_slurm, new_syntax)
    count = 1 if form == "list" else rng.randint(2, 4 if form == "graph" and not on_slurm else 3)
    for number in range(1, count + 1):
        # Single commands have no prerequisites, so nothing in a script can follow a flag or a task with no output.
        unseen = 0 if form == "script" else 2
        product = weighted(rng, file=11, directory=4, link=2, flag=unseen, none=unseen)
        chance_per_sample = 1 if form == "list" else 0.85 if number == 1 else 0.2 if number == count else 0.55
        step = Step(f"s{number}", rng.random() < chance_per_sample, product)
        draw_output(rng, pipeline, step, number == count)
        draw_reads(rng, pipeline, step)
        draw_listing(rng, pipeline, step)
        draw_spelling(rng, pipeline, step)
        pipeline.steps.append(step)
    drop_some_declarations(rng, pipeline)
    return pipeline
