"""The fixed front end of `objects`: a puzzle's pixels as a table of the objects in each panel.

A *slot* is a place where objects stand. Slots are found anew in each puzzle, from its context
alone, so that one candidate never bears on another.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ravenstream.models.rulings import without_rulings
from ravenstream.models.segmentation import ANGLES, Objects, find_objects
from ravenstream.raven.symbols import Grey

RULING, DEPTH, SIDE, FILL = range(4)
HARMONICS = range(2, 8)
COLUMNS = 6 + len(HARMONICS)
"""Whether the ruled edge of this number is there; then, of the slot's object: 1 if it is outer or
−1 if nested; its side among the slots; its ink; its mean and greatest radius; and how much k-fold
symmetry its outline has."""
_SAME_SLOT = 0.75
# Radii are given as logarithms, of this many enlarged pixels.
_UNIT = 24


@dataclass
class _Slot:
    place: complex
    radius: float
    is_nested: bool
    count: int = 1

    def gap_to(self, other: "_Slot") -> float:
        """1 if the two would just touch."""
        if other.is_nested != self.is_nested:
            return math.inf
        return abs(self.place - other.place) / (self.radius + other.radius)

    def join(self, other: "_Slot") -> None:
        self.count += 1
        self.place += (other.place - self.place) / self.count
        self.radius = max(self.radius, other.radius)


def _assign_slots(objects: Objects, most: int) -> tuple[NDArray[np.int64], list[_Slot]]:
    """Each object's slot, which may be `most` or more, and the slots of the context."""
    nested = objects.container >= 0
    # A nested object's place is within its container, so that it moves with it.
    places = objects.centre - np.where(nested, objects.centre[objects.container], 0)
    own = list(map(_Slot, places.tolist(), objects.outline.mean(1).tolist(), nested.tolist()))
    known: list[_Slot] = []
    assigned = np.empty(len(own), np.int64)
    for panel in range(16):
        free, unknown = dict(enumerate(known)), len(known)
        for row in np.flatnonzero(objects.panel == panel).tolist():
            gaps = ((slot.gap_to(own[row]), number) for number, slot in free.items())
            gap, assigned[row] = min(gaps, default=(math.inf, 0))
            if gap < _SAME_SLOT:
                slot = free.pop(int(assigned[row]))
                if panel < 8:
                    slot.join(own[row])
                continue
            assigned[row], unknown = unknown, unknown + 1
            if panel < 8 and len(known) < most:
                known.append(own[row])
    return assigned, known


def _sides(objects: Objects, known: list[_Slot]) -> NDArray[np.float64]:
    """From −1 to 1, along the direction in which the outer slots are most spread."""
    outer = np.array([slot.place for slot in known if not slot.is_nested] or [0j])
    spread = np.sqrt(np.mean((outer - outer.mean()) ** 2))
    if not spread:
        return np.zeros(len(objects.centre))
    return (2 * ((objects.centre - outer.mean()) / spread).real).clip(-1, 1)


@dataclass(frozen=True)
class ObjectTable:
    slots: int

    def __call__(self, panels: Grey) -> NDArray[np.float16]:
        """(16, 80, 80) grey levels to (16, slots, COLUMNS). An empty slot has zeros."""
        table = np.zeros((16, self.slots, COLUMNS), np.float16)
        shapes, edges = without_rulings(panels)
        table[:, : edges.shape[1], RULING] = edges[:, : self.slots]
        objects = find_objects(shapes)
        if not len(objects.panel):
            return table
        slots, known = _assign_slots(objects, self.slots)
        nested, radii = objects.container >= 0, objects.outline.mean(1)
        reach = np.sort(objects.outline)[:, -ANGLES // 10 :].mean(1)
        waves = np.abs(np.fft.rfft(objects.outline)[:, HARMONICS]) / (ANGLES * radii[:, None])
        facts = (
            1 - 2 * nested,
            _sides(objects, known),
            objects.fill,
            *np.log([radii / _UNIT, reach / _UNIT]),
        )
        rows = np.column_stack([*facts, waves])
        kept = slots < self.slots
        table[objects.panel[kept], slots[kept], DEPTH:] = rows[kept]
        return table
