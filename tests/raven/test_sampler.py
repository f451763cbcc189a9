import hashlib
import runpy
from pathlib import Path

import numpy as np
import pytest

from ravenstream.raven import sampler
from ravenstream.raven.allowed import AllowedRules
from ravenstream.raven.candidates import STYLES
from ravenstream.raven.checker import context_blind_guesses, fitting_candidates
from ravenstream.raven.context import RuleGroup
from ravenstream.raven.sampler import sample
from ravenstream.raven.seeded import SeededRandom
from ravenstream.raven.symbols import split_of
from ravenstream.raven.tasks import TASKS


@pytest.mark.parametrize("answers", STYLES)
def test_exactly_the_target_fits(answers):
    blind = []
    for task in TASKS.values():
        for number in range(500 if "grid" in task.name else 100):
            symbols, target = sample(task, number, answers, seed=1)
            assert fitting_candidates(symbols) == [target]
            assert symbols.is_in_grammar()
            guesses = context_blind_guesses(symbols)
            blind.append((target in guesses) / len(guesses))
    low, high = {"impartial": (0.11, 0.135), "raven": (0.9, 1), "fair": (0.15, 0.3)}[answers]
    assert low < np.mean(blind) < high


@pytest.mark.parametrize("answers", STYLES)
def test_inner_squares_of_sizes_two_and_three_are_never_both_offered(answers):
    rules = ((0, 0, 0), (0, 3, 0), (0, 4, 0), (0, 5, 0))
    groups = [RuleGroup(TASKS["out-in-grid"].components[1], rules, uniform=False)]
    for seed in range(200):
        panels = STYLES[answers](SeededRandom(str(seed)), groups, ({0: (2, 2, 4, 0)},))
        seen = {
            frozenset(
                (at, t, 2 if (t, s) == (2, 3) else s, c) for at, (t, s, c, _) in figure.items()
            )
            for (figure,) in panels
        }
        assert len(seen) == 8


def test_a_matrix_has_one_split_under_every_seed_and_style(monkeypatch):
    # These rules allow so few matrices that repeats are certain.
    rules = ((0, 0, 0), (1, 3, 2), (1, 4, 2), (1, 5, 2))
    monkeypatch.setattr(
        AllowedRules, "draw", lambda _, __, task: [RuleGroup(task.components[0], rules, False)]
    )
    homes = {}
    for number in range(1000):
        symbols, _ = sample(TASKS["center"], number, list(STYLES)[number % 3], seed=number % 7)
        matrix = symbols.entities[:8, :, :3].tobytes()
        assert homes.setdefault(matrix, split_of(number)) == split_of(number)
    assert len(homes) < 900


def test_styles_and_seeds_share_no_matrices():
    puzzles = [
        sample(TASKS["left-right"], 0, style, seed)[0] for style in STYLES for seed in (0, 1)
    ]
    assert len({puzzle.entities[:8].tobytes() for puzzle in puzzles}) == 6


def test_a_seed_s_puzzles_change_only_with_the_version():
    content = hashlib.sha256()
    for task in TASKS.values():
        for answers in STYLES:
            for number in range(30):
                symbols, target = sample(task, number, answers)
                content.update(b"".join(array.tobytes() for array in symbols[1:]) + bytes([target]))
    assert (sampler.VERSION, content.hexdigest()[:16]) == (2, "afa0287acfce9cf8")


@pytest.mark.parametrize(
    ("folder", "answers"), [("raven-10000", "raven"), ("i-raven-14000", "impartial")]
)
def test_frequencies_are_the_original_generator_s(reference, folder, answers):
    benchmark = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "data_frequencies.py")
    p_values = benchmark["compare"](reference / folder, answers, TASKS["out-in-grid"], limit=2000)
    assert len(p_values) > 100
    assert min(p_values.values()) > 0.01 / len(p_values)
