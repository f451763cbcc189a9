"""Drawing one component's rules, and nine panels that follow them."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, TypeVar

from ravenstream.raven.dice import Dice
from ravenstream.raven.rules import (
    ARITHMETIC,
    COLOR,
    CONSTANT,
    DISTRIBUTE_THREE,
    LAYOUT,
    NUMBER,
    POSITION,
    PROGRESSION,
    SIGNS,
    SIZE,
    STEPS,
    TYPE,
    Rule,
)
from ravenstream.raven.tasks import Component

Entity = tuple[int, ...]
"""The levels of type, size, color and angle."""
Figure = dict[int, Entity]
"""One component in one panel: what is in each occupied slot."""
Value = TypeVar("Value")

ANGLES = range(8)
_CHANGING = (PROGRESSION, ARITHMETIC, DISTRIBUTE_THREE)
_CHOICES = (
    [(CONSTANT, LAYOUT), *((kind, on) for kind in _CHANGING for on in (NUMBER, POSITION))],
    [(kind, TYPE) for kind in (CONSTANT, PROGRESSION, DISTRIBUTE_THREE)],
    [(kind, SIZE) for kind in (CONSTANT, *_CHANGING)],
    [(kind, COLOR) for kind in (CONSTANT, *_CHANGING)],
)
_PARAMETERS = {PROGRESSION: STEPS, ARITHMETIC: SIGNS}


class Plan(NamedTuple):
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
def continuations(rule: Rule, levels: range) -> dict[int, list[tuple[int, int, int]]]:
    """For each level that can open a row, the rows it can open."""
    kind, attribute, parameter = rule
    if kind == ARITHMETIC:
        # Size level 0 counts as one, so that adding it makes a difference.
        extra = int(attribute == SIZE)
        rows = [(a, b, a + parameter * (b + extra)) for a in levels for b in levels]
    else:
        rows = [(a, a + parameter, a + 2 * parameter) for a in levels]
    possible = [row for row in rows if row[2] in levels]
    return {a: [row for row in possible if row[0] == a] for a, _, _ in possible}


@cache
def openings(rule: Rule, levels: range) -> tuple[int, ...]:
    """The levels that the rule allows in the first column."""
    return tuple(continuations(rule, levels))


def _counts(component: Component) -> range:
    return range(1, len(component.slots) + 1)


def _is_possible(rule: Rule, component: Component) -> bool:
    kind, attribute, parameter = rule
    if kind == CONSTANT:
        return True
    if attribute == POSITION:
        return len(component.slots) > (2 * abs(parameter) if kind == PROGRESSION else 1)
    levels = _counts(component) if attribute == NUMBER else component.levels[attribute - TYPE]
    return len(levels) >= 3 and bool(openings(rule, levels))


@cache
def _possible_rules(component: Component) -> list[list[Rule]]:
    """Each line's rules, repeated so that a uniform pick is uniform in kind, then in parameter."""
    return [
        [
            (kind, attribute, parameter)
            for kind, attribute in line
            for parameter in (_PARAMETERS.get(kind, (0,)) * len(STEPS))[: len(STEPS)]
            if _is_possible((kind, attribute, parameter), component)
        ]
        for line in _CHOICES
    ]


def draw_plan(dice: Dice, component: Component) -> Plan:
    rules = tuple(dice.pick(line) for line in _possible_rules(component))
    return Plan(component, rules, dice.fraction() < 1 / 4)


def _distributed(dice: Dice, three: list[Value]) -> list[Value]:
    once, twice = three[1:] + three[:1], three[2:] + three[:2]
    return three + (once + twice if dice.fraction() < 1 / 2 else twice + once)


def _draw_levels(dice: Dice, rule: Rule, levels: range) -> list[int]:
    """Nine levels, in reading order."""
    if rule[0] == DISTRIBUTE_THREE:
        return _distributed(dice, dice.some(levels, 3))
    rows, first = continuations(rule, levels), openings(rule, levels)
    nine: list[int] = []
    while len(nine) < 9:
        options = rows[dice.pick(first)]
        if rule[:2] == (ARITHMETIC, COLOR) and len(nine) == 3 and nine[1] == 0:
            # Two rows with a zero would not tell plus from minus.
            options = options[1:]
        if options:
            nine += dice.pick(options)
    return nine


def _draw_position_row(dice: Dice, rule: Rule, total: int) -> list[list[int]]:
    kind, _, parameter = rule

    def slot_set(fewest: int, most: int) -> list[int]:
        return dice.some(range(total), dice.pick(range(fewest, most + 1)))

    if kind != ARITHMETIC:
        a = slot_set(1, total - 2 * abs(parameter))
        return [[(slot + column * parameter) % total for slot in a] for column in range(3)]
    fewest = 1 if parameter > 0 else (total + 1) // 2
    a = slot_set(fewest, total - 1)
    while True:
        b = slot_set(fewest, total - 1)
        if parameter > 0 and not set(b) <= set(a):
            return [a, b, sorted({*a, *b})]
        if parameter < 0 and not set(a) <= set(b):
            return [a, b, sorted(set(a) - set(b))]


def _draw_slots(dice: Dice, plan: Plan) -> Sequence[Sequence[int]]:
    """Nine lists of slots. An entity that persists keeps its place in the list."""
    rule, total = plan.rules[0], len(plan.component.slots)
    if total == 1:
        return [(0,)] * 9
    if rule[1] == NUMBER:
        counts = _draw_levels(dice, rule, _counts(plan.component))
        return [dice.some(range(total), count) for count in counts]
    if rule[0] != DISTRIBUTE_THREE:
        return [slots for _ in range(3) for slots in _draw_position_row(dice, rule, total)]
    count = dice.pick(range(1, total))
    three: list[list[int]] = []
    while len(three) < 3:
        slots = dice.some(range(total), count)
        if set(slots) not in map(set, three):
            three.append(slots)
    return _distributed(dice, three)


def draw_figures(dice: Dice, plan: Plan) -> list[Figure]:
    """The component in all nine panels; the last is the answer."""
    types, sizes, colors = plan.component.levels
    ruled = [
        [None] * 9 if rule[0] == CONSTANT else _draw_levels(dice, rule, levels)
        for rule, levels in zip(plan.rules[1:], plan.component.levels, strict=True)
    ]
    pick, persistent = dice.pick, plan.persistent
    figures = []
    own: list[Entity] = []
    for panel, (slots, shape, size, color) in enumerate(
        zip(_draw_slots(dice, plan), *ruled, strict=True)
    ):
        if panel % 3 == 0 or not persistent:
            count = 1 if plan.uniform else len(slots)
            own = [(pick(types), pick(sizes), pick(colors), pick(ANGLES)) for _ in range(count)]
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
            dict(zip(slots, entities * len(slots) if plan.uniform else entities, strict=True))
        )
    return figures
