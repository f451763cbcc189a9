"""A puzzle as symbols: everything needed to draw it and to check it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ravenstream.raven.tasks import Task

ENTITIES_SHAPE = (16, 9, 4)
RULES_SHAPE = (2, 4, 3)
EMPTY = -1
TRIANGLE, SQUARE, PENTAGON, HEXAGON, CIRCLE = range(1, 6)

Codes = NDArray[np.int8]
Grey = NDArray[np.uint8]


class Symbols(NamedTuple):
    task: Task
    entities: Codes
    """Panel, slot, then the levels of type, size, color and angle; `EMPTY` in an empty slot."""
    rules: Codes
    """Component, rule, then kind, attribute and parameter; `NO_RULE` for no component."""
    uniform: Codes
    """For each component, whether a panel's entities are all alike; -1 for no component."""


def split_of(number: int) -> int:
    """RAVEN's 6:2:2 split by a puzzle's number: 0 is train, 1 validation and 2 test."""
    return (0, 0, 0, 0, 0, 0, 1, 1, 2, 2)[number % 10]
