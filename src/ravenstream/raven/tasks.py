"""The seven figure configurations of RAVEN (Zhang et al., 2019), and their spellings."""

import re
from typing import NamedTuple

from ravenstream.errors import unknown_name


class Slot(NamedTuple):
    """A place for one entity, in fractions of the panel."""

    y: float
    x: float
    side: float


class Component(NamedTuple):
    """A group of slots that follows its own four rules. Names are those of the original XML."""

    name: str
    layout: str
    slots: tuple[Slot, ...]
    sizes: range = range(6)
    colors: range = range(10)

    @property
    def levels(self) -> tuple[range, range, range]:
        """The levels that type, size and color may take."""
        return range(1, 6), self.sizes, self.colors


class Task(NamedTuple):
    name: str
    short_name: str
    folder: str
    structure: str
    components: tuple[Component, ...]

    @property
    def slots(self) -> tuple[Slot, ...]:
        """The components' slots, one after another."""
        return tuple(slot for component in self.components for slot in component.slots)

    @property
    def spans(self) -> tuple[slice, ...]:
        """Where each component lies in `slots`."""
        first = len(self.components[0].slots)
        return (slice(0, first), slice(first, len(self.slots)))[: len(self.components)]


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
    Task("center", "cs", "center_single", "Singleton", (_CENTER,)),
    Task("2x2-grid", "d4", "distribute_four", "Singleton", (_FOUR,)),
    Task("3x3-grid", "d9", "distribute_nine", "Singleton", (_NINE,)),
    Task(
        "left-right", "lr", "left_center_single_right_center_single", "Left_Right", (_LEFT, _RIGHT)
    ),
    Task("up-down", "ud", "up_center_single_down_center_single", "Up_Down", (_UP, _DOWN)),
    Task("out-in-center", "io", "in_center_single_out_center_single", "Out_In", (_OUT, _IN)),
    Task("out-in-grid", "4c", "in_distribute_four_out_center_single", "Out_In", (_OUT, _IN_FOUR)),
)
TASKS = {task.name: task for task in _ALL}
TASK_NAMES = tuple(TASKS)


def _bare(name: str) -> str:
    return re.sub(r"[-_\s]", "", name.lower().replace("×", "x"))


_SPELLINGS = {
    _bare(spelling): task.name
    for task in _ALL
    for spelling in (task.name, task.short_name, task.folder)
}


def canonical_task(name: str) -> str:
    """Our name for any spelling of a RAVEN task. Other names may be the user's own, and stay."""
    return _SPELLINGS.get(_bare(name), name)


def raven_task(name: str) -> Task:
    """One of the seven tasks, by any spelling."""
    if canonical_task(name) not in TASKS:
        raise unknown_name("task", name, TASK_NAMES)
    return TASKS[canonical_task(name)]
