"""The metrics of Hayes and Kanan (2021), where R[i][j] is accuracy on task j after task i."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def gamma(accuracy: ArrayLike) -> Floats:
    """γᵢ: the mean of R's row i, over all tasks, seen or not."""
    return np.asarray(accuracy, dtype=np.float64).mean(axis=1)


def omega(accuracy: ArrayLike, offline_gamma: ArrayLike) -> float | None:
    """Ω: the mean of γᵢ / γ_offline,ᵢ. None if the offline learner ever scored nothing."""
    offline = np.asarray(offline_gamma, dtype=np.float64)
    return float((gamma(accuracy) / offline).mean()) if offline.all() else None


def summarise(
    accuracy: ArrayLike, offline_gamma: ArrayLike | None = None
) -> dict[str, float | None]:
    """Ω, A, BWT, FWT and FA; None for what is undefined.

    A is the mean of R[i][j] for j ≤ i, BWT of R[i][j] − R[j][j] for j < i, and FWT of R[i][j] for
    j > i. FA is the last γ.
    """
    r = np.asarray(accuracy, dtype=np.float64)
    earlier = np.tri(len(r), k=-1, dtype=bool)
    several = len(r) > 1
    return {
        "omega": None if offline_gamma is None else omega(r, offline_gamma),
        "A": float(r[~earlier.T].mean()),
        "BWT": float((r - r.diagonal())[earlier].mean()) if several else None,
        "FWT": float(r[earlier.T].mean()) if several else None,
        "FA": float(r[-1].mean()),
    }


def authors_bwt(accuracy: Floats) -> float:
    """BWT as the authors' code has it: the pairs j = i − 1 count as zero."""
    tasks = len(accuracy)
    total = np.tril(accuracy - accuracy.diagonal(), k=-2).sum()
    return float(total / (tasks * (tasks - 1) / 2))


def anytime_curves(points: Sequence[Mapping[str, Any]]) -> tuple[Floats, Floats]:
    """At each point: the mean accuracy on the tasks seen so far, and the worst-case accuracy.

    The worst case averages the current task's accuracy with each earlier task's lowest since it
    ended, the point at which it ended not included.
    """
    accuracy = np.array([point["accuracy"] for point in points], dtype=np.float64)
    current = np.array([point["task"] for point in points])[:, None]
    tasks = np.arange(accuracy.shape[1])
    ended, seen = tasks < current, tasks <= current
    lowest = np.minimum.accumulate(np.where(ended, accuracy, np.inf))
    worst = np.where(ended, lowest, accuracy)
    return accuracy.mean(axis=1, where=seen), worst.mean(axis=1, where=seen)


def anytime_metrics(points: Sequence[Mapping[str, Any]]) -> dict[str, float | None]:
    """AAA, the mean over points of accuracy on the tasks seen, and the last worst-case accuracy."""
    if not points:
        return {"AAA": None, "worst_case": None}
    seen, worst = anytime_curves(points)
    return {"AAA": float(seen.mean()), "worst_case": float(worst[-1])}
