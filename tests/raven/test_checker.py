import numpy as np
import pytest

from ravenstream.raven import rules as r
from ravenstream.raven.checker import context_blind_guesses, fitting_candidates, with_parameters
from ravenstream.raven.symbols import Symbols
from ravenstream.raven.tasks import TASKS


def grid(cells, layout, color=(r.CONSTANT, r.COLOR, 0)):
    """A 2x2-grid puzzle from cells of {slot: color}. Its last cell fills the other candidates."""
    entities = np.full((16, 9, 4), -1, np.int8)
    for panel, cell in enumerate(cells + cells[-1:] * (16 - len(cells))):
        for slot, level in cell.items():
            entities[panel, slot] = (1, 0, level, 0)
    rules = [[layout, (0, r.TYPE, 0), (0, r.SIZE, 0), color], [[r.NO_RULE] * 3] * 4]
    return Symbols(
        TASKS["2x2-grid"], entities, np.array(rules, np.int8), np.array([0, -1], np.int8)
    )


def test_entities_carry_their_color_round_the_grid():
    row = [{2: 5, 3: 7}, {3: 5, 0: 7}, {0: 5, 1: 7}]
    puzzle = grid([*row * 3, {0: 7, 1: 5}, {1: 5, 2: 7}], (r.PROGRESSION, r.POSITION, 0))
    assert fitting_candidates(puzzle) == [0]
    assert with_parameters(puzzle)[0, 0, 2] == 1


def test_swapped_colors_fit_too_when_positions_are_distributed():
    p, q, s = {0: 1, 1: 2}, {1: 1, 2: 2}, {2: 1, 3: 2}
    cells = [p, q, s, q, s, p, s, p, q, {1: 2, 2: 1}, {1: 1, 2: 3}, p]
    assert fitting_candidates(grid(cells, (r.DISTRIBUTE_THREE, r.POSITION, 0))) == [0, 1]


def test_a_constant_color_is_noise_under_a_rule_on_number_but_arithmetic_is_not():
    row = [{0: 2}, {1: 3, 3: 3}, {0: 5, 1: 5, 2: 5}]
    cells, layout = [*row * 3, {1: 9, 2: 5, 3: 5}, {0: 5}], (r.ARITHMETIC, r.NUMBER, 1)
    assert fitting_candidates(grid(cells, layout)) == [0, 1]
    assert fitting_candidates(grid(cells, layout, (r.ARITHMETIC, r.COLOR, 1))) == [0]
    assert fitting_candidates(grid(cells, layout, (r.ARITHMETIC, r.COLOR, -1))) == []


def test_the_blind_guess_is_the_commonest_candidate():
    cells = [{0: 0}] * 8 + [{0: 1}, {1: 2}, {2: 1}, {0: 3}, {0: 4}, {3: 1}, {1: 5}, {2: 6}]
    assert context_blind_guesses(grid(cells, (0, 0, 0))) == [0]


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_official_answers_fit_and_their_parameters_can_be_read_off(reference, task):
    arrays = dict(np.load(reference / "raven-10000" / f"{task.folder}.npz"))
    for k in range(300):
        puzzle = Symbols(task, *(arrays[key][k] for key in ("entities", "rules", "uniform")))
        assert arrays["target"][k] in fitting_candidates(puzzle)
        bare = puzzle.rules.copy()
        bare[: len(task.components), :, 2] = 0
        found = with_parameters(puzzle._replace(rules=bare))
        unsettled = found != puzzle.rules
        assert not found[unsettled].any()
        assert not unsettled[:, 1:].any()
