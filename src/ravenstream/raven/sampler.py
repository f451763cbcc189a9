"""One whole puzzle, as symbols, from its seed, style, layout, allowed rules and number."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np

from ravenstream.errors import InputError
from ravenstream.raven.allowed import ANY_RULES, AllowedRules
from ravenstream.raven.appearance import Panel, looks
from ravenstream.raven.candidates import STYLES
from ravenstream.raven.changes import MOST_TRIES, ExhaustedError
from ravenstream.raven.context import Figure, RuleGroup, draw_figures
from ravenstream.raven.layouts import Layout
from ravenstream.raven.rules import NO_RULE
from ravenstream.raven.seeded import SeededRandom
from ravenstream.raven.symbols import EMPTY, RULES_SHAPE, Codes, Symbols, split_of

VERSION = 2
"""Raise this whenever a seed's puzzles change, so that caches are made again."""

_TRIALS = 10
_FEWEST_SUCCESSES = 3
_FEW_CANDIDATES = "seldom leave eight distinct candidates"
_FEW_MATRICES = "give too few distinct matrices for three splits"


def sample(
    task: Layout,
    number: int,
    answers: str = "impartial",
    seed: int = 0,
    allowed: AllowedRules = ANY_RULES,
    name: str | None = None,
) -> tuple[Symbols, int]:
    """A puzzle and its target. Puzzles under another `name` are independent of these."""
    key = f"{seed} {answers} {task.name} {number}"
    if task.has_mesh or allowed != ANY_RULES or name not in (None, task.name):
        key += f" {name or task.name} {task.has_mesh} {tuple(allowed)}"
    random = SeededRandom(key)
    # RAVEN's layouts need one try. A user's may have rules that leave it too little to vary.
    for _ in range(MOST_TRIES - 1):
        with suppress(ExhaustedError):
            return _try_puzzle(random, task, allowed, answers, split_of(number))
    try:
        return _try_puzzle(random, task, allowed, answers, split_of(number))
    except ExhaustedError as error:
        raise _refusal(task, error) from None


@lru_cache(1024)  # Each run of a sweep asks the same.
def check_possible(task: Layout, allowed: AllowedRules, answers: str, count: int) -> None:
    """Refuse a request for `count` puzzles that cannot be met, before any is made."""
    allowed.check(task)
    if (matrices := allowed.count_matrices(task)) < count:
        raise InputError(
            f"With these rules {task.name} has only about {matrices:,} distinct matrices, and "
            f"{count:,} puzzles were asked for. Ask for fewer, or allow more rules."
        )
    for split in range(3):
        random, failures = SeededRandom(f"trial {split}"), []
        for trial in range(_TRIALS):
            try:
                _try_puzzle(random, task, allowed, answers, split)
            except ExhaustedError as error:
                failures.append(error)
            if trial + 1 - len(failures) == _FEWEST_SUCCESSES:
                break
        else:
            raise _refusal(task, failures[-1])


def _refusal(task: Layout, error: ExhaustedError) -> InputError:
    return InputError(
        f"In {task.name}, these rules {str(error) or _FEW_CANDIDATES}. Allow more rules, or give "
        "the layout more slots, sizes or colors."
    )


def _try_puzzle(
    random: SeededRandom, task: Layout, allowed: AllowedRules, answers: str, split: int
) -> tuple[Symbols, int]:
    groups = allowed.draw(random, task)
    figures = [draw_figures(random, group) for group in groups]
    richest = max(range(len(groups)), key=lambda at: (_variety(groups[at]), at))
    for _ in range(MOST_TRIES):
        if _home_split(groups[richest], figures[richest]) == split:
            break
        figures[richest] = draw_figures(random, groups[richest])
    else:
        raise ExhaustedError(_FEW_MATRICES)
    *context, answer = zip(*figures, strict=True)
    candidates = STYLES[answers](random, groups, answer)
    order = random.some(range(8), 8)
    rules = np.full((task.rule_groups, *RULES_SHAPE[1:]), NO_RULE, np.int8)
    uniform = np.full(task.rule_groups, -1, np.int8)
    for row, group in zip(task.rows, groups, strict=True):
        rules[row], uniform[row] = group.rules, group.uniform
    entities = _entities(task, context + [candidates[place] for place in order])
    return Symbols(task, entities, rules, uniform), order.index(0)


def _variety(group: RuleGroup) -> int:
    types, sizes, colors = group.component.levels
    return len(types) * len(sizes) * len(colors)


def _home_split(group: RuleGroup, figures: list[Figure]) -> int:
    """The only split in which this context may appear, under any seed, size, style or rules.

    Angles are left out, so a context cannot return in another split merely rotated. Nor can it
    return under a mesh, which is never the component that decides.
    """
    look = looks(group.component)
    content = bytearray()
    for figure in figures[:8]:
        for slot in sorted(figure):
            content.append(slot)
            content.extend(look[figure[slot]])
    return split_of(int.from_bytes(hashlib.blake2b(content, digest_size=8).digest(), "big"))


def _entities(task: Layout, panels: Sequence[Panel]) -> Codes:
    shape = task.entities_shape
    slots = shape[1]
    cells = [bytes([EMPTY % 256] * 4)] * (len(panels) * slots)
    for component, span in enumerate(task.spans):
        for place, panel in enumerate(panels):
            for slot, entity in panel[component].items():
                cells[place * slots + span.start + slot] = bytes(entity)
    return np.frombuffer(b"".join(cells), np.int8).reshape(shape)
