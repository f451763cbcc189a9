import math

import pytest
import torch
from scipy.stats import chisquare

from ravenstream.engine.losses import cross_entropy
from ravenstream.replay import POLICIES
from ravenstream.replay.records import Records
from ravenstream.replay.sampling import draw, draw_balanced

# Two puzzles with target 0, whose probabilities are (4, 2, 1, 1, 1, 1, 1, 1) / 12 and
# (1/2, 3, 1, 1, 1, 1, 1, 1) / 9.5.
LOGITS = torch.tensor([[4, 2, *[1] * 6], [0.5, 3, *[1] * 6]]).log()
BY_HAND = {
    "random": ([0, 0], [1, 1]),
    "min-logit-distance": ([math.log(4), math.log(2)], [1 / (1 + math.log(2)), 1]),
    "min-confidence": ([1 / 3, 1 / 19], [57 / 73, 1]),
    "min-margin": ([1 / 6, -5 / 19], [114 / 163, 1]),
    "max-loss": ([math.log(3), math.log(19)], [1, 1 + math.log(19 / 3)]),
    "max-time": ([0, 9], [1, 1 / 10]),
    "min-replays": ([5, 2], [1 / 4, 1]),
    "recent-loss": ([math.log(3), math.log(19)], [math.log(3) + 0.1, 2.1]),
}
SCORES = torch.tensor([0.5, 1.0, 2.0, 4.0, 7.0, 0.0])
FILLED = torch.arange(6) < 5


def generator():
    return torch.Generator().manual_seed(0)


def assert_frequencies(slots, chances):
    counts = torch.bincount(slots, minlength=len(chances))
    chances = chances.double()
    assert chisquare(counts, chances / chances.sum() * len(slots)).pvalue > 0.001


@pytest.mark.parametrize("name", POLICIES.built_in)
def test_scores_and_weights_match_a_case_worked_by_hand(name):
    blank = Records.blank(2, torch.device("cpu"))
    puzzles = blank._replace(
        logits=LOGITS,
        loss=cross_entropy(LOGITS, blank.target),
        last_step=torch.tensor([0, 9]),
        times_trained=torch.tensor([5, 2]),
    )
    policy = POLICIES.find(name)()
    scores = policy.score(puzzles).float()
    assert scores.tolist() == pytest.approx(BY_HAND[name][0], abs=1e-6)
    assert policy.weight(scores, scores.min()).tolist() == pytest.approx(BY_HAND[name][1], abs=1e-6)


@pytest.mark.parametrize("name", POLICIES.built_in)
def test_draws_follow_the_weights_without_replacement(name):
    policy, random = POLICIES.find(name)(), generator()
    pairs = torch.stack([draw(policy, SCORES, FILLED, 2, random) for _ in range(3000)])
    weights = policy.weight(SCORES[:5], SCORES[0])
    first = weights / weights.sum()
    second = first * ((first / (1 - first)).sum() - first / (1 - first))
    assert (pairs[:, 0] != pairs[:, 1]).all()
    assert_frequencies(pairs[:, 0], first)
    assert_frequencies(pairs[:, 1], second)


@pytest.mark.parametrize("name", POLICIES.built_in)
def test_balanced_draws_shift_within_each_task(name):
    policy, random = POLICIES.find(name)(), generator()
    tasks = torch.tensor([0, 0, 1, 1, 1, 2])
    pairs = torch.stack([draw_balanced(policy, SCORES, tasks, 2, 2, random) for _ in range(1500)])
    pairs = pairs.sort(1).values
    assert_frequencies(pairs[:, 0], policy.weight(SCORES[:2], SCORES[0]))
    assert_frequencies(pairs[:, 1] - 2, policy.weight(SCORES[2:5], SCORES[2]))


def test_balanced_shares_are_exact_and_only_a_small_task_repeats():
    policy, random = POLICIES.find("min-replays")(), generator()
    # Task 2 is absent, task 3 holds two puzzles, and the last five slots are empty.
    tasks = torch.tensor([0] * 40 + [1] * 32 + [3] * 2 + [4] * 5)
    scores = (torch.arange(len(tasks)) == 73) * 2.0
    draws = [draw_balanced(policy, scores, tasks, 4, 32, random) for _ in range(600)]
    shares = torch.stack([torch.bincount(tasks[slots], minlength=5) for slots in draws])
    assert (shares.sort(1).values == torch.tensor([0, 0, 10, 11, 11])).all()
    assert_frequencies(shares[:, [0, 1, 3]].argmin(1), torch.ones(3))
    assert all(len(large := slots[slots < 72]) == len(large.unique()) for slots in draws)
    small = torch.cat([slots[slots >= 72] for slots in draws])
    assert_frequencies(small - 72, torch.tensor([1, 1 / 3]))
