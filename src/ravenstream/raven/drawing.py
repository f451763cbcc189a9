"""Symbols to 160×160 panels, as the original generator draws them.

Work is in ink (0 is paper). An entity looks the same in every slot of one side, so each is
drawn once, on a small canvas, and then only copied.
"""

import math
from functools import cache, lru_cache
from itertools import compress

import cv2
import numpy as np
from numpy.typing import NDArray

from ravenstream.raven.layouts import (
    LINE,
    MESH,
    MESH_LINES,
    RAVENS_LINE_WIDTH,
    Component,
    Layout,
    Nuisances,
    Slot,
)
from ravenstream.raven.seeded import SeededRandom
from ravenstream.raven.symbols import CIRCLE, EMPTY, HEXAGON, SQUARE, TRIANGLE, Codes, Grey

SIDE = 160
SIZES = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
GREYS = (255, 224, 196, 168, 140, 112, 84, 56, 28, 0)
ANGLES = (-135, -90, -45, 0, 45, 90, 135, 180)
BLACK = len(GREYS) - 1
MOST_SHIFT = 10
_PAD = MOST_SHIFT  # Room for a shift, for the outline, and for sprites that overhang the panel.
_CANVAS = SIDE + 2 * _PAD
_HALF_MESH = len(MESH_LINES) // 2
_LEAST_FILL = 6
_SPRITES_KEPT = 12_000  # RAVEN's layouts have 8,000.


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


def _thickness(width: int) -> int:
    """OpenCV's thickness 2 is three pixels wide, and its 4 is five."""
    return max(width - 1, 1)


@lru_cache(_SPRITES_KEPT)
def sprite(
    side: float, shape: int, size: int, color: int, angle: int, width: int = RAVENS_LINE_WIDTH
) -> Grey:
    """One entity's ink, on a square canvas whose middle pixel is the slot's centre."""
    radius = extent(side, shape, size)
    middle = int(SIDE / 2 * side * SIZES[size]) + 4
    ink = np.zeros((2 * middle + 1, 2 * middle + 1), np.uint8)
    fill = 255 - GREYS[color]
    if shape == CIRCLE:
        cv2.circle(ink, (middle, middle), radius, fill, cv2.FILLED)
        cv2.circle(ink, (middle, middle), radius, 255, _thickness(width))
    else:
        outline = np.array(vertices(shape, radius), np.int32) + middle
        cv2.fillConvexPoly(ink, outline, fill)
        cv2.polylines(ink, [outline], True, 255, _thickness(width))
    turn = cv2.getRotationMatrix2D((middle, middle), ANGLES[angle], 1)
    return np.asarray(cv2.warpAffine(ink, turn, ink.shape, flags=cv2.INTER_LINEAR), np.uint8)


def shows_color(component: Component, width: int) -> bool:
    """Whether the outline leaves some of the fill of the component's smallest triangle."""
    side, size, upright = component.slots[0].side, component.sizes[0], ANGLES.index(0)
    white, black = (sprite(side, TRIANGLE, size, color, upright, width) for color in (0, BLACK))
    return len(component.colors) == 1 or int(np.sum(white != black)) >= _LEAST_FILL


def centre(slot: Slot) -> tuple[int, int]:
    """The slot's row and column, in pixels."""
    return int(SIDE * slot.y), int(SIDE * slot.x)


