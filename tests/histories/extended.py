"""Draws a pipeline that has groups or subgraphs. pipelines.py draws the plain ones, whose seeds must not change."""

from pipelines import (
    Read,
    Step,
    draw_listing,
    draw_output,
    draw_spelling,
    draw_without_steps,
    drop_some_declarations,
    ways_to_read,
    weighted,
    work_list_of,
)

LANE_NAMES = "1234"
ITEM_NAMES = "wxyz"


def can_list(reader, source):
    """Says whether the source's tasks that the reader needs can be named before any maker has run."""
    shared = reader.shared_axes(source)
    rest = source.axes[shared:]
    if rest == ("lane",):
        return reader.listing == "group"
    return set(rest) <= {"sample", "lane"}


def ways_across_subgraphs(pipeline, reader, source):
    """Narrows the ways to read a source to those that work where the reader or the source has lanes or items."""
    ways = ways_to_read(pipeline, reader, source)
    if source == "lane":
        return [way for way in ways if way != "stdin" or reader.per_lane]
    if not isinstance(source, Step):
        return ways
    barred = set()
    hider = reader.maker_that_hides(source)
    if hider and not can_list(reader, hider):
        return []
    # A hidden task cannot be named, and a subgraph's task does not run again merely because its maker has.
    if hider or source in reader.makers:
        barred.add("deps")
    if not can_list(reader, source):
        barred |= {"input", "deps"}
    # A pattern that matches nothing is refused, unless its task comes after a subgraph.
    varied = source.axes[reader.shared_axes(source):]
    if not hider and any(maker.name in varied and not maker.always_finds_items for maker in source.makers):
        barred.add("pattern")
    if len(varied) > 1:
        barred.add("folder")  # The outputs lie in several folders.
    if source.product == "directory" and source.name in reader.axes and "input" in ways:
        ways += ["piece"] * 4
    return [way for way in ways if way not in barred]


def draw_reads(rng, pipeline, step, wanted):
    """Lets the step read the wanted source, if there is a way to, and sometimes others."""
    raws = ["sample" if step.per_sample else "samples", "ref", "db"]
    raws += ["lane"] * (step.per_lane or step.listing == "group")
    if step.product == "link":
        targets = [source for source in pipeline.steps if source.axes == step.axes[:len(source.axes)]
                   and source.product in ("file", "link") and source.declaration != "temp"
                   and "input" in ways_across_subgraphs(pipeline, step, source)]
        step.reads.append(Read(wanted if wanted in targets else rng.choice([*targets, "ref"]), "input"))
        return
    others = [source for source in [*pipeline.steps, *pipeline.steps, *raws] if source != wanted]
    for source in dict.fromkeys([wanted or raws[0], *rng.sample(others, rng.choice([0, 1, 1, 2]))]):
        if ways := ways_across_subgraphs(pipeline, step, source):
            step.reads.append(Read(source, rng.choice(ways)))
    if step.is_maker:
        step.reads.append(Read("work", "input"))


def add_step(rng, pipeline, wanted, per_sample, is_last=False, **traits):
    """Appends a step with the given traits, which reads the wanted source, and draws the rest of the step."""
    if traits.get("is_maker"):
        product = weighted(rng, file=4, directory=6, none=1)
    else:
        product = weighted(rng, file=12, directory=3, link=1, flag=1, none=1)
    step = Step(f"s{len(pipeline.steps) + 1}", per_sample, product, **traits)
    draw_output(rng, pipeline, step, is_last)
    if step.maker and step.habit == "scratch":
        step.habit = "overwrite"  # Once the subgraph is empty, a pattern would find a killed task's scratch file.
    draw_reads(rng, pipeline, step, wanted)
    if step.maker:
        step.listing = rng.choice(["options", "json"] + ["each"] * 2 * step.per_item)
    elif step.per_lane:
        step.listing = rng.choice(["table", "table", "json"])
    elif step.listing != "group":
        draw_listing(rng, pipeline, step)
    draw_spelling(rng, pipeline, step)
    pipeline.steps.append(step)
    return step


def add_group(rng, pipeline):
    """Appends a step that merges each sample's lanes, usually after a step for each lane."""
    pipeline.files |= {f"lanes/{lane}.txt": f"lane{lane}:000\n" for lane in "0" + LANE_NAMES}
    pipeline.lanes = [(sample, lane) for sample in pipeline.samples
                      for lane in rng.sample(LANE_NAMES, rng.randint(1, 2))]
    if rng.random() < 0.5:
        rng.shuffle(pipeline.lanes)
    source = add_step(rng, pipeline, "lane", True, per_lane=True) if rng.random() < 0.75 else "lane"
    return add_step(rng, pipeline, source, True, listing="group")


def add_maker(rng, pipeline, wanted, per_sample, may_nest, outer=None):
    """Appends a maker and the steps of its subgraph, and returns the last of those steps."""
    kind = weighted(rng, plain=4, choosy=4, never_empty=2)
    maker = add_step(rng, pipeline, wanted, per_sample, is_maker=True, is_choosy=kind == "choosy",
                     always_finds_items=kind == "never_empty", maker=outer, per_item=outer is not None)
    lengths = [0, 1, 2, 2, 2, 2, 3] if may_nest and kind != "never_empty" else [1, 2, 2]
    items = rng.sample(ITEM_NAMES, rng.choice(lengths))
    pipeline.files[work_list_of(maker)] = "".join(f"{item}\n" for item in items)
    last = maker
    nests = may_nest and rng.random() < 0.3
    for _ in range(rng.randint(0, 1) if nests else rng.choice([1, 1, 2])):
        last = add_step(rng, pipeline, last, per_sample, maker=maker, per_item=True)
    if nests:
        last = add_maker(rng, pipeline, last, per_sample, False, maker)
    if rng.random() < (0.7 if maker.always_finds_items else 0.15):
        last = add_step(rng, pipeline, last, per_sample, maker=maker)
    return last


def draw_pipeline(rng, on_slurm):
    pipeline = draw_without_steps(rng, "graph", on_slurm, new_syntax=True)
    shape = weighted(rng, group=2, subgraph=6, both=1 if on_slurm else 2)
    last = None
    if shape != "subgraph":
        last = add_group(rng, pipeline)
    elif rng.random() < 0.6:
        last = add_step(rng, pipeline, last, rng.random() < 0.6)
    if shape != "group":
        last = add_maker(rng, pipeline, last, rng.random() < 0.5, may_nest=True)
        if not on_slurm and rng.random() < 0.15:
            last = add_maker(rng, pipeline, last, False, may_nest=False)
        if rng.random() < 0.3:
            last = add_step(rng, pipeline, last, last.per_sample)
    add_step(rng, pipeline, last, False, is_last=True)
    drop_some_declarations(rng, pipeline)
    return pipeline
