"""Names the features of groups and subgraphs that a history has, so that the totals show what was really played."""

from pipelines import Step


def features_of_read(step, source, way):
    if step.maker_that_hides(source):
        yield f"a gather after a maker, by {way}"
    elif source in step.makers:
        lifetime = "temp" if source.declaration == "temp" else "lasting"
        yield f"a subgraph that reads its maker's {lifetime} {source.product}"
    elif step.maker and step.maker is source.maker:
        yield "a subgraph whose tasks depend on each other"
    elif step.maker:
        yield "a subgraph that reads another task's " + ("temp file" if source.declaration == "temp" else "result")


def features_of(pipeline):
    features = set()
    for step in pipeline.steps:
        if step.listing == "group":
            features.add("a group")
        if step.is_maker:
            features.add("a subgraph")
            if step.maker:
                features.add("a nested subgraph")
            elif step.per_sample:
                features.add("a maker for each sample")
        for read in step.reads:
            if isinstance(read.source, Step):
                features.update(features_of_read(step, read.source, read.way))
    return features


def items_by_maker(tasks):
    items = {(task.step, task.unit): {} for task in tasks if task.step.is_maker}
    for task in tasks:
        if task.step.per_item:
            items[task.step.maker, task.unit[:-1]][task.unit[-1]] = None
    return {maker: list(found) for maker, found in items.items()}


def changes_between(tasks_before, tasks_after):
    """Yields what an edit has done to the subgraphs of the makers that it has left in the graph."""
    before, after = items_by_maker(tasks_before), items_by_maker(tasks_after)
    for maker in before.keys() & after.keys():
        old, new = before[maker], after[maker]
        if set(new) - set(old):
            yield "a subgraph that gained items"
        if set(old) - set(new):
            yield "a subgraph that lost " + ("some items" if new else "all items")
        if [item for item in old if item in new] != [item for item in new if item in old]:
            yield "a subgraph that was reordered"
