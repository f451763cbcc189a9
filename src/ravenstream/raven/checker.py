"""Which candidates fit the rules. It shares no logic with the sampler, so it can judge it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ravenstream.raven import rules as r
from ravenstream.raven.layouts import QUARTER_TURN, Component
from ravenstream.raven.symbols import EMPTY, Codes, Symbols

_Cell = dict[int, list[int]]
_Row = Sequence[_Cell]


def _components(symbols: Symbols) -> Iterator[tuple[int, Component, list[_Cell]]]:
    """Each component, after its place in the rules and before its sixteen cells."""
    task = symbols.task
    for row, component, span in zip(task.rows, task.components, task.spans, strict=True):
        panels = symbols.entities[:, span].tolist()
        cells = [{slot: e for slot, e in enumerate(panel) if e[0] != EMPTY} for panel in panels]
        yield row, component, cells


def _in_rows(nine: Sequence[Any]) -> list[Sequence[Any]]:
    return [nine[0:3], nine[3:6], nine[6:9]]


def _is_latin_square(rows: list[Sequence[Any]]) -> bool:
    return all(
        len(set(line)) == 3 and set(line) == set(rows[0])
        for line in (*rows, *zip(*rows, strict=True))
    )


def _holds(rule: Sequence[int], nine: Sequence[Any], slots: int) -> bool:
    """Whether nine values follow the rule. They are slot sets or else whole numbers."""
    kind, attribute, p = rule
    rows = _in_rows(nine)
    if kind == r.DISTRIBUTE_THREE:
        return _is_latin_square(rows)
    if kind == r.CONSTANT:
        return all(a == b == c for a, b, c in rows)
    if attribute != r.POSITION and kind == r.PROGRESSION:
        return all(b - a == p == c - b for a, b, c in rows)
    if attribute != r.POSITION:
        return all(c == a + p * (b + 1 if attribute == r.SIZE else b) for a, b, c in rows)
    if kind == r.ARITHMETIC:
        return all(c == (a | b if p > 0 else a - b) for a, b, c in rows)
    return all(
        after == {(slot + p) % slots for slot in before}
        for a, b, c in rows
        for before, after in ((a, b), (b, c))
    )


def _obeys(
    rule: Sequence[int],
    layout: Sequence[int],
    uniform: bool,
    nine: list[_Cell],
    component: Component,
) -> bool:
    kind, attribute, parameter = rule
    slots = len(component.slots)
    if component.is_mesh and attribute >= r.TYPE:
        return kind == r.CONSTANT  # Its lines are all alike.
    if component.is_mesh and (kind, attribute) == (r.PROGRESSION, r.POSITION):
        rule = kind, attribute, QUARTER_TURN if parameter > 0 else -QUARTER_TURN
    if attribute == r.NUMBER:
        return _holds(rule, [len(cell) for cell in nine], slots)
    if attribute in (r.LAYOUT, r.POSITION):
        return _holds(rule, [frozenset(cell) for cell in nine], slots)
    values = [{slot: e[attribute - r.TYPE] for slot, e in cell.items()} for cell in nine]
    if uniform or kind != r.CONSTANT:
        shared = [set(cell.values()) for cell in values]
        return all(len(one) == 1 for one in shared) and _holds(rule, [*map(min, shared)], slots)
    if layout[1] == r.NUMBER or layout[0] == r.ARITHMETIC:
        return True  # Entities are new in each panel, so this attribute is noise.
    if layout[0] == r.DISTRIBUTE_THREE:
        # Nothing says which entity went to which slot.
        return _holds(rule, [sorted(cell.values()) for cell in values], slots)
    moved_back = [
        {(slot - place % 3 * layout[2]) % slots: value for slot, value in cell.items()}
        for place, cell in enumerate(values)
    ]
    return _holds(rule, moved_back, slots)


def _readings(rule: Sequence[int]) -> list[Sequence[int]]:
    """The rule, or all that it may be where its parameter is not recorded."""
    kind, attribute, parameter = rule
    if parameter or kind not in r.PARAMETERS:
        return [rule]
    return [(kind, attribute, p) for p in r.PARAMETERS[kind]]


def _fits(rules: list[list[int]], uniform: bool, nine: list[_Cell], component: Component) -> bool:
    return any(
        all(
            any(_obeys(rule, layout, uniform, nine, component) for rule in readings)
            for readings in ([layout], *map(_readings, rules[1:]))
        )
        for layout in _readings(rules[0])
    )


def fitting_candidates(symbols: Symbols) -> list[int]:
    """The candidates that complete the matrix under every rule. A sound puzzle has just one."""
    fitting = list(range(8))
    for place, component, cells in _components(symbols):
        rules, uniform = symbols.rules[place].tolist(), symbols.uniform[place] == 1
        fitting = [
            candidate
            for candidate in fitting
            if _fits(rules, uniform, [*cells[:8], cells[8 + candidate]], component)
        ]
    return fitting


def with_parameters(symbols: Symbols) -> Codes:
    """The rules, with each unrecorded step or sign filled in where the first two rows settle it."""
    rules = symbols.rules.copy()
    for place, component, cells in _components(symbols):
        known, nine = rules[place].tolist(), cells[:6] + cells[:3]
        for line, rule in enumerate(known):
            if len(readings := _readings(rule)) > 1:
                holding = [one for one in readings if _obeys(one, known[0], False, nine, component)]
                rules[place, line] = holding[0] if len(holding) == 1 else rule
    return rules


_TRAITS: tuple[Callable[[_Cell], Any], ...] = (
    len,
    frozenset,
    lambda cell: frozenset(e[0] for e in cell.values()),
    lambda cell: frozenset(e[1] for e in cell.values()),
    lambda cell: frozenset(e[2] for e in cell.values()),
)


def context_blind_guesses(symbols: Symbols) -> list[int]:
    """The candidates with the commonest attributes: the best guesses without the matrix."""
    votes = [0] * 8
    for *_, cells in _components(symbols):
        for trait in _TRAITS:
            values = [trait(cell) for cell in cells[8:]]
            counts = Counter(values)
            votes = [vote + counts[value] for vote, value in zip(votes, values, strict=True)]
    return [candidate for candidate in range(8) if votes[candidate] == max(votes)]
