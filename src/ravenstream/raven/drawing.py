"""Symbols to 160×160 panels, as the original generator draws them.

Work is in ink (0 is paper). An entity looks the same in every slot of one side, so each is
drawn once, on a small canvas, and then only copied.
"""

import math
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from ravenstream.raven.symbols import CIRCLE, EMPTY, HEXAGON, SQUARE, TRIANGLE, Codes, Grey
from ravenstream.raven.tasks import Slot, Task

SIDE = 160
SIZES = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
GREYS = (255, 224, 196, 168, 140, 112, 84, 56, 28, 0)
ANGLES = (-135, -90, -45, 0, 45, 90, 135, 180)
_MARGIN = 8  # Room for the outline, and for sprites that overhang the panel.


def extent(side: float, shape: int, size: int) -> int:
    """A square's half-side or another shape's circumradius, in pixels."""
    unit = SIDE / 2 * side
    return int(unit / 2 * math.sqrt(2) * SIZES[size] if shape == SQUARE else unit * SIZES[size])


def vertices(shape: int, radius: int) -> list[tuple[int, int]]:
    """A polygon's corners as (x, y) from its centre, before rotation."""
    if shape == SQUARE:
        return [(-radius, -radius), (-radius, radius), (radius, radius), (radius, -radius)]
    corners = {TRIANGLE: 3, HEXAGON: 6}.get(shape, 5)
    turns = [2 * math.pi * corner / corners for corner in range(corners)]
    # Rounding first keeps an exact half radius from being truncated to the pixel below.
    return [
        (int(round(-radius * math.sin(turn), 9)), int(round(-radius * math.cos(turn), 9)))
        for turn in turns
    ]


@cache
def sprite(side: float, shape: int, size: int, color: int, angle: int) -> Grey:
    """One entity's ink, on a square canvas whose middle pixel is the slot's centre."""
    radius = extent(side, shape, size)
    middle = int(SIDE / 2 * side * SIZES[size]) + 4
    ink = np.zeros((2 * middle + 1, 2 * middle + 1), np.uint8)
    fill = 255 - GREYS[color]
    if shape == CIRCLE:
        cv2.circle(ink, (middle, middle), radius, fill, cv2.FILLED)
        cv2.circle(ink, (middle, middle), radius, 255, 2)
    else:
        outline = np.array(vertices(shape, radius), np.int32) + middle
        cv2.fillConvexPoly(ink, outline, fill)
        cv2.polylines(ink, [outline], True, 255, 2)
    turn = cv2.getRotationMatrix2D((middle, middle), ANGLES[angle], 1)
    return np.asarray(cv2.warpAffine(ink, turn, ink.shape, flags=cv2.INTER_LINEAR), np.uint8)


def centre(slot: Slot) -> tuple[int, int]:
    """The slot's row and column, in pixels."""
    return int(SIDE * slot.y), int(SIDE * slot.x)


def draw(task: Task, entities: Codes) -> Grey:
    """Grey panels (n,160,160) from entities (n,slots,4)."""
    grey = _draw_entities(task.slots, entities)
    if task.structure == "Left_Right":
        grey[:, :, SIDE // 2] = 0
    if task.structure == "Up_Down":
        grey[:, SIDE // 2] = 0
    return grey


def silhouette(slot: Slot, shape: int, size: int, angle: int) -> NDArray[np.bool_]:
    """The pixels of a panel that one entity covers."""
    black = np.array([[(shape, size, len(GREYS) - 1, angle)]], np.int8)
    return _draw_entities((slot,), black)[0] < 128


def _draw_entities(task_slots: tuple[Slot, ...], entities: Codes) -> Grey:
    places = [(slot.side, *centre(slot)) for slot in task_slots]
    padded = np.zeros((len(entities), SIDE + 2 * _MARGIN, SIDE + 2 * _MARGIN), np.uint8)
    panels, slots = np.nonzero(entities[..., 0] != EMPTY)
    levels = entities[panels, slots].tolist()
    for panel, slot, entity in zip(panels.tolist(), slots.tolist(), levels, strict=True):
        side, y, x = places[slot]
        ink = sprite(side, *entity)
        width = len(ink)
        top, left = y + _MARGIN - width // 2, x + _MARGIN - width // 2
        # The ink is its own mask. This is several times faster than NumPy's masked copy.
        cv2.copyTo(ink, ink, padded[panel, top : top + width, left : left + width])
    return np.invert(padded, out=padded)[:, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
