"""The changes that a user makes to lanes and subgraphs. They work as those of edits.py do."""

import json

import edits
from extended import ITEM_NAMES, LANE_NAMES
from model import tasks_of
from pipelines import work_list_of
from project import read


def save_rows(project, rows):
    pipeline = project.pipeline
    pipeline.lanes = rows + [row for row in pipeline.lanes if row[0] not in pipeline.samples]
    project.save()
    return "; the rows are " + " ".join(sample + lane for sample, lane in pipeline.rows())


def rows_in_use(pipeline):
    return pipeline.rows() if pipeline.has_group() else []


def add_lane(rng, project):
    rows = rows_in_use(project.pipeline)
    row = rng.choice(project.pipeline.samples), rng.choice(LANE_NAMES)
    if not rows or row in rows:
        return None
    rows.insert(rng.randint(0, len(rows)), row)
    return "add a lane" + save_rows(project, rows)


def drop_lane(rng, project):
    rows = rows_in_use(project.pipeline)
    if not rows:
        return None
    rows.remove(rng.choice(rows))
    return "drop a lane" + save_rows(project, rows)


def move_lane(rng, project):
    rows = rows_in_use(project.pipeline)
    if not rows:
        return None
    index = rng.randrange(len(rows))
    row = rng.choice(project.pipeline.samples), rows[index][1]
    if row in rows:
        return None
    rows[index] = row
    return "move a lane to another sample" + save_rows(project, rows)


def shuffle_rows(rng, project):
    rows = rows_in_use(project.pipeline)
    if not rows:
        return None
    return "shuffle the sheet of lanes" + save_rows(project, rng.sample(rows, len(rows)))


def edit_work_list(rng, project):
    pipeline = project.pipeline
    makers = [step for step in pipeline.steps if step.is_maker]
    if not makers:
        return None
    maker = rng.choice(makers)
    path, manner = work_list_of(maker), rng.choice(edits.MANNERS)
    old = pipeline.files[path].split()
    longer = list(old)
    longer.insert(rng.randint(0, len(old)), rng.choice(ITEM_NAMES))
    longer = list(dict.fromkeys(longer))[:3]
    new = rng.choice([longer, longer, longer, old[1:], old[:-1], old[::-1], []])
    if new == old or (maker.always_finds_items and not new):
        return None
    pipeline.files[path] = "".join(f"{item}\n" for item in new)
    project.save(manner)
    return f"edit {path} {manner}: it lists {' '.join(new) or 'nothing'}"


def draw_subgraph(rng, pipeline):
    paths = [task.subgraph for task in tasks_of(pipeline) if task.subgraph]
    return rng.choice(paths) if paths else None


def edit_subgraph(rng, project):
    """Replaces a subgraph's last line, with a task that fails if it is ever run or with a line that is no task."""
    if not (path := draw_subgraph(rng, project.pipeline)):
        return None
    mark, manner = "hand" + project.fresh_number(), rng.choice(edits.MANNERS)
    line = rng.choice([json.dumps({"name": mark, "cmd": "false"}), mark])
    kept = (read(project.root / path) or "").splitlines()[:-1]
    project.write_by_hand(path, "\n".join([*kept, line, ""]), manner)
    return f"end {path} by hand with {line}, {manner}"


def delete_subgraph(rng, project):
    if not (path := draw_subgraph(rng, project.pipeline)):
        return None
    project.give_up_hand_edits(path)
    (project.root / path).unlink(missing_ok=True)
    return f"delete {path}, if it is there"


BETWEEN_RUNS = edits.BETWEEN_RUNS | {
    add_lane: 6, drop_lane: 6, move_lane: 8, shuffle_rows: 6, edit_work_list: 30, edit_subgraph: 4, delete_subgraph: 3,
}
UNDER_LIVE_TASKS = edits.UNDER_LIVE_TASKS | {add_lane: 2, edit_work_list: 6}
