"""Drawing nine panels of one component that follow its rules."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, TypeVar

from ravenstream.raven.layouts import LINE, QUARTER_TURN, Component
from ravenstream.raven.rules import (
    ARITHMETIC,
    COLOR,
    CONSTANT,
    DISTRIBUTE_THREE,
    NUMBER,
    POSITION,
    PROGRESSION,
    SIZE,
    TYPE,
    Rule,
)
from ravenstream.raven.seeded import SeededRandom

Entity = tuple[int, ...]
"""The levels of type, size, color and angle."""
Figure = dict[int, Entity]
"""One component in one panel: what is in each occupied slot."""
Value = TypeVar("Value")

_LINE = (LINE, 0, 0, 0)
_MOST_LINES_DRAWN = 9
"""I-RAVEN-Mesh draws at most this many of its twelve lines, though a rule may lead to more."""


class RuleGroup(NamedTuple):
    """A component with its rules: on layout, type, size and color."""

    component: Component
    rules: tuple[Rule, ...]
    uniform: bool

    @property
    def persistent(self) -> bool:
        """Whether a row keeps its entities from panel to panel."""
        kind, attribute, _ = self.rules[0]
        return self.uniform or (attribute != NUMBER and kind != ARITHMETIC)


@cache
def continuations(
    rule: Rule, levels: range, drawable: range | None = None
) -> dict[int, list[tuple[int, int, int]]]:
    """For each level that can open a row, the rows it can open.

    The levels that are drawn, as opposed to those that follow from the rule, are from `drawable`.
    """
    drawable = drawable or levels
    kind, attribute, parameter = rule
    if kind == ARITHMETIC:
        # Size level 0 counts as one, so that adding it makes a difference.
        extra = int(attribute == SIZE)
        rows = [(a, b, a + parameter * (b + extra)) for a in drawable for b in drawable]
    else:
        rows = [(a, a + parameter, a + 2 * parameter) for a in drawable]
    possible = [row for row in rows if row[2] in levels]
    return {a: [row for row in possible if row[0] == a] for a, _, _ in possible}


@cache
def openings(rule: Rule, levels: range) -> tuple[int, ...]:
    """The levels that the rule allows in the first column."""
    return tuple(continuations(rule, levels))


def _counts(component: Component) -> range:
    return range(1, len(component.slots) + 1)


def _most_drawn(component: Component) -> int:
    return _MOST_LINES_DRAWN if component.is_mesh else len(component.slots)


def is_possible(rule: Rule, component: Component) -> bool:
    kind, attribute, parameter = rule
    if kind == CONSTANT:
        return True
    if attribute == POSITION:
        fewest_slots = {PROGRESSION: 2 * abs(parameter) + 1, ARITHMETIC: 2, DISTRIBUTE_THREE: 3}
        return len(component.slots) >= fewest_slots[kind]
    levels = _counts(component) if attribute == NUMBER else component.levels[attribute - TYPE]
    return len(levels) >= 3 and bool(openings(rule, levels))


def count_matrices(rule: Rule, component: Component) -> int:
    """In how many ways a rule can be followed: exactly for one slot, and roughly for several."""
    if rule[1] < TYPE:
        return (2 ** len(component.slots) - 1) ** 3
    levels = component.levels[rule[1] - TYPE]
    if rule[0] == DISTRIBUTE_THREE:
        return 2 * math.perm(len(levels), 3)
    return sum(map(len, continuations(rule, levels).values())) ** 3


def _distributed(random: SeededRandom, three: list[Value]) -> list[Value]:
    once, twice = three[1:] + three[:1], three[2:] + three[:2]
    return three + (once + twice if random.fraction() < 1 / 2 else twice + once)


def _draw_levels(random: SeededRandom, rule: Rule, levels: range, drawable: range) -> list[int]:
    """Nine levels, in reading order."""
    if rule[0] == DISTRIBUTE_THREE:
        one = random.pick(drawable)
        return _distributed(random, [one, *random.some([o for o in levels if o != one], 2)])
    rows = continuations(rule, levels, drawable)
    first = tuple(rows)
    nine: list[int] = []
    while len(nine) < 9:
        options = rows[random.pick(first)]
        if rule[:2] == (ARITHMETIC, COLOR) and len(nine) == 3 and nine[1] == 0:
            # Two rows with a zero would not tell plus from minus.
            options = options[1:]
        if options:
            nine += random.pick(options)
    return nine


def _draw_position_row(random: SeededRandom, rule: Rule, component: Component) -> list[list[int]]:
    kind, _, parameter = rule
    total, most_drawn = len(component.slots), _most_drawn(component)

    def slot_set(fewest: int, most: int) -> list[int]:
        return random.some(range(total), random.pick(range(fewest, min(most, most_drawn) + 1)))

    if kind != ARITHMETIC:
        a = slot_set(1, total - 2 * abs(parameter))
        # A mesh turns by a quarter, whatever the size of the step.
        step = QUARTER_TURN * max(-1, min(parameter, 1)) if component.is_mesh else parameter
        return [[(slot + column * step) % total for slot in a] for column in range(3)]
    fewest = 1 if parameter > 0 else (total + 1) // 2
    a = slot_set(fewest, total - 1)
    while True:
        b = slot_set(fewest, total - 1)
        if parameter > 0 and not set(b) <= set(a):
            return [a, b, sorted({*a, *b})]
        if parameter < 0 and not set(a) <= set(b):
            return [a, b, sorted(set(a) - set(b))]


def _draw_slots(random: SeededRandom, group: RuleGroup) -> Sequence[Sequence[int]]:
    """Nine lists of slots. An entity that persists keeps its place in the list."""
    rule, component = group.rules[0], group.component
    total = len(component.slots)
    if total == 1:
        return [(0,)] * 9
    drawable = range(1, _most_drawn(component) + 1)
    if rule[1] == NUMBER:
        counts = _draw_levels(random, rule, _counts(component), drawable)
        return [random.some(range(total), count) for count in counts]
    if rule[0] != DISTRIBUTE_THREE:
        return [slots for _ in range(3) for slots in _draw_position_row(random, rule, component)]
    count = random.pick(drawable[: total - 1])
    three: list[list[int]] = []
    while len(three) < 3:
        slots = random.some(range(total), count)
        if set(slots) not in map(set, three):
            three.append(slots)
    return _distributed(random, three)


def draw_figures(random: SeededRandom, group: RuleGroup) -> list[Figure]:
    """The component in all nine panels; the last is the answer."""
    if group.component.is_mesh:
        return [dict.fromkeys(slots, _LINE) for slots in _draw_slots(random, group)]
    types, sizes, colors = group.component.levels
    ruled = [
        [None] * 9 if rule[0] == CONSTANT else _draw_levels(random, rule, levels, levels)
        for rule, levels in zip(group.rules[1:], group.component.levels, strict=True)
    ]
    pick, persistent, angles = random.pick, group.persistent, group.component.angles
    figures = []
    own: list[Entity] = []
    for panel, (slots, shape, size, color) in enumerate(
        zip(_draw_slots(random, group), *ruled, strict=True)
    ):
        if panel % 3 == 0 or not persistent:
            count = 1 if group.uniform else len(slots)
            own = [(pick(types), pick(sizes), pick(colors), pick(angles)) for _ in range(count)]
        entities = [
            (
                t if shape is None else shape,
                s if size is None else size,
                c if color is None else color,
                angle,
            )
            for t, s, c, angle in own
        ]
        figures.append(
            dict(zip(slots, entities * len(slots) if group.uniform else entities, strict=True))
        )
    return figures
