"""The metrics of Hayes and Kanan (2021), where R[i][j] is accuracy on task j after visit i.

`visits` gives each row's task; by default each task comes once. Tasks that are only tested have the
last columns, and count in no metric but their own.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


Visits = Sequence[int] | None


def gamma(accuracy: ArrayLike, visits: Visits = None) -> Floats:
    """γᵢ: the mean of R's row i, over all tasks that are trained on, seen or not."""
    trained = max(visits) + 1 if visits else None
    return np.asarray(accuracy, dtype=np.float64)[:, :trained].mean(axis=1)


def omega(accuracy: ArrayLike, offline_gamma: ArrayLike, visits: Visits = None) -> float | None:
    """Ω: the mean of γᵢ / γ_offline,ᵢ. None if the offline learner ever scored nothing."""
    offline = np.asarray(offline_gamma, dtype=np.float64)
    return float((gamma(accuracy, visits) / offline).mean()) if offline.all() else None


def _latest_visits(visits: Sequence[int]) -> NDArray[np.intp]:
    """By visit and trained task: the task's latest visit so far, or -1 before its first."""
    rows = np.arange(len(visits))[:, None]
    is_own = np.array(visits)[:, None] == np.arange(max(visits) + 1)
    return np.maximum.accumulate(np.where(is_own, rows, -1))


def _mean(values: Floats) -> float | None:
    return float(values.mean()) if values.size else None


def summarise(
    accuracy: ArrayLike, offline_gamma: ArrayLike | None = None, visits: Visits = None
) -> dict[str, float | None]:
    """Ω, A, BWT, FWT and FA; None for what is undefined.

    A is the mean of R[i][j] where task j has come, and FWT where it is still to come. BWT is the
    mean change in an earlier task since its latest visit. FA is the last γ, and `test_only` the
    last row's mean over the tasks that are only tested, if there are any.
    """
    whole = np.asarray(accuracy, dtype=np.float64)
    latest = _latest_visits(visits or range(len(whole)))
    r, untrained = np.hsplit(whole, [latest.shape[1]])
    seen, earlier = latest >= 0, (latest >= 0) & (latest < np.arange(len(r))[:, None])
    return {
        "omega": None if offline_gamma is None else omega(r, offline_gamma),
        "A": _mean(r[seen]),
        "BWT": _mean((r - np.take_along_axis(r, latest, axis=0))[earlier]),
        "FWT": _mean(r[~seen]),
        "FA": _mean(r[-1]),
        **({"test_only": _mean(untrained[-1])} if untrained.size else {}),
    }


def authors_bwt(accuracy: Floats) -> float:
    """BWT as the authors' code has it: the pairs j = i − 1 count as zero."""
    tasks = len(accuracy)
    total = np.tril(accuracy - accuracy.diagonal(), k=-2).sum()
    return float(total / (tasks * (tasks - 1) / 2))


def anytime_curves(
    points: Sequence[Mapping[str, Any]], visits: Visits = None
) -> tuple[Floats, Floats]:
    """At each point: the mean accuracy on the tasks seen so far, and the worst-case accuracy.

    The worst case averages the current task's accuracy with each earlier task's lowest since its
    latest visit ended, the point at which it ended not included.
    """
    accuracy = np.array([point["accuracy"] for point in points], dtype=np.float64)
    current = np.array([point["task"] for point in points])
    latest = _latest_visits(visits or range(accuracy.shape[1]))[current]
    accuracy, seen = accuracy[:, : latest.shape[1]], latest >= 0
    ended = seen & (latest < current[:, None])
    worst = accuracy.copy()
    for point in range(1, len(points)):
        goes_on = ended[point] & ended[point - 1]
        np.minimum(worst[point], worst[point - 1], out=worst[point], where=goes_on)
    return accuracy.mean(axis=1, where=seen), worst.mean(axis=1, where=seen)


def anytime_metrics(
    points: Sequence[Mapping[str, Any]], visits: Visits = None
) -> dict[str, float | None]:
    """AAA, the mean over points of accuracy on the tasks seen, and the last worst-case accuracy."""
    if not points:
        return {"AAA": None, "worst_case": None}
    seen, worst = anytime_curves(points, visits)
    return {"AAA": float(seen.mean()), "worst_case": float(worst[-1])}
