"""A run is scored only on puzzles that had no part in its weights."""

import numpy as np
import pytest

import ravenstream as rs
from ravenstream.runs.plan import make_plan


def digests(parts):
    return {panels.tobytes() for part in parts for panels in part.panels(slice(None))}


@pytest.mark.parametrize("resplit", [False, True])
def test_the_size_of_the_test_set_leaves_the_training_puzzles_alone(tiny, resplit):
    plans = [
        make_plan(tiny(train_per_task=7, test_per_task=n, resplit=resplit)) for n in (1, 4, 15)
    ]
    assert len({tuple(part.fingerprint for part in plan.curriculum.train) for plan in plans}) == 1


@pytest.mark.parametrize("split", ["val", "test"])
def test_offline_chooses_its_weights_on_other_puzzles_than_score_it(tiny, split):
    offline, other = (make_plan(tiny(learner=name, split=split)) for name in ("offline", "ewc"))
    groups = [
        digests(getattr(offline.curriculum, name)) for name in ("fitted", "validation", "test")
    ]
    assert all(groups) and sum(map(len, groups)) == len(set().union(*groups))
    assert offline.provenance.data["fingerprint"] == other.provenance.data["fingerprint"]


def leaking(count):
    """200 test puzzles, of which `count` are training puzzles with a little noise."""
    source = rs.generate(210, tasks=["lr"])
    panels, targets = source.panels(slice(None)), source.targets.copy()
    panels[10 : 10 + count], targets[10 : 10 + count] = panels[:count].clip(2), targets[:count]
    return rs.Puzzles.from_arrays(panels, targets, "mine", np.repeat(["train", "test"], [10, 200]))


def test_a_few_copies_of_training_puzzles_are_left_out_and_more_are_refused(tiny):
    config = tiny(order=None, train_per_task=None, test_per_task=None)
    with pytest.warns(UserWarning, match="2 of the 200 evaluation puzzles are copies"):
        assert rs.run(config, leaking(2)).data["test"] == {"mine": 198}
    with pytest.raises(rs.InputError, match="3 of the 200 evaluation puzzles are copies"):
        rs.run(config, leaking(3))


def test_a_task_too_small_to_split_is_not_told_to_resplit(tiny):
    source = rs.generate(1, tasks=["cs"])
    one = rs.Puzzles.from_arrays(source.panels([0]), source.targets)
    for resplit in (False, True):
        with pytest.raises(rs.InputError, match="It has 1 in all, too few to split"):
            rs.run(tiny(order=None, train_per_task=None, test_per_task=None, resplit=resplit), one)


def test_numbered_tasks_come_in_natural_order_and_keep_their_digits(tiny_flags, command, tmp_path):
    source = rs.generate(24, tasks=["cs"])
    names = [f"task{k // 2}" + "\x1b[31m" * (k >= 22) for k in range(24)]
    puzzles = rs.Puzzles.from_arrays(
        source.panels(slice(None)), source.targets, names, ["train", "test"] * 12
    )
    puzzles.save(tmp_path / "data")
    sizes = "--train-per-task", 1, "--test-per-task", 1, "--out", tmp_path / "run"
    _, out, err = command("run", *tiny_flags, "--data", tmp_path / "data", *sizes)
    rows = [line.split() for line in out.splitlines() if line.startswith("task")]
    assert [row[0] for row in rows[:11]] == [f"task{k}" for k in range(11)]
    assert {len(row) for row in rows} == {14}
    assert all(len(cell) == 5 for row in rows for cell in row[1:])
    assert "\x1b" not in out + err
