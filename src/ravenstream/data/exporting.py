"""Writing puzzles in the forms that other programs read."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ravenstream.data.splits import SPLITS
from ravenstream.raven.annotation import to_xml
from ravenstream.raven.drawing import draw
from ravenstream.raven.meta_arrays import meta_arrays, successors_meta_arrays
from ravenstream.raven.own_layouts import layout_as_json
from ravenstream.raven.symbols import Symbols, split_of


def write_raven_files(
    folder: Path, answers: str, is_successor: bool, symbols: Symbols, target: int, number: int
) -> None:
    """One puzzle's `.npz` and XML as RAVEN or its successors lay them out, plus its style."""
    stem = folder / symbols.task.folder / f"RAVEN_{number}_{SPLITS[split_of(number)]}"
    stem.parent.mkdir(exist_ok=True)
    arrays = {
        "image": draw(symbols.task, symbols.entities),
        "target": np.int64(target),
        "predict": np.int64(target),
        "answers": np.str_(answers),
        **(successors_meta_arrays(symbols, target) if is_successor else meta_arrays(symbols)),
    }
    np.savez_compressed(stem.with_suffix(".npz"), **arrays)  # type: ignore[arg-type]
    stem.with_suffix(".xml").write_text(
        to_xml(symbols, target if is_successor else None), encoding="ascii"
    )


def write_symbol_file(folder: Path, answers: str, puzzles: Iterable[tuple[Symbols, int]]) -> None:
    """One task's puzzles, in the order of their numbers."""
    symbols, targets = zip(*puzzles, strict=True)
    tasks, entities, rules, uniform = zip(*symbols, strict=True)
    task = tasks[0]
    np.savez_compressed(
        folder / f"{task.folder}.npz",
        layout=json.dumps(layout_as_json(task)),
        entities=entities,
        target=np.array(targets, np.int8),
        rules=rules,
        uniform=uniform,
        answers=answers,
    )
