"""What is in a data set, and what is wrong with it."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import zstandard

from ravenstream.data.copies import copy_groups
from ravenstream.data.loading import load_what_is_whole
from ravenstream.data.packing import unpack
from ravenstream.data.puzzles import Puzzles
from ravenstream.data.splits import NO_SPLIT
from ravenstream.data.store import digest
from ravenstream.data.workers import batched, in_order
from ravenstream.progress import Progress, silent
from ravenstream.raven.checker import context_blind_guesses, fitting_candidates
from ravenstream.raven.symbols import Symbols

FAULTS = {
    "answer_twins": "a distractor has the answer's very image",
    "repeated_candidates": "two candidates have the same image",
    "wrong_answers": "the answer breaks the rules",
    "ambiguous": "a distractor fits the rules too",
    "cross_split_duplicates": "the matrix, or a near copy of the puzzle, is in an earlier split",
    "shared_with_other": "the matrix, or a near copy of the puzzle, is in the other data set",
}


class _Verdict(NamedTuple):
    faults: tuple[str, ...]
    contexts: tuple[bytes, ...]
    """Hashes of the matrix: of its pixels and, as drawings differ a little, of its symbols.

    The label that the puzzle shares with its near copies joins them.
    """
    blind_score: float | None


@dataclass(frozen=True)
class Audit:
    puzzles: Puzzles
    damaged: list[str]
    faults: dict[str, list[str] | None]
    """The puzzles with each of `FAULTS`, or None where that could not be tested."""
    with_symbols: int
    context_blind_accuracy: float | None
    context_blind_by_task: dict[str, float]

    def as_json(self) -> dict[str, Any]:
        return {
            "puzzles": len(self.puzzles),
            "splits": self.puzzles.split_counts,
            "tasks": self.puzzles.task_counts,
            "answers": self.puzzles.answers,
            "fingerprint": self.puzzles.fingerprint,
            "with_symbols": self.with_symbols,
            **{name: None if found is None else len(found) for name, found in self.faults.items()},
            "context_blind_accuracy": self.context_blind_accuracy,
            "context_blind_by_task": self.context_blind_by_task,
            "damaged": self.damaged,
            "notes": list(self.puzzles.notes),
            "faulty_puzzles": {name: found for name, found in self.faults.items() if found},
        }


def _judge(frame: bytes, symbols: Symbols | None, target: int) -> _Verdict | None:
    try:
        panels = unpack(frame)
    except zstandard.ZstdError:
        return None
    images = [panel.tobytes() for panel in panels[8:]]
    found = {
        "answer_twins": images.count(images[target]) > 1,
        "repeated_candidates": len(set(images)) < 8,
    }
    contexts, blind_score = [digest(panels[:8])], None
    if symbols:
        fitting, guesses = fitting_candidates(symbols), context_blind_guesses(symbols)
        found["wrong_answers"] = target not in fitting
        found["ambiguous"] = bool(set(fitting) - {target})
        contexts.append(symbols.task.short_name.encode() + digest(symbols.entities[:8].view("u1")))
        blind_score = (target in guesses) / len(guesses)
    return _Verdict(tuple(name for name in found if found[name]), tuple(contexts), blind_score)


def _judge_all(batch: list[tuple[bytes, Symbols | None, int]]) -> list[_Verdict | None]:
    return [_judge(*puzzle) for puzzle in batch]


def _verdicts(
    puzzles: Puzzles, damaged: list[str], stage: str, progress: Progress
) -> dict[int, _Verdict]:
    parts = zip(puzzles.packed(), puzzles.symbols(), puzzles.targets.tolist(), strict=True)
    judged = chain.from_iterable(in_order(_judge_all, batched(parts, 500)))
    verdicts = {}
    for row, (verdict, name) in enumerate(zip(judged, puzzles.names(), strict=True)):
        if verdict:
            verdicts[row] = verdict
        else:
            damaged.append(f"{name}: Its pixels in the store fail their checksum. Make it again.")
        if row % 500 == 0 or row + 1 == len(puzzles):
            progress(stage, row + 1, len(puzzles))
    return verdicts


def _add_copy_labels(sets: list[tuple[Puzzles, dict[int, _Verdict]]], progress: Progress) -> None:
    groups = copy_groups([view for view, _ in sets], progress)
    for labels, (_, verdicts) in zip(groups, sets, strict=True):
        for row, verdict in verdicts.items():
            verdicts[row] = verdict._replace(contexts=(*verdict.contexts, labels[row].tobytes()))


def _in_an_earlier_split(verdicts: dict[int, _Verdict], splits: list[int]) -> Iterator[int]:
    in_a_split = [row for row in verdicts if splits[row] != NO_SPLIT]
    earliest: dict[bytes, int] = {}
    for row in sorted(in_a_split, key=splits.__getitem__):
        if (
            min(earliest.setdefault(key, splits[row]) for key in verdicts[row].contexts)
            < splits[row]
        ):
            yield row


def audit(
    data: Puzzles | str | os.PathLike[str],
    other: Puzzles | str | os.PathLike[str] | None = None,
    *,
    progress: Progress = silent,
) -> Audit:
    """Examine every puzzle. With `other`, also find the matrices that the two sets share."""
    damaged: list[str] = []

    def opened(source: Puzzles | str | os.PathLike[str]) -> Puzzles:
        if isinstance(source, Puzzles):
            return source
        puzzles, messages = load_what_is_whole(source, progress=progress)
        damaged.extend(messages)
        return puzzles

    puzzles, second = opened(data), None if other is None else opened(other)
    verdicts = _verdicts(puzzles, damaged, "Checking puzzles", progress)
    theirs = {}
    if second is not None:
        theirs = _verdicts(second, damaged, "Checking the other data set", progress)
    sets = [(puzzles, verdicts)] if second is None else [(puzzles, verdicts), (second, theirs)]
    if all(len(view) == len(judged) for view, judged in sets):  # Else some pixels are unreadable.
        _add_copy_labels(sets, progress)
    rows = {name: [row for row in verdicts if name in verdicts[row].faults] for name in FAULTS}
    rows["cross_split_duplicates"] = sorted(_in_an_earlier_split(verdicts, puzzles.splits.tolist()))
    if second is None:
        del rows["shared_with_other"]
    else:
        known = {key for verdict in theirs.values() for key in verdict.contexts}
        rows["shared_with_other"] = [row for row in verdicts if known & {*verdicts[row].contexts}]

    scores = defaultdict(list)
    for row, verdict in verdicts.items():
        if verdict.blind_score is not None:
            scores[puzzles.task_names[puzzles.tasks[row]]].append(verdict.blind_score)
    if not (every_score := [*chain(*scores.values())]):
        del rows["wrong_answers"], rows["ambiguous"]
    names = puzzles.names()
    return Audit(
        puzzles,
        damaged,
        {name: [names[row] for row in rows[name]] if name in rows else None for name in FAULTS},
        len(every_score),
        float(np.mean(every_score)) if every_score else None,
        {task: float(np.mean(found)) for task, found in scores.items()},
    )
