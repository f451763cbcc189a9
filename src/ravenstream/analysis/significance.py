"""Intervals and tests on plain numbers. SciPy is imported late, as one run needs none of it."""

from collections.abc import Sequence

import numpy as np

from ravenstream.analysis.metrics import Floats

SUBSETS = 300
# Accuracies are ratios of small counts, so any spread below this is rounding.
_NO_SPREAD = 1e-12


def half_interval(values: Floats) -> float | None:
    """Half the width of the mean's 95% Student interval; None for fewer than two values."""
    if len(values) < 2:
        return None
    from scipy import stats

    return float(stats.t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values)))


def paired_p(differences: Floats) -> float | None:
    """The two-sided paired t-test; None where the differences have no spread to judge by."""
    if len(differences) < 2 or np.ptp(differences) < _NO_SPREAD:
        return None
    from scipy import stats

    return float(stats.ttest_1samp(differences, 0).pvalue)


def welch_p(one: Floats, other: Floats) -> float | None:
    """Welch's two-sided t-test; None where neither side has any spread."""
    if max(np.ptp(one), np.ptp(other)) < _NO_SPREAD:
        return None
    from scipy import stats

    moments = [m for side in (one, other) for m in (side.mean(), side.std(ddof=1), len(side))]
    return float(stats.ttest_ind_from_stats(*moments, equal_var=False).pvalue)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm–Bonferroni adjusted p-values, in the order given. Tests not made do not count."""
    made = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, place) in enumerate(made):
        adjusted[place] = highest = min(1.0, max(highest, p * (len(made) - rank)))
    return adjusted


def subset_accuracies(correct: Floats) -> Floats:
    """Accuracy on 300 disjoint random subsets of the puzzles, the same for every method."""
    subset = np.random.default_rng(0).permutation(len(correct)) % SUBSETS
    return np.bincount(subset, weights=correct) / np.bincount(subset)
