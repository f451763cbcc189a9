"""Audit about 14,000 puzzles of each benchmark and built-in stream, in an empty cache.

python benchmarks/data_soundness.py [NAME...]
"""

import os
import sys
import tempfile

import numpy as np

from ravenstream.data import generate
from ravenstream.data.audit import audit
from ravenstream.raven.rules import NO_RULE, RULE_ATTRIBUTES, RULE_KINDS
from ravenstream.raven.successors import BENCHMARKS
from ravenstream.streams import BUILT_IN
from ravenstream.streams.selection import Selection
from ravenstream.streams.stream import Stream

PUZZLES = 14_000


def stream_puzzles(name):
    stream = Stream(name)
    shares = sum(task.share for task in stream.visits() if not task.test_only) or 7
    train = round(0.6 * PUZZLES / shares)
    sizes = {"train_per_task": train, "test_per_task": 100}
    return Selection(stream=stream, answers="impartial", **sizes).generate()


def rules_in(puzzles):
    """The kinds of rule that occur on each attribute, read from the stored symbols.

    Outer shapes and single slots are left out where they can only be constant.
    """
    found = {}
    for symbols in puzzles.symbols():
        for row, component in zip(symbols.task.rows, symbols.task.components, strict=True):
            varying = (component.slots, *component.levels)
            for (kind, attribute, _), values in zip(symbols.rules[row], varying, strict=True):
                if len(values) > 1 and kind != NO_RULE:
                    found.setdefault(attribute, set()).add(kind)
    return "; ".join(
        f"{RULE_ATTRIBUTES[attribute]} {'/'.join(RULE_KINDS[kind][:4] for kind in sorted(kinds))}"
        for attribute, kinds in sorted(found.items())
    )


def report(name):
    is_stream = name in BUILT_IN
    puzzles = stream_puzzles(name) if is_stream else generate(PUZZLES // 7, benchmark=name)
    found = audit(puzzles)
    faults = {fault: len(names) for fault, names in found.faults.items() if names}
    blind = found.context_blind_accuracy
    print(f"{name}: {len(puzzles):,} puzzles, faults {faults or 'none'}, context-blind {blind:.3f}")
    if name in ("rules", "attributes"):
        parts = {task: puzzles.select(task) for task in puzzles.task_names}
    elif name.startswith("a-i-raven"):
        learned = puzzles.take(np.flatnonzero(puzzles.splits < 2))
        parts = {"train and val": learned, "test": puzzles.select(split="test")}
    else:
        parts = {}
    for label, part in parts.items():
        print(f"  {label}: {rules_in(part)}", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or (*BENCHMARKS, *BUILT_IN):
        with tempfile.TemporaryDirectory() as cache:
            os.environ["RAVENSTREAM_CACHE"] = cache
            report(name)