def draw(task: Layout, entities: Codes) -> Grey:
    """Grey panels (n,160,160) from entities (n,slots,4). The entities also seed any nuisances."""
    width, margin, shifts = _draw_nuisances(task.nuisances, entities)
    lines = task.spans[-1] if task.has_mesh else slice(entities.shape[1], None)
    ink = _ink_of_shapes(task.slots, entities[:, : lines.start], width)
    if task.has_mesh:
        for canvas, present in zip(ink, (entities[:, lines, 0] != EMPTY).tolist(), strict=True):
            # Half a mesh has few enough forms to keep them all.
            for first in (0, _HALF_MESH):
                half = _lines(first, tuple(present[first : first + _HALF_MESH]), width)
                cv2.bitwise_or(canvas, half, canvas)
    if task.structure == "Left_Right":
        ink[:, :, _CANVAS // 2] = 255
    if task.structure == "Up_Down":
        ink[:, _CANVAS // 2] = 255
    grey = np.invert(ink, out=ink)
    if not (margin or task.nuisances.shift):
        return grey[:, _PAD:-_PAD, _PAD:-_PAD]
    panels = np.full((len(grey), SIDE, SIDE), 255, np.uint8)
    border = round(SIDE * margin / (SIDE + 2 * margin))
    inner = SIDE - 2 * border
    for canvas, panel, (top, left) in zip(grey, panels, shifts, strict=True):
        shifted = canvas[_PAD + top :, _PAD + left :][:SIDE, :SIDE]
        cv2.resize(shifted, (inner, inner), panel[border:, border:][:inner, :inner])
    return panels


def _draw_nuisances(
    nuisances: Nuisances, entities: Codes
) -> tuple[int, int, list[tuple[int, int]]]:
    """The puzzle's line width and margin, and each panel's shift."""
    if nuisances == Nuisances():
        return nuisances.line_width[0], 0, []
    pick, shifts = (
        SeededRandom(entities.tobytes()).pick,
        range(-nuisances.shift, nuisances.shift + 1),
    )
    (thinnest, thickest), (least, most) = nuisances.line_width, nuisances.margin
    width, margin = pick(range(thinnest, thickest + 1, 2)), pick(range(least, most + 1))
    return width, margin, [(pick(shifts), pick(shifts)) for _ in entities]


@cache
def _lines(first: int, present: tuple[bool, ...], width: int) -> Grey:
    """A canvas with those of the mesh's lines, from `first` on, that are present."""
    ink = np.zeros((_CANVAS, _CANVAS), np.uint8)
    for ends in compress(MESH_LINES[first:], present):
        y0, x0, y1, x1 = (int(SIDE * end) + _PAD for end in ends)
        cv2.line(ink, (x0, y0), (x1, y1), 255, _thickness(width))
    return ink


def silhouette(slot: Slot, shape: int, size: int, angle: int) -> NDArray[np.bool_]:
    """The pixels of a panel that one entity covers."""
    if shape == LINE:
        ink = _lines(MESH.slots.index(slot), (True,), RAVENS_LINE_WIDTH)
    else:
        black = np.array([[(shape, size, BLACK, angle)]], np.int8)
        ink = _ink_of_shapes((slot,), black, RAVENS_LINE_WIDTH)[0]
    return ink[_PAD:-_PAD, _PAD:-_PAD] >= 128


@cache
def _pixels_of_line(slot: Slot) -> NDArray[np.intp]:
    return np.flatnonzero(silhouette(slot, LINE, 0, 0))


@cache
def share_of_lines_under(slot: Slot, shape: int, size: int, angle: int) -> list[float]:
    """For each of the mesh's lines, how much of it lies on one entity."""
    covered = silhouette(slot, shape, size, angle).reshape(-1)
    lines = map(_pixels_of_line, MESH.slots)
    return [int(np.count_nonzero(covered[line])) / len(line) for line in lines]


def _ink_of_shapes(task_slots: tuple[Slot, ...], entities: Codes, width: int) -> Grey:
    places = [(slot.side, *centre(slot)) for slot in task_slots]
    canvases = np.zeros((len(entities), _CANVAS, _CANVAS), np.uint8)
    panels, slots = np.nonzero(entities[..., 0] != EMPTY)
    levels = entities[panels, slots].tolist()
    for panel, slot, entity in zip(panels.tolist(), slots.tolist(), levels, strict=True):
        side, y, x = places[slot]
        ink = sprite(side, *entity, width)
        across = len(ink)
        top, left = y + _PAD - across // 2, x + _PAD - across // 2
        # The ink is its own mask. This is several times faster than NumPy's masked copy.
        cv2.copyTo(ink, ink, canvases[panel, top : top + across, left : left + across])
    return canvases
