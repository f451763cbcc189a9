"""One whole puzzle, as symbols, from its seed, style, task and number."""

import hashlib
from collections.abc import Sequence

import numpy as np

from ravenstream.raven.candidates import STYLES, Panel, looks
from ravenstream.raven.context import Figure, Plan, draw_figures, draw_plan
from ravenstream.raven.dice import Dice
from ravenstream.raven.rules import NO_RULE
from ravenstream.raven.symbols import EMPTY, ENTITIES_SHAPE, Codes, Symbols, split_of
from ravenstream.raven.tasks import Task

VERSION = 2
"""Raise this whenever a seed's puzzles change, so that caches are made again."""


def sample(
    task: Task, number: int, answers: str = "impartial", seed: int = 0
) -> tuple[Symbols, int]:
    """A puzzle and its target."""
    dice = Dice(f"{seed} {answers} {task.name} {number}")
    plans = [draw_plan(dice, component) for component in task.components]
    figures = [draw_figures(dice, plan) for plan in plans]
    while _home_split(plans[-1], figures[-1]) != split_of(number):
        figures[-1] = draw_figures(dice, plans[-1])
    *context, answer = zip(*figures, strict=True)
    candidates = STYLES[answers](dice, plans, answer)
    order = dice.some(range(8), 8)
    absent = 2 - len(plans)
    symbols = Symbols(
        task,
        _entities(task, context + [candidates[place] for place in order]),
        np.array([plan.rules for plan in plans] + [((NO_RULE,) * 3,) * 4] * absent, np.int8),
        np.array([plan.uniform for plan in plans] + [-1] * absent, np.int8),
    )
    return symbols, order.index(0)


def _home_split(plan: Plan, figures: list[Figure]) -> int:
    """The only split in which this context may appear, under any seed, size or style.

    Angles are left out, so a context cannot return in another split merely rotated.
    """
    look = looks(plan.component)
    content = bytearray()
    for figure in figures[:8]:
        for slot in sorted(figure):
            content.append(slot)
            content.extend(look[figure[slot]])
    return split_of(int.from_bytes(hashlib.blake2b(content, digest_size=8).digest(), "big"))


def _entities(task: Task, panels: Sequence[Panel]) -> Codes:
    slots = ENTITIES_SHAPE[1]
    cells = [bytes([EMPTY % 256] * 4)] * (len(panels) * slots)
    for component, span in enumerate(task.spans):
        for place, panel in enumerate(panels):
            for slot, entity in panel[component].items():
                cells[place * slots + span.start + slot] = bytes(entity)
    return np.frombuffer(b"".join(cells), np.int8).reshape(ENTITIES_SHAPE)
