"""Which rows are set against which, and whether each difference is real."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ravenstream.analysis import significance
from ravenstream.analysis.metrics import Floats
from ravenstream.analysis.puzzles import share_correct
from ravenstream.analysis.report.document import Column, Number, count
from ravenstream.analysis.rows import PooledRuns, Row, shared_trials
from ravenstream.errors import unknown_name

RUN_LEVEL = 0.05
PAPER_LEVEL = 0.01
DIFFERENCE = Column("FA_difference", "ΔFA", "+z.3f")
_BASELINE_POLICIES = ("min-replays", "random")


@dataclass(frozen=True)
class Comparison:
    """`row` minus `baseline`, over the orders and seeds that both have."""

    row: Row
    baseline: Row
    pairs: int
    final: Number
    average: Number
    omega: Number
    run_p: float | None
    corrected: bool
    subset_p: float | None
    subset_gap: str
    """Why the paper's test was not made, if it was not."""

    @property
    def verdict(self) -> str:
        if self.run_p is None:
            return "not tested"
        if self.run_p >= RUN_LEVEL:
            return "unclear"
        return "better" if (self.final.value or 0) > 0 else "worse"

    def sentence(self) -> str:
        ours, theirs = f"“{self.row.label}”", f"“{self.baseline.label}”"
        if self.final.value is None:
            return f"{ours} and {theirs} share no order and seed. Run both with the same ones."
        if self.final.value == self.final.interval == 0:
            return f"{ours} and {theirs} have the same final accuracy in every paired run."
        gap = _signed(self.final.value)
        if self.run_p is None or self.final.interval is None:
            cause = "one run" if self.pairs == 1 else "runs that all differ by the same amount"
            return (
                f"{ours} against {theirs}: final accuracy differs by {gap}, but {cause} cannot "
                "show whether that is real. Run both with more seeds, three at least."
            )
        p = "p < 0.001" if self.run_p < 0.001 else f"p = {self.run_p:.3f}"
        p += " after correcting for several comparisons" if self.corrected else ""
        evidence = f"{gap} ± {self.final.interval:.3f} over {count(self.pairs, 'paired run')}, {p}"
        if self.run_p < RUN_LEVEL:
            return (
                f"{ours} is {self.verdict} than {theirs} in final accuracy, by more than "
                f"run-to-run noise ({evidence})."
            )
        return (
            f"{ours} is not clearly different from {theirs} in final accuracy ({evidence}). "
            "The gap could be run-to-run noise; more seeds would narrow the interval."
        )


@dataclass(frozen=True)
class Family:
    """Comparisons whose p-values are corrected together."""

    title: str
    comparisons: list[Comparison]
    notes: Sequence[str] = ()


def families(study: PooledRuns, against: str | None = None) -> list[Family]:
    """The paper's comparisons, then any row that they miss against one fixed baseline."""
    if against is not None:
        rows = {row.label: row for row in study.rows}
        if against not in rows:
            raise unknown_name("--against row", against, rows)
        return _against(rows[against], study.rows)

    found = []
    for group in study.differing_in("policy"):
        by_policy = {row.options.get("policy"): row for row in reversed(group)}
        baselines = [by_policy[name] for name in _BASELINE_POLICIES if name in by_policy]
        # With two rows, the second family would be the first one mirrored.
        for baseline in baselines[: len(group) - 1]:
            found += _against(baseline, group)
    if twins := balanced_twins(study):
        title = "Balanced against unbalanced, uncorrected"
        found.append(Family(title, _compare(twins, corrected=False), [_balance_overall(twins)]))
    covered = {row for f in found for c in f.comparisons for row in (c.row, c.baseline)}
    # Chosen by its options alone: picking the best scorer would bias the tests.
    baseline = min(study.rows, key=_distance_from_papers_best)
    rest = [row for row in study.rows if row not in covered]
    return found + _against(baseline, rest, "Other methods against" if found else "Against")


def balanced_twins(study: PooledRuns) -> list[tuple[Row, Row]]:
    return [(balanced, plain) for plain, balanced in study.differing_in("balanced")]


