"""Seeded variations of a layout, for networks that must not rely on where RAVEN's slots are."""

import cmath
import math

from ravenstream.raven.layouts import Component, Layout, Slot
from ravenstream.raven.own_layouts import GAP, REACH, LayoutTable, has_frame
from ravenstream.raven.seeded import SeededRandom

_LEAST_SCALE = 0.6
_LEGIBLE_SIDE = 0.22  # Its smallest object is as large as the smallest in RAVEN's inner grid.


def random_layout(base: Layout, seed: int) -> Layout:
    """`base` turned, resized and moved as a whole, after each slot has strayed a little.

    A slot strays only within the room that its shrinking has left, so none can overlap.
    """
    random = SeededRandom(f"layout {base.name} {seed}")

    def between(least: float, most: float) -> float:
        return least + (most - least) * random.fraction()

    def direction() -> complex:
        return cmath.rect(1, between(0, math.tau))

    turn = direction()
    points = [[complex(slot.y, slot.x) * turn for slot in c.slots] for c in base.components]
    sides = [component.slots[0].side for component in base.components]
    low, high = _bounds(points, sides)
    largest = min((1 - 2 * GAP) / max((high - low).real, (high - low).imag), 1 / max(sides))
    smallest = min(max(_LEAST_SCALE * largest, _LEGIBLE_SIDE / min(sides)), 0.92 * largest)
    scale = between(smallest, largest)
    room = complex(1, 1) * (1 - 2 * GAP) - scale * (high - low)
    corner = complex(GAP + between(0, room.real), GAP + between(0, room.imag))

    components = []
    for place, (component, centres) in enumerate(zip(base.components, points, strict=True)):
        whole = side = scale * sides[place]
        if place or not has_frame(base.components):
            side = between(min(max(0.8 * whole, _LEGIBLE_SIDE), whole), whole)
        moved = [
            corner + scale * (centre - low) + direction() * between(0, REACH * (whole - side))
            for centre in centres
        ]
        components.append(_placed(component, moved, side))
    return LayoutTable.of(f"{base.name}@{seed}", components).layout()


def _bounds(points: list[list[complex]], sides: list[float]) -> tuple[complex, complex]:
    """Opposite corners of the box around the largest objects."""
    reaches = [
        point + sign * REACH * complex(side, side)
        for centres, side in zip(points, sides, strict=True)
        for point in centres
        for sign in (-1, 1)
    ]
    ys, xs = [point.real for point in reaches], [point.imag for point in reaches]
    return complex(min(ys), min(xs)), complex(max(ys), max(xs))


def _placed(component: Component, centres: list[complex], side: float) -> Component:
    # Rounding hides the last bits of sines, in which machines differ.
    slots = (Slot(round(at.real, 4), round(at.imag, 4), round(side, 4)) for at in centres)
    return component._replace(slots=tuple(slots))
