"""Rules to order: which ones a puzzle may have, and drawing them without trial and error."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import accumulate
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ravenstream.errors import InputError, unknown_name
from ravenstream.raven import rules as r
from ravenstream.raven.context import RuleGroup, count_matrices, is_possible
from ravenstream.raven.layouts import Component, Layout
from ravenstream.raven.seeded import SeededRandom
from ravenstream.raven.symbols import Codes
from ravenstream.raven.tasks import bare

Names = str | Sequence[str]
Option = tuple[int, int]
"""A rule's kind and attribute."""

_CHANGING = (r.PROGRESSION, r.ARITHMETIC, r.DISTRIBUTE_THREE)
_LINES: tuple[list[Option], ...] = (
    [(r.CONSTANT, r.LAYOUT), *((kind, on) for kind in _CHANGING for on in (r.NUMBER, r.POSITION))],
    [(kind, r.TYPE) for kind in (r.CONSTANT, r.PROGRESSION, r.DISTRIBUTE_THREE)],
    [(kind, r.SIZE) for kind in (r.CONSTANT, *_CHANGING)],
    [(kind, r.COLOR) for kind in (r.CONSTANT, *_CHANGING)],
)
"""A component has one rule from each line."""
_LINE_NAMES = ("number and position", "type", "size", "color")
_EVERY_OPTION = tuple(option for line in _LINES for option in line)
_KINDS = {name: code for code, name in enumerate(r.RULE_KINDS)}
_ATTRIBUTES = {name: code for code, name in enumerate(r.RULE_ATTRIBUTES) if code != r.LAYOUT}
_OTHER_SPELLINGS = {"colour": "color", "shape": "type", "distribute3": "distributethree"}


def _as_words(names: object) -> list[str]:
    return list(map(str, names if isinstance(names, list | tuple) else [names]))


def _codes(what: str, names: Names, known: Mapping[str, int]) -> set[int]:
    by_spelling = {bare(name): code for name, code in known.items()}
    codes = set()
    for name in names.split(",") if isinstance(names, str) else _as_words(names):
        if (spelling := _OTHER_SPELLINGS.get(bare(name), bare(name))) not in by_spelling:
            raise unknown_name(what, name, known)
        codes.add(by_spelling[spelling])
    if not codes:
        raise InputError(f"The list of {what}s is empty. Choose from: {', '.join(known)}.")
    return codes


def _line_of(attribute: int) -> int:
    return max(attribute - r.POSITION, 0)


def _from_table(table: Mapping[str, Names]) -> set[Option]:
    named: set[Option] = set()
    for name, kinds in table.items():
        for attribute in _codes("attribute", name, _ATTRIBUTES):
            line = _LINES[_line_of(attribute)]
            for kind in _codes("rule", kinds, _KINDS):
                if (option := line[0] if kind == r.CONSTANT else (kind, attribute)) not in line:
                    raise InputError("RAVEN has no arithmetic on type. Choose another rule for it.")
                named.add(option)
    return named.union(*(line for line in _LINES if named.isdisjoint(line)))


