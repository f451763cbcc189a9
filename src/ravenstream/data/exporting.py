"""Writing puzzles in the forms that other programs read."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ravenstream.data.splits import SPLITS
from ravenstream.raven.annotation import meta_arrays, to_xml
from ravenstream.raven.drawing import draw
from ravenstream.raven.symbols import Symbols, split_of


def write_raven_files(
    folder: Path, answers: str, symbols: Symbols, target: int, number: int
) -> None:
    """One puzzle's `.npz` and XML as the original generator lays them out, plus its style."""
    stem = folder / symbols.task.folder / f"RAVEN_{number}_{SPLITS[split_of(number)]}"
    stem.parent.mkdir(exist_ok=True)
    arrays = {
        "image": draw(symbols.task, symbols.entities),
        "target": np.int64(target),
        "predict": np.int64(target),
        "answers": np.str_(answers),
        **meta_arrays(symbols),
    }
    np.savez_compressed(stem.with_suffix(".npz"), **arrays)  # type: ignore[arg-type]
    stem.with_suffix(".xml").write_text(to_xml(symbols), encoding="ascii")


def write_symbol_file(folder: Path, answers: str, puzzles: Iterable[tuple[Symbols, int]]) -> None:
    """One task's puzzles, in the order of their numbers."""
    symbols, targets = zip(*puzzles, strict=True)
    tasks, entities, rules, uniform = zip(*symbols, strict=True)
    np.savez_compressed(
        folder / f"{tasks[0].folder}.npz",
        entities=entities,
        target=np.array(targets, np.int8),
        rules=rules,
        uniform=uniform,
        answers=answers,
    )
