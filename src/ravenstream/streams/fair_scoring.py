"""Keeping the puzzles that score a run apart from those that train it or choose its weights."""

import numpy as np

from ravenstream.data import Puzzles
from ravenstream.data.copies import copy_groups
from ravenstream.errors import InputError
from ravenstream.progress import Progress

_HELD_OUT_ONE_IN = 10
_MOST_COPIES = 0.01


def without_copies(
    test: list[Puzzles], train: list[Puzzles], progress: Progress
) -> tuple[list[Puzzles], str]:
    """A run is never scored on a puzzle that it trains on. Also gives a note on those left out."""
    groups = copy_groups([*test, *train], progress)
    trained = np.concatenate(groups[len(test) :])
    seen = [np.isin(own, trained) for own in groups[: len(test)]]
    count, total = sum(int(mask.sum()) for mask in seen), sum(map(len, test))
    if not count:
        return test, ""
    example = next(
        part.take(mask).names()[0] for part, mask in zip(test, seen, strict=True) if mask.any()
    )
    fact = f"{count:,} of the {total:,} evaluation puzzles are copies of training puzzles"
    fact += f", such as {example}"
    if count > _MOST_COPIES * total or any(mask.all() for mask in seen):
        raise InputError(
            f"{fact}. Remove them (`ravenstream check --json` names them all), or add --resplit, "
            "which keeps copies in one split."
        )
    return [
        part.take(~mask) for part, mask in zip(test, seen, strict=True)
    ], f"{fact}. They are left out."


def hold_out(train: Puzzles) -> tuple[Puzzles, Puzzles]:
    if len(train) < 2:
        raise InputError("With --split val, this learner needs two training puzzles a task.")
    held = np.arange(len(train)) % _HELD_OUT_ONE_IN == 0
    return train.take(~held), train.take(held)
