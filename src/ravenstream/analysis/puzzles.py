"""Final accuracy puzzle by puzzle, lined up across runs that met the tasks in different orders."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ravenstream.analysis.measurements import Measurements
from ravenstream.analysis.metrics import Floats
from ravenstream.raven.layouts import MESH_ROW
from ravenstream.raven.rules import NO_RULE


def _by_task_name(run: Measurements) -> NDArray[np.intp]:
    alphabetical = np.argsort(np.argsort(run.tasks))
    return np.argsort(alphabetical[run.predictions["task"]], kind="stable")


def share_correct(runs: Iterable[Measurements]) -> Floats | None:
    """For each puzzle, the share of runs that ended up right; None if any kept no predictions."""
    correct = []
    for run in runs:
        if not run.predictions:
            return None
        right = run.predictions["predicted"][-1] == run.predictions["target"]
        correct.append(right[_by_task_name(run)])
    return np.mean(correct, axis=0)


def rule_masks(runs: Iterable[Measurements], kinds: int, attributes: int) -> NDArray[Any] | None:
    """(puzzle, kind, attribute): whether the puzzle has that rule; None if no run knows."""
    run = next((run for run in runs if "rules" in run.predictions), None)
    if run is None:
        return None
    rules = run.predictions["rules"][_by_task_name(run)]
    rules[:, MESH_ROW:, 1:] = NO_RULE  # A mesh's lines have no type, size or color.
    kind = rules[..., 0, None, None] == np.arange(kinds)[:, None]
    attribute = rules[..., 1, None, None] == np.arange(attributes)
    masks = (kind & attribute).any(axis=(1, 2))
    return masks if masks.any() else None
