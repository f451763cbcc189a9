"""Do our puzzles have the statistics of an original generator's?

    python benchmarks/data_frequencies.py SYMBOL_FOLDER raven|impartial
    python benchmarks/data_frequencies.py XML_FOLDER i-raven-mesh|a-i-raven/REGIME

Each feature takes one value a puzzle, so a chi-squared test of the two sets is valid. With no
real difference the p-values are uniform: about 1% fall below 0.01.
"""

import sys
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy.stats import chi2_contingency

from ravenstream.raven.annotation import from_xml
from ravenstream.raven.candidates import STYLES
from ravenstream.raven.checker import with_parameters
from ravenstream.raven.orders import PuzzleOptions, TaskOrder
from ravenstream.raven.sampler import sample
from ravenstream.raven.symbols import TEST, Symbols, split_of
from ravenstream.raven.tasks import TASKS

ATTRIBUTES = ("type", "size", "color", "angle")


def differences(answer, other):
    if len(answer) != len(other):
        return ("number",)
    values = [[sorted(e[at] for e in cell.values()) for cell in (answer, other)] for at in range(3)]
    changed = tuple(ATTRIBUTES[at] for at, (old, new) in enumerate(values) if old != new)
    return changed if answer.keys() == other.keys() else ("position", *changed)


def features(symbols, target, is_test):
    """Pairs of family and feature, each with its value."""
    yield ("distractors", "target"), target
    for place, span in zip(symbols.task.rows, symbols.task.spans, strict=True):
        cells = [
            {slot: entity for slot, entity in enumerate(panel) if entity[0] >= 0}
            for panel in symbols.entities[:, span].tolist()
        ]
        rules = [tuple(rule) for rule in symbols.rules[place].tolist()]
        uniform, answer = int(symbols.uniform[place]), cells[8 + target]
        yield ("rules", place, "uniform"), uniform
        for line, rule in enumerate(rules):
            yield ("rules", place, line, is_test), rule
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
    for puzzle in puzzles:
        for feature, value in features(*puzzle):
            counts[feature][value] += 1
    return counts


def p_value(ours, theirs):
    table = np.array([(ours[value], theirs[value]) for value in ours + theirs])
    rare = table.sum(axis=1) < 20
    table = np.vstack([table[~rare], table[rare].sum(axis=0)])
    table = table[table.sum(axis=1) > 0]
    return chi2_contingency(table).pvalue if len(table) > 1 else None


def style_pairs(folder, answers, task):
    """The original's puzzles from a symbol file, each beside one of ours."""
    arrays = dict(np.load(folder / f"{task.folder}.npz"))
    for k, target in enumerate(arrays["target"].tolist()):
        theirs = Symbols(task, arrays["entities"][k], arrays["rules"][k], arrays["uniform"][k])
        yield (theirs, target, False), (*sample(task, k, answers), False)


def benchmark_pairs(folder, benchmark, task):
    """The same from XML files, whose test split has rules of its own."""
    order = TaskOrder(task.name, 0, (PuzzleOptions(benchmark=benchmark).variant(task),))
    for file in sorted((folder / task.folder).glob("*.xml")):
        text, number = file.read_bytes(), int(file.stem.split("_")[1])
        changes = [len(one) for one in ElementTree.fromstring(text).iter("Candidate")]
        ours, target = order.sample(number, "impartial", 0)
        # Their XML has no steps or signs, so ours are read off the panels in the same way.
        ours.rules[ours.task.rows, :, 2] = 0
        ours, is_test = ours._replace(rules=with_parameters(ours)), split_of(number) == TEST
        yield (from_xml(text), changes.index(0), is_test), (ours, target, is_test)


def compare(folder, kind, task, limit=None):
    """The p-value of every feature that varies."""
    pairs = (style_pairs if kind in STYLES else benchmark_pairs)(Path(folder), kind, task)
    theirs, ours = map(tally, zip(*islice(pairs, limit), strict=True))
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
