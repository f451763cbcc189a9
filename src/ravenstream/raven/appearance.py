"""What the eye can tell of a panel, so that no two candidates look the same."""

from collections.abc import Hashable, Sequence
from functools import cache
from itertools import product

from ravenstream.raven.context import Entity, Figure, RuleGroup
from ravenstream.raven.drawing import BLACK, extent, share_of_lines_under
from ravenstream.raven.layouts import Component

Panel = tuple[Figure, ...]

_HIDDEN = 0.9
"""A line is lost when this much of it lies on black shapes."""


@cache
def looks(component: Component) -> dict[Entity, Entity]:
    """Type, size and color as the eye can tell them: sizes that round to one outline are one."""
    side = component.slots[0].side
    return {
        (shape, size, color, angle): (shape, extent(side, shape, size), color)
        for shape, size, color, angle in product(*component.levels, component.angles)
    }


def appearance(groups: Sequence[RuleGroup], panel: Panel) -> Hashable:
    return tuple(
        _visible_lines(groups, panel)
        if group.component.is_mesh
        else frozenset(zip(figure, map(looks(group.component).get, figure.values()), strict=True))
        for group, figure in zip(groups, panel, strict=True)
    )


def _visible_lines(groups: Sequence[RuleGroup], panel: Panel) -> frozenset[int]:
    shares = [
        share_of_lines_under(group.component.slots[slot], shape, size, angle)
        for group, figure in zip(groups[:-1], panel, strict=False)
        for slot, (shape, size, color, angle) in figure.items()
        if color == BLACK
    ]
    hidden = [line for line, parts in enumerate(zip(*shares, strict=True)) if sum(parts) >= _HIDDEN]
    return frozenset(panel[-1]).difference(hidden)
