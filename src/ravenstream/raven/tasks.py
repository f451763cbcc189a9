"""The seven figure configurations of RAVEN (Zhang et al., 2019), and their spellings."""

import re
from collections.abc import Collection

from ravenstream.errors import unknown_name
from ravenstream.raven.layouts import Component, Layout, Slot


def _grid(centres: tuple[float, ...], side: float) -> tuple[Slot, ...]:
    return tuple(Slot(y, x, side) for y in centres for x in centres)


_CENTER = Component("Grid", "Center_Single", _grid((0.5,), 1))
_FOUR = Component("Grid", "Distribute_Four", _grid((0.25, 0.75), 0.5))
_NINE = Component("Grid", "Distribute_Nine", _grid((0.16, 0.5, 0.83), 0.33))
_LEFT = Component("Left", "Left_Center_Single", (Slot(0.5, 0.25, 0.5),))
_RIGHT = Component("Right", "Right_Center_Single", (Slot(0.5, 0.75, 0.5),))
_UP = Component("Up", "Up_Center_Single", (Slot(0.25, 0.5, 0.5),))
_DOWN = Component("Down", "Down_Center_Single", (Slot(0.75, 0.5, 0.5),))
_OUT = Component("Out", "Out_Center_Single", _grid((0.5,), 1), range(3, 6), range(1))
_IN = Component("In", "In_Center_Single", _grid((0.5,), 0.33))
_IN_FOUR = Component("In", "In_Distribute_Four", _grid((0.42, 0.58), 0.15), range(2, 6))

_ALL = (
    Layout("center", "cs", "center_single", "Singleton", (_CENTER,)),
    Layout("2x2-grid", "d4", "distribute_four", "Singleton", (_FOUR,)),
    Layout("3x3-grid", "d9", "distribute_nine", "Singleton", (_NINE,)),
    Layout(
        "left-right", "lr", "left_center_single_right_center_single", "Left_Right", (_LEFT, _RIGHT)
    ),
    Layout("up-down", "ud", "up_center_single_down_center_single", "Up_Down", (_UP, _DOWN)),
    Layout("out-in-center", "io", "in_center_single_out_center_single", "Out_In", (_OUT, _IN)),
    Layout("out-in-grid", "4c", "in_distribute_four_out_center_single", "Out_In", (_OUT, _IN_FOUR)),
)
TASKS = {task.name: task for task in _ALL}
TASK_NAMES = tuple(TASKS)


def bare(name: str) -> str:
    """A name without what varies between its spellings."""
    return re.sub(r"[-_\s]", "", name.lower().replace("×", "x"))


_SPELLINGS = {
    bare(spelling): task.name
    for task in _ALL
    for spelling in (task.name, task.short_name, task.folder)
}


def canonical_task(name: str) -> str:
    """Our name for any spelling of a RAVEN task. Other names may be the user's own, and stay."""
    return _SPELLINGS.get(bare(name), name)


def ravens_first(names: Collection[str]) -> list[str]:
    """RAVEN's tasks in their usual order, then the others in plain order."""
    return [name for name in TASK_NAMES if name in names] + sorted(set(names) - set(TASK_NAMES))


def raven_task(name: str) -> Layout:
    """One of the seven tasks, by any spelling."""
    if canonical_task(name) not in TASKS:
        raise unknown_name("task", name, TASK_NAMES)
    return TASKS[canonical_task(name)]
