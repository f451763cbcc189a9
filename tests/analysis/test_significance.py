from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import DescrStatsW, ttest_ind

from ravenstream.analysis import significance
from ravenstream.analysis.report.comparisons import best_strengths, families
from ravenstream.analysis.rows import PooledRuns
from ravenstream.errors import InputError
from ravenstream.paper.published import ORDERS, TABLE_2


def finals(runs):
    return np.array([run.accuracy[-1].mean() for run in runs])


def only_comparison(runs):
    (family,) = families(PooledRuns(runs))
    (comparison,) = family.comparisons
    return comparison


@pytest.mark.parametrize("size", [2, 3, 300])
def test_intervals_and_tests_agree_with_scipy_and_statsmodels(size):
    one, other = np.random.default_rng(size).normal([[0.7], [0.71]], [[0.01], [0.05]], (2, size))
    low, high = DescrStatsW(one).tconfint_mean()
    assert significance.half_interval(one) == pytest.approx((high - low) / 2)
    assert significance.paired_p(one - other) == pytest.approx(stats.ttest_rel(one, other).pvalue)
    welch = significance.welch_p(one, other)
    assert welch == pytest.approx(stats.ttest_ind(one, other, equal_var=False).pvalue)
    assert welch == pytest.approx(ttest_ind(one, other, usevar="unequal")[1])


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_agrees_with_statsmodels(p_values):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gc.collect", lambda: 0)  # statsmodels collects on every call
        expected = multipletests(p_values, method="holm")[1]
    assert significance.holm([*p_values, None]) == pytest.approx([*expected, None])


def test_subsets_are_disjoint_and_cover_every_puzzle():
    alone = np.array([significance.subset_accuracies(row) for row in np.eye(700)])
    assert alone.shape == (700, 300)
    assert ((alone > 0).sum(axis=1) == 1).all()
    assert set((alone > 0).sum(axis=0)) == {2, 3}


def test_the_papers_comparisons_from_end_to_end(make_run):
    runs = {
        (policy, balanced): [
            make_run(order, policy=policy, balanced=balanced, skill=figures[2] / 0.8)
            for order in ORDERS
        ]
        for policy, figures in TABLE_2.items()
        for balanced in (False, True)
    }
    found = families(PooledRuns(run for row in runs.values() for run in row))
    assert [len(family.comparisons) for family in found] == [6, 6, 6, 6, 7]

    def subsets(key):
        def correct(run):
            right = run.predictions["predicted"][-1] == run.predictions["target"]
            return right.reshape(7, -1)[np.argsort(run.tasks)].ravel()

        return significance.subset_accuracies(np.mean([correct(r) for r in runs[key]], axis=0))

    def p_values(pairs):
        paired = [stats.ttest_rel(finals(runs[a]), finals(runs[b])).pvalue for a, b in pairs]
        return paired, [ttest_ind(subsets(a), subsets(b), usevar="unequal")[1] for a, b in pairs]

    against_random = p_values([((p, False), ("random", False)) for p in list(TABLE_2)[1:]])
    expected = {
        1: [multipletests(p, method="holm")[1] for p in against_random],
        4: p_values([((policy, True), (policy, False)) for policy in TABLE_2]),
    }
    for place, (paired, welch) in expected.items():
        assert [c.run_p for c in found[place].comparisons] == pytest.approx(paired)
        assert [c.subset_p for c in found[place].comparisons] == pytest.approx(welch)
    means = [[finals(runs[policy, side]).mean() for policy in TABLE_2] for side in (True, False)]
    assert f"p = {stats.ttest_rel(*means).pvalue:.2g}:" in found[4].notes[0]


@pytest.mark.parametrize(
    ("skill", "verdict", "words"),
    [(1.2, "better", "is better than"), (0.7, "worse", "is worse than"), (1, "unclear", "noise")],
)
def test_a_users_policy_over_three_seeds(make_run, skill, verdict, words):
    mine = [make_run(policy="mine.py:Mine", skill=skill, seed=seed) for seed in range(4)]
    theirs = [make_run(seed=seed) for seed in range(3)]
    comparison = only_comparison(mine + theirs[::-1])
    assert (comparison.pairs, comparison.verdict) == (3, verdict)
    assert comparison.sentence().startswith("“partial-replay, mine.py:Mine”")
    assert words in comparison.sentence()
    low, high = stats.ttest_rel(finals(mine[:3]), finals(theirs)).confidence_interval()
    assert comparison.final.value == pytest.approx((low + high) / 2)
    assert comparison.final.interval == pytest.approx((high - low) / 2)


def test_too_little_data_gives_no_verdict_and_says_why(make_run):
    single = only_comparison([make_run(test=10), make_run(test=10, policy="random", skill=0.2)])
    assert (single.verdict, single.subset_p) == ("not tested", None)
    assert "one run cannot show" in single.sentence()
    assert "70 puzzles" in single.subset_gap

    apart = only_comparison([make_run(), make_run(policy="random", seed=1)])
    assert "share no order and seed" in apart.sentence()

    runs = [make_run(seed=seed) for seed in range(3)]
    twins = [replace(run, config=run.config | {"buffer": 10**6}, predictions={}) for run in runs]
    same = only_comparison(runs + twins)
    assert "the same final accuracy" in same.sentence()
    assert "predictions.npz is missing" in same.subset_gap


def test_the_baseline_is_fixed_unless_named(make_run):
    study = PooledRuns(
        [make_run(learner="fine-tune-stream"), make_run(skill=0.1), make_run(buffer=9)]
    )
    assert [f.title for f in families(study)] == ["Against partial-replay, min-replays"]
    assert [f.title for f in families(study, "fine-tune-stream")] == ["Against fine-tune-stream"]
    with pytest.raises(InputError, match="Did you mean 'fine-tune-stream'"):
        families(study, "finetune-stream")


@pytest.mark.parametrize("split", ["val", "test"])
def test_a_strength_is_chosen_only_on_validation(make_run, split):
    runs = [
        make_run(learner=learner, strength=strength, skill=1 - (strength != best) / 2, split=split)
        for learner, best in (("distillation", 1), ("ewc", 10))
        for strength in (1.0, 10.0, 100.0)
    ]
    distillation, ewc = best_strengths(PooledRuns(runs))
    assert distillation.startswith("distillation: λ = 1 ")
    assert ewc.startswith("ewc: λ = 10 ")
    assert ("chosen" in ewc) == (split == "val")
    assert ("test split" in ewc) == (split == "test")