def _balance_overall(twins: Sequence[tuple[Row, Row]]) -> str:
    """The paper's one paired t-test, over the policies' mean final accuracies."""
    gaps = [compared for pair in twins if (compared := _gaps(*pair, "FA")).size]
    means = np.array([gap.mean() for gap in gaps])
    p = significance.paired_p(means)
    if p is None:
        return "Balanced against unbalanced overall is not tested: it needs two or more policies."
    outcome = "significant" if p < PAPER_LEVEL else "not significant"
    return (
        f"Over {count(len(means), 'pair')} of methods, balancing changes final accuracy by "
        f"{_signed(means.mean())} (paired t-test, p = {p:.2g}: {outcome} at {PAPER_LEVEL})."
    )


def best_strengths(study: PooledRuns) -> list[str]:
    """For each learner run with several λ: the best, and whether it may be called chosen."""
    sentences = []
    for group in study.differing_in("strength"):
        name, trials = study.label(group[0], without="strength"), shared_trials(group)
        if not trials:
            sentences.append(f"{name}: no λ is best, as they share no order and seed.")
            continue
        scores = {row.options.get("strength", 0): row.values("A", trials).mean() for row in group}
        top = max(scores.values())
        best = " or ".join(f"{strength:g}" for strength in scores if scores[strength] == top)
        tried = ", ".join(f"{strength:g}" for strength in scores)
        evidence = f"highest A of λ = {tried}: {top:.3f} over {count(len(trials), 'run')}"
        if study.runs[0].config.get("split") == "val":
            sentences.append(f"{name}: λ = {best} is chosen on the validation split ({evidence}).")
        else:
            sentences.append(
                f"{name}: λ = {best} scores best on the test split ({evidence}). Picking λ by "
                "this would flatter the result; repeat the study with --split val."
            )
    return sentences


def _signed(difference: float) -> str:
    return DIFFERENCE.number(difference)


def _distance_from_papers_best(row: Row) -> list[bool]:
    best = {"learner": "partial-replay", "policy": "min-replays", "balanced": None, "buffer": None}
    return [row.options.get(key) != value for key, value in (best | {"replay": 32}).items()]


def _against(baseline: Row, rows: Sequence[Row], words: str = "Against") -> list[Family]:
    pairs = [(row, baseline) for row in rows if row is not baseline]
    return [Family(f"{words} {baseline.label}", _compare(pairs, corrected=True))] if pairs else []


def _gaps(row: Row, baseline: Row, metric: str) -> Floats:
    trials = shared_trials([row, baseline])
    return row.values(metric, trials) - baseline.values(metric, trials)


def _omega_gap(row: Row, baseline: Row) -> Number:
    """Absent unless both have an Ω, and from the same kind of source."""
    if row.omega_source is None or row.omega_source != baseline.omega_source:
        return Number(None)
    return Number.mean(_gaps(row, baseline, "omega"))


def _compare(pairs: Sequence[tuple[Row, Row]], corrected: bool) -> list[Comparison]:
    gaps = [_gaps(*pair, "FA") for pair in pairs]
    subset_tests = [_subset_test(*pair) for pair in pairs]
    run_p = [significance.paired_p(gap) for gap in gaps]
    subset_p = [p for p, _ in subset_tests]
    if corrected:
        run_p, subset_p = significance.holm(run_p), significance.holm(subset_p)
    return [
        Comparison(
            *pair,
            pairs=len(gaps[i]),
            final=Number.mean(gaps[i]),
            average=Number.mean(_gaps(*pair, "A")),
            omega=_omega_gap(*pair),
            run_p=run_p[i],
            corrected=corrected and len(pairs) > 1,
            subset_p=subset_p[i],
            subset_gap=subset_tests[i][1],
        )
        for i, pair in enumerate(pairs)
    ]


def _subset_test(*pair: Row) -> tuple[float | None, str]:
    trials = shared_trials(pair)
    if not trials:
        return None, "the two share no order and seed"
    ours, theirs = (share_correct(row.runs[trial] for trial in trials) for row in pair)
    if ours is None or theirs is None:
        return None, "a run's predictions.npz is missing"
    if len(ours) < significance.SUBSETS:
        return None, f"its {significance.SUBSETS} subsets need more than {len(ours)} puzzles"
    p = significance.welch_p(*map(significance.subset_accuracies, (ours, theirs)))
    return p, "every subset scores the same" if p is None else ""
