"""Where a task's puzzles come from: the generator, or a selection of the user's data."""

import math
from collections.abc import Sequence

import numpy as np

from ravenstream.data import SPLITS, Puzzles
from ravenstream.data.generating import MOST_PER_TASK, Order
from ravenstream.errors import InputError, unknown_name
from ravenstream.progress import Progress
from ravenstream.raven.allowed import ANY_RULES
from ravenstream.raven.layouts import Layout
from ravenstream.raven.orders import PuzzleOptions, TaskOrder, find_layout
from ravenstream.raven.tasks import TASK_NAMES, TASKS, canonical_task, ravens_first
from ravenstream.streams.description import blaming
from ravenstream.streams.task import Task

_FOR_THE_GENERATOR = PuzzleOptions.model_fields.keys() - {"rules", "attributes"}


def _size_for(train: int, test: int) -> int:
    """Ten puzzles have six to train on and two to evaluate on."""
    return 10 * max(math.ceil(train / 6), math.ceil(test / 2))


def generated(
    needs: Sequence[tuple[Task, int, int]], answers: str, seed: int, progress: Progress
) -> Puzzles:
    """Each task's puzzles, enough for so many to train on and so many to evaluate on."""
    orders = {}
    for task, train, test in needs:
        with blaming(f"The task {task.name}"):
            size = _size_for(train, test)
            if size > MOST_PER_TASK:
                raise InputError(
                    f"It needs {size:,} puzzles over all splits, and the limit is "
                    f"{MOST_PER_TASK:,}. Ask for fewer."
                )
            layouts = map(find_layout, task.layouts_among(TASK_NAMES))
            orders[task.name] = TaskOrder(task.name, size, tuple(map(task.variant, layouts)))
            orders[task.name].check(answers)
    # One order of tasks lets every order of arrival share a store.
    return Order(tuple(orders[name] for name in ravens_first(orders)), answers, seed).cached(
        progress
    )


def with_training_pool(own: Puzzles, train: int, resplit_seed: int | None) -> Puzzles:
    """Without the training puzzles that were generated only for the sake of a larger test set."""
    needed, splits = own.numbers < _size_for(train, 0), own.splits.copy()
    if resplit_seed is not None:
        for block in (needed, ~needed):
            splits[block] = own.take(block).with_seeded_split(resplit_seed).splits
    kept = needed | (splits != SPLITS.index("train"))
    return Puzzles(own.store, own.rows[kept], splits[kept])


def selected(data: Puzzles, task: Task) -> Puzzles:
    """The puzzles of `data` that have the task's layouts and rules."""
    with blaming(f"The task {task.name}"):
        for key in sorted(_FOR_THE_GENERATOR):
            if getattr(task, key) != Task.model_fields[key].default:
                raise InputError(
                    f"{key} is for generated puzzles, and cannot be done to --data. Leave out "
                    "one of the two."
                )
        known, chosen = data.task_counts, np.zeros(len(data), bool)
        for layout in task.layouts_among(known):
            name = canonical_task(layout) if isinstance(layout, str) else layout.name
            if name not in known:
                raise unknown_name("task of the data,", name, known)
            rows = np.flatnonzero(data.tasks == data.task_names.index(name))
            chosen[rows] = _follow_the_rules(data.take(rows), task, name)
    return data.take(np.flatnonzero(chosen))


def _follow_the_rules(puzzles: Puzzles, task: Task, name: str) -> object:
    if task.allowed_rules == ANY_RULES:
        return True
    if puzzles.rules is None:
        raise InputError(
            f"It selects by rule, and the data does not record the rules of {name}. Use data "
            "with XML or meta_matrix, or select by layouts alone."
        )
    return task.allowed_rules.are_met(puzzles.rules, _layout_of(puzzles, name))


def _layout_of(puzzles: Puzzles, name: str) -> Layout | None:
    symbols = next(puzzles.take([0]).symbols())
    return symbols.task if symbols else TASKS.get(name)
