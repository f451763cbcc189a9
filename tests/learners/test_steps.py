"""Arrivals, passes, rate schedules and the record of each step."""

import csv
import math

import numpy as np
import pytest
import torch

import ravenstream as rs
from ravenstream.engine.engine import Engine

pytestmark = pytest.mark.usefixtures("no_report")


@pytest.fixture(scope="module")
def stream():
    puzzles = rs.generate(2)
    return puzzles.panels(slice(None)), puzzles.targets


@pytest.mark.parametrize(
    ("learner", "replayed"),
    [("partial-replay", 8), ("der++", 16), ("mir", 8), ("a-gem", 8), ("fine-tune-stream", 0)],
)
def test_each_group_of_arrivals_gets_its_passes(tiny, learner, replayed, monkeypatch):
    sizes, train = [], Engine.train
    config = tiny(
        learner=learner, order="cs,lr", base_epochs=0, arrivals=16, passes=2, eval_every=3
    )
    monkeypatch.setattr(
        Engine, "train", lambda e, b, *r: sizes.append(len(b.targets)) or train(e, b, *r)
    )
    result = rs.run(config)
    assert sizes == [replayed + new for new in (16, 16, 16, 16, 8, 8)]
    assert result.stream_steps == 6
    assert [point["step"] for point in result.anytime] == [0, 4, 6]
    assert not replayed or result.replays["count"].sum() == 6 * replayed


def test_a_batch_is_one_step_and_enters_the_buffer_once(tiny, parts, stream):
    recipe = rs.Recipe(optimiser="sgd", rate=1)
    learner = rs.make_learner(tiny(model=f"{parts}:Marked", recipe=recipe, buffer=5))
    panels = stream[0].copy()
    # Three answers have the first mark and one the second; each pulls its weight by 7/8.
    panels[:3, 8, 0, 0] = panels[3, 8, 0, 1] = 0
    loss = learner.learn(panels[:4], [0] * 4, task=["a", "b", "a", "b"])
    assert loss == pytest.approx(math.log(8))
    assert learner.module.w.tolist() == pytest.approx([21 / 32, 7 / 32])
    assert learner.method.buffer.stored().task.tolist() == [0, 1, 0, 1]
    learner.learn(torch.from_numpy(stream[0][4:]).bfloat16(), torch.tensor(stream[1][4:]))
    stored = learner.method.buffer.stored()
    assert (learner.method.buffer.arrivals, len(stored.arrival.unique())) == (14, 5)
    held = learner.method.buffer.batch(torch.arange(5)).panels
    np.testing.assert_array_equal(held, panels[stored.arrival])


def test_a_schedule_spans_the_stream_or_each_batch_task(tiny):
    recipe = {"name": "paper", "rate": 1e-3, "schedule": "linear", "final_share": 0}
    rates = rs.run(tiny(recipe=recipe | {"warm_up": 4})).steps["rate"] * 1e3
    np.testing.assert_allclose(rates, [0.25, 0.5, 0.75, 1, *(1 - np.arange(76) / 76)])
    recipe |= {"schedule": "cosine", "batch_size": 20, "keep_optimiser": True}
    rates = rs.run(tiny(recipe=recipe, learner="ewc")).steps["rate"] * 1e3
    np.testing.assert_allclose(rates, [1, (2 + 2**0.5) / 4, 0.5, (2 - 2**0.5) / 4] * 2)


class Counting(rs.PartialReplay):
    def choose(self, new):
        if len(self.buffer) % 2:
            self.log_metric("stored", len(self.buffer))
        return super().choose(new)


def test_the_watcher_and_the_csv_get_every_step(tiny, tmp_path):
    class Listener(rs.Watcher):
        def stepped(self, step):
            steps.append(step)

    steps = []
    result = rs.run(tiny(learner=Counting, out=tmp_path), watcher=Listener())
    assert [(step.number, step.task) for step in steps] == [(k + 1, 1 + k // 40) for k in range(80)]
    assert [step.metrics for step in steps[:2]] == [{}, {"stored": 41}]
    with (tmp_path / "steps.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["stored"] for row in rows[:4]] == ["", "41", "", "43"]
    assert [float(row["loss"]) for row in rows] == pytest.approx([step.loss for step in steps])
    assert result.steps["rate"].tolist() == [0.003] * 80
    frame = result.to_frame()
    assert (frame["FA"][0], frame["recipe.rate"][0]) == (result.metrics["FA"], 0.003)


def test_rows_are_swapped_only_where_the_data_is_known_to_allow_it(tiny, stream, tmp_path):
    def swaps(learner):
        return learner.method.engine.recipe.swap_rows

    assert not swaps(rs.make_learner(tiny()))
    assert swaps(rs.make_learner(tiny(column_rules=False)))
    config = tiny(order=None, train_per_task=None, test_per_task=None)
    for known in (True, False):
        facts = {"column_rules": False} if known else {}
        puzzles = rs.Puzzles.from_arrays(*stream, "mine", ["train", "test"] * 7, **facts)
        rs.run(config.with_options({"out": tmp_path / str(known)}), puzzles)
        learner = rs.load_learner(tmp_path / str(known))
        learner.save(tmp_path / "saved")
        assert swaps(learner) == swaps(rs.load_learner(tmp_path / "saved")) == known
    with pytest.raises(rs.InputError, match="--column-rules was False and is now True"):
        rs.run(config.with_options({"out": tmp_path / "True"}), puzzles)
