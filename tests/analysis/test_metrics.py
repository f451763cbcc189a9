import json

import numpy as np
import pytest

from ravenstream.analysis import metrics
from ravenstream.paper import published

BY_HAND = [[0.8, 0.1, 0.3], [0.6, 0.9, 0.2], [0.5, 0.7, 0.6]]


@pytest.fixture
def figures(reference):
    return json.loads((reference / "published-results.json").read_text())


def test_a_case_worked_by_hand():
    assert metrics.summarise(BY_HAND, [0.8, 0.85, 0.9]) == pytest.approx(
        {
            "omega": (1 / 2 + 2 / 3 + 2 / 3) / 3,
            "A": 4.1 / 6,
            "BWT": (-0.2 - 0.3 - 0.2) / 3,
            "FWT": 0.2,
            "FA": 0.6,
        }
    )
    assert metrics.authors_bwt(np.array(BY_HAND)) == pytest.approx(-0.3 / 3)


def test_what_is_undefined_is_none():
    expected = {"omega": None, "A": 0.4, "BWT": None, "FWT": None, "FA": 0.4}
    assert metrics.summarise([[0.4]]) == metrics.summarise([[0.4]], [0.0]) == expected
    assert metrics.anytime_metrics([]) == {"AAA": None, "worst_case": None}


def test_the_authors_logged_run(figures):
    logged = figures["logged_run"]
    found = metrics.summarise(logged["R"], published.offline_gamma(figures["orders"][0]))
    assert found == pytest.approx({key: logged[key] for key in found}, abs=1e-6)
    theirs = metrics.authors_bwt(np.array(logged["R"]))
    assert theirs == pytest.approx(logged["BWT_as_their_code_computes_it"], abs=1e-6)


def test_chance_gives_the_papers_omega():
    chance = np.full((7, 7), 1 / 8)
    omegas = [metrics.omega(chance, offline) for offline in published.OFFLINE_GAMMA]
    assert np.mean(omegas) == pytest.approx(0.237, abs=5e-4)


def test_the_published_figures_are_copied_rightly(figures):
    ours = {
        "orders": published.ORDERS,
        "offline_gamma": published.OFFLINE_GAMMA,
        "table_1": {"columns": published.TABLE_1_COLUMNS, **published.TABLE_1},
        "table_2": {"columns": published.TABLE_2_COLUMNS, **published.TABLE_2},
    }
    assert json.loads(json.dumps(ours)) == {key: figures[key] for key in ours}


def test_anytime_metrics_by_hand():
    tasks = [0, 1, 1, 2, 2]
    accuracy = [[0.2, 0, 0], [0.4, 0.2, 0], [0.8, 0.6, 0], [0.7, 0.5, 0.3], [0.9, 0.8, 0.7]]
    points = [{"task": task, "accuracy": row} for task, row in zip(tasks, accuracy, strict=True)]
    assert metrics.anytime_metrics(points) == pytest.approx(
        {"AAA": (0.2 + 0.3 + 0.7 + 0.5 + 0.8) / 5, "worst_case": (0.4 + 0.5 + 0.7) / 3}
    )


def test_tasks_that_recur_or_are_only_tested_worked_by_hand():
    # Task 0, task 1, task 0 again, then task 2. The last column is never trained on.
    visits = [0, 1, 0, 2]
    r = [[0.8, 0.1, 0.2, 0.0], [0.5, 0.9, 0.1, 0.1], [0.9, 0.6, 0.3, 0.2], [0.7, 0.4, 1.0, 0.3]]
    assert metrics.summarise(r, [1.1, 1.5, 1.8, 2.1], visits) == pytest.approx(
        {
            "omega": 1 / 3,
            "A": (0.8 + 1.4 + 1.5 + 2.1) / 8,
            "BWT": ((0.5 - 0.8) + (0.6 - 0.9) + (0.7 - 0.9) + (0.4 - 0.9)) / 4,
            "FWT": (0.1 + 0.2 + 0.1 + 0.3) / 4,
            "FA": 0.7,
            "test_only": 0.3,
        }
    )
    points = [{"task": visit, "accuracy": row} for visit, row in enumerate(r)]
    seen, worst = metrics.anytime_curves(points, visits)
    assert seen == pytest.approx([0.8, 0.7, 0.75, 0.7])
    # Task 0's low of 0.5 is forgotten once it has come again.
    assert worst[-1] == pytest.approx((0.7 + 0.4 + 1.0) / 3)
