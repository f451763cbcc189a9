"""Do our puzzles have the statistics of an original generator's?

    python benchmarks/data_frequencies.py SYMBOL_FOLDER raven|impartial

Each feature takes one value a puzzle, so a chi-squared test of the two sets is valid. With no
real difference the p-values are uniform: about 1% fall below 0.01.
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from scipy.stats import chi2_contingency

from ravenstream.raven.sampler import sample
from ravenstream.raven.symbols import Symbols
from ravenstream.raven.tasks import TASKS

ATTRIBUTES = ("type", "size", "color", "angle")


def differences(answer, other):
    if len(answer) != len(other):
        return ("number",)
    values = [[sorted(e[at] for e in cell.values()) for cell in (answer, other)] for at in range(3)]
    changed = tuple(ATTRIBUTES[at] for at, (old, new) in enumerate(values) if old != new)
    return changed if answer.keys() == other.keys() else ("position", *changed)


def features(symbols, target):
    """Pairs of family and feature, each with its value."""
    yield ("distractors", "target"), target
    for place, span in enumerate(symbols.task.spans):
        cells = [
            {slot: entity for slot, entity in enumerate(panel) if entity[0] >= 0}
            for panel in symbols.entities[:, span].tolist()
        ]
        rules = [tuple(rule) for rule in symbols.rules[place].tolist()]
        uniform, answer = int(symbols.uniform[place]), cells[8 + target]
        yield ("rules", place, "uniform"), uniform
        for line, rule in enumerate(rules):
            yield ("rules", place, line), rule
        for panel, cell in enumerate([*cells[:8], answer]):
            yield ("counts", place, panel), (rules[0], len(cell))
            yield ("counts", place, panel, "first slot"), (rules[0][:2], min(cell))
            for at, rule in enumerate([*rules[1:], None]):
                yield ("levels", place, panel, at), (rule, cell[min(cell)][at])
        for at in range(4):
            spread = len({entity[at] for entity in answer.values()})
            kept = answer[min(answer)][at] in {entity[at] for entity in cells[7].values()}
            yield ("levels", place, at, "spread"), (uniform, rules[0][:2], spread, kept)
        others = [cell for candidate, cell in enumerate(cells[8:]) if candidate != target]
        kinds = [differences(answer, other) for other in others]
        first = others[0]
        yield ("distractors", place, "kind"), (rules[0][:2], kinds[0])
        yield ("distractors", place, "count"), (len(answer), len(first))
        yield ("distractors", place, "counts"), len(set(map(len, others)))
        yield ("distractors", place, "slot sets"), len(set(map(frozenset, others)))
        for name in ("number", "position", *ATTRIBUTES[:3]):
            yield ("distractors", place, name), sum(name in kind for kind in kinds)
        for at, rule in enumerate(rules[1:]):
            yield ("distractors", place, at), (kinds[0], rule, first[min(first)][at])
            spread = len({entity[at] for entity in first.values()})
            yield ("distractors", place, at, "spread"), (kinds[0], uniform, spread)


def tally(puzzles):
    counts = defaultdict(Counter)
    for symbols, target in puzzles:
        for feature, value in features(symbols, target):
            counts[feature][value] += 1
    return counts


def p_value(ours, theirs):
    table = np.array([(ours[value], theirs[value]) for value in ours + theirs])
    rare = table.sum(axis=1) < 20
    table = np.vstack([table[~rare], table[rare].sum(axis=0)])
    table = table[table.sum(axis=1) > 0]
    return chi2_contingency(table).pvalue if len(table) > 1 else None


def compare(folder, answers, task, limit=None):
    """The p-value of every feature that varies."""
    arrays = dict(np.load(Path(folder) / f"{task.folder}.npz"))
    numbers = range(len(arrays["target"]))[:limit]
    theirs = tally(
        (
            Symbols(task, arrays["entities"][k], arrays["rules"][k], arrays["uniform"][k]),
            int(arrays["target"][k]),
        )
        for k in numbers
    )
    ours = tally(sample(task, k, answers) for k in numbers)
    tests = {feature: p_value(ours[feature], theirs[feature]) for feature in theirs}
    return {feature: p for feature, p in tests.items() if p is not None}


if __name__ == "__main__":
    families = defaultdict(list)
    for task in TASKS.values():
        for feature, p in compare(*sys.argv[1:3], task).items():
            families[feature[0]].append(p)
            if p < 1e-3:
                print(f"{task.name} {feature}: p = {p:.1e}")
    for family, found in families.items():
        low = sum(p < 0.01 for p in found)
        print(f"{family}: {len(found)} tests, {low} below 0.01, least {min(found):.1e}")
