"""A puzzle as symbols: everything needed to draw it and to check it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ravenstream.raven import rules as r
from ravenstream.raven.layouts import LINE, Layout

RULES_SHAPE = (2, 4, 3)
"""Without a mesh, which adds a third group."""
EMPTY = -1
TEST = 2
TRIANGLE, SQUARE, PENTAGON, HEXAGON, CIRCLE = range(1, 6)

Codes = NDArray[np.int8]
Grey = NDArray[np.uint8]


class Symbols(NamedTuple):
    task: Layout
    entities: Codes
    """Panel, slot, then the levels of type, size, color and angle; `EMPTY` in an empty slot."""
    rules: Codes
    """Component, rule, then kind, attribute and parameter; `NO_RULE` for no component."""
    uniform: Codes
    """For each component, whether a panel's entities are all alike; -1 for no component."""

    def is_in_grammar(self) -> bool:
        return not first_fault(self.task, self.entities[None], self.rules[None], self.uniform[None])


def split_of(number: int) -> int:
    """RAVEN's 6:2:2 split by a puzzle's number: 0 is train, 1 validation and 2 test."""
    return (0, 0, 0, 0, 0, 0, 1, 1, 2, 2)[number % 10]


def place_in_split(number: int) -> int:
    """How many puzzles of the same split have lower numbers."""
    tens, units = divmod(number, 10)
    return 6 * tens + units if units < 6 else 2 * tens + units % 2


def first_fault(
    task: Layout, entities: Codes, rules: Codes, uniform: Codes
) -> tuple[int, str] | None:
    """Among several puzzles' symbols, the first that is outside the grammar, and why."""
    slots, rows = np.arange(entities.shape[-2]), task.rows
    shapes = task.spans[-1].start if task.has_mesh else task.spans[-1].stop
    drawable = ((entities >= (1, 0, 0, 0)) & (entities <= (5, 5, 9, 7))).all(axis=-1)
    drawable &= slots < shapes
    if task.has_mesh:
        drawable |= (entities == (LINE, 0, 0, 0)).all(axis=-1) & (slots >= shapes)
    kinds, attributes, parameters = rules[:, rows].transpose(3, 0, 1, 2)
    limits = 2 * (kinds == r.PROGRESSION) + (kinds == r.ARITHMETIC)
    sound = {
        "an entity's slot or level is out of range": drawable | (entities == EMPTY).all(axis=-1),
        "a rule's kind is out of range": (kinds >= 0) & (kinds < len(r.RULE_KINDS)),
        "the first rule is not on layout": (attributes[..., 0] >= 0)
        & (attributes[..., 0] < r.TYPE),
        "the rules are not on type, size and color": attributes[..., 1:]
        == (r.TYPE, r.SIZE, r.COLOR),
        "a rule's parameter is out of range": (-limits <= parameters) & (parameters <= limits),
        "an absent component has rules": np.delete(rules, rows, axis=1) == r.NO_RULE,
        "a uniform flag is not 0 or 1": (uniform[:, rows] >> 1) == 0,
    }
    for fault, fine in sound.items():
        if not fine.all():
            return int(np.argwhere(~fine)[0, 0]), fault
    return None