class AllowedRules(NamedTuple):
    options: tuple[Option, ...] = _EVERY_OPTION
    must_change: bool = False
    """Whether a puzzle needs at least one rule that is not constant."""

    @classmethod
    def of(
        cls, rules: Names | Mapping[str, Names] | None = None, attributes: Names | None = None
    ) -> "AllowedRules":
        """From users' words, which docs/generator.md explains."""
        options, must_change = set(_EVERY_OPTION), attributes is not None
        if isinstance(rules, Mapping):
            options = _from_table(rules)
        elif rules is not None:
            kinds = _codes("rule", rules, _KINDS)
            options = {option for option in options if option[0] in (r.CONSTANT, *kinds)}
            must_change = r.CONSTANT not in kinds
        if attributes is not None:
            changing = _codes("attribute", attributes, _ATTRIBUTES)
            options = {(kind, on) for kind, on in options if kind == r.CONSTANT or on in changing}
        return cls(tuple(sorted(options, key=_EVERY_OPTION.index)), must_change)

    def opposite(self) -> "AllowedRules":
        """On each attribute that is restricted here, just the rules that are left out."""
        free = [option for line in _LINES if set(line) <= set(self.options) for option in line]
        return AllowedRules(tuple(o for o in _EVERY_OPTION if o in free or o not in self.options))

    def check(self, layout: Layout) -> None:
        """Refuse rules that a layout cannot follow."""
        every = [_choices(self.options, component) for component in layout.components]
        for line, name in enumerate(_LINE_NAMES):
            asked = [option for option in _LINES[line] if option in self.options]
            if not asked:
                raise InputError(f"No rule on {name} is left. Allow one, or add it to attributes.")
            wanted = " or ".join(r.rule_in_words((*option, 0)) for option in asked)
            if asked[0][0] != r.CONSTANT and all(_is_fixed(c, line) for c in layout.components):
                raise InputError(
                    f"{layout.name} cannot have '{wanted}', since its {name} cannot vary. "
                    "Allow constant too, or choose another layout."
                )
            for component, choices in zip(layout.components, every, strict=True):
                if not choices[line]:
                    raise InputError(
                        f"{layout.name} cannot have '{wanted}', since its {component.name} "
                        f"component has too few {'slots' if line == 0 else name + 's'} for it. "
                        "Allow another rule too, or choose another layout."
                    )
        if self.must_change and not any(_changing(line) for choices in every for line in choices):
            raise InputError(
                f"In {layout.name}, none of the rules asked for is possible on the attributes "
                "asked for. Allow more of either, or choose another layout."
            )

    def count_matrices(self, layout: Layout) -> int:
        """About how many matrices there are, if angles are not counted."""
        return prod(
            sum(count_matrices(rule, component) for rule in set(line))
            for component in layout.components
            for line in _choices(self.options, component)
        )

    def draw(self, random: SeededRandom, layout: Layout) -> list[RuleGroup]:
        """RAVEN's distribution, given that the rules are allowed."""
        lines = [line for c in layout.components for line in _choices(self.options, c)]
        if self.must_change:
            lines = _with_a_change(random, lines)
        return [
            RuleGroup(
                component,
                tuple(map(random.pick, lines[4 * place : 4 * place + 4])),
                uniform=random.fraction() < 1 / 4,
            )
            for place, component in enumerate(layout.components)
        ]

    def are_met(self, rules: Codes, layout: Layout | None) -> NDArray[np.bool_]:
        """For each of several puzzles' rules, whether `draw` could have given them."""
        allowed = np.zeros((len(r.RULE_KINDS), len(r.RULE_ATTRIBUTES)), bool)
        allowed[tuple(zip(*self.options, strict=True))] = True
        kinds, absent = rules[..., 0], rules[..., 0] == r.NO_RULE
        fine = absent | allowed[kinds.clip(0), rules[..., 1].clip(0)]
        if layout:
            for row, component in zip(layout.rows, layout.components, strict=True):
                fine[:, row] |= [_is_fixed(component, line) for line in range(4)]
        needed = kinds > r.CONSTANT if self.must_change else ~absent
        return fine.all(axis=(1, 2)) & needed.any(axis=(1, 2))


ANY_RULES = AllowedRules()


def _is_fixed(component: Component, line: int) -> bool:
    return len((component.slots, *component.levels)[line]) == 1


def _changing(line: Iterable[r.Rule]) -> list[r.Rule]:
    return [rule for rule in line if rule[0] != r.CONSTANT]


@cache
def _choices(options: tuple[Option, ...], component: Component) -> list[list[r.Rule]]:
    """Each line's rules, repeated so that a uniform pick is uniform in kind, then in parameter.

    What cannot vary, such as an outer shape's color, is constant whatever was asked.
    """
    return [
        [
            (kind, attribute, parameter)
            for kind, attribute in line
            if (kind, attribute) in options or _is_fixed(component, place)
            for parameter in (r.PARAMETERS.get(kind, (0,)) * len(r.STEPS))[: len(r.STEPS)]
            if is_possible((kind, attribute, parameter), component)
        ]
        for place, line in enumerate(_LINES)
    ]


def _with_a_change(random: SeededRandom, lines: list[list[r.Rule]]) -> list[list[r.Rule]]:
    """Choose the first line whose rule is not constant, by its chance of being that."""
    changing = list(map(_changing, lines))
    chances, all_constant = [], 1.0
    for line, rules in zip(lines, changing, strict=True):
        chances.append(all_constant * len(rules) / len(line))
        all_constant -= chances[-1]
    totals = list(accumulate(chances))
    point = random.fraction() * totals[-1]
    first = next(place for place, total in enumerate(totals) if point < total)
    return [*(line[:1] for line in lines[:first]), changing[first], *lines[first + 1 :]]
