"""A fixed front end runs once a puzzle, and changes no result by being run early."""

import numpy as np
import pytest
import torch
from torch import nn

import ravenstream as rs
from ravenstream.data import encoded

pytestmark = pytest.mark.usefixtures("empty_cache", "no_report")


def coarse(panels):
    return (1 - panels.reshape(16, 5, 16, 5, 16).mean((2, 4)) / 255).astype(np.float16)


class Coarse(rs.FrontEndModel):
    front_end = staticmethod(coarse)

    def __init__(self):
        super().__init__()
        self.panel = nn.Linear(25, 4)

    def judge(self, encoded):
        features = self.panel(encoded.flatten(2))
        return (features[:, 8:] * features[:, :8].mean(1, keepdim=True)).sum(2)


class Looking(rs.PartialReplay):
    def train(self, batch, slots):
        assert batch.panels.shape[1:] == (16, 80, 80)
        return super().train(batch, slots)


def test_the_buffer_holds_its_output_unless_the_learner_reads_pixels(tiny):
    early, late = (rs.run(tiny(model=Coarse, learner=name)) for name in ("partial-replay", Looking))
    torch.testing.assert_close(early.module.state_dict(), late.module.state_dict(), atol=0, rtol=0)
    assert early.memory_mb == pytest.approx(120 * (16 * 25 * 2 + 120) / 1e6, rel=0.02)
    assert late.memory_mb > 12
    assert [run.environment["stored"] for run in (early, late)] == [
        "the front end's output",
        "pixels",
    ]
    assert rs.run(tiny(model=Coarse, recipe="compact-conv")).environment["stored"] == "pixels"


def test_it_runs_once_for_each_puzzle_whatever_the_run(tiny, monkeypatch):
    counts, encode = [], encoded._encode
    monkeypatch.setattr(encoded, "_encode", lambda *job: counts.append(len(job[1])) or encode(*job))
    for options in ({}, {"seed": 1, "learner": "ewc"}, {"learner": "offline"}):
        rs.run(tiny(model=Coarse, **options))
    assert counts == [100, 50, 30]


def test_a_model_and_a_saved_learner_take_pixels_and_go_on_exactly(tiny, tmp_path):
    result = rs.run(tiny(model=Coarse, out=tmp_path / "run", precision="float32"))
    puzzles = rs.generate(1)
    panels, learner = puzzles.panels(slice(None)), rs.load_learner(tmp_path / "run")
    expected = result.module(torch.from_numpy(puzzles[0][0])[None]).softmax(1)[0]
    assert learner.predict(panels[0]) == pytest.approx(expected.tolist(), abs=1e-6)
    learner.save(tmp_path / "learner")
    again = rs.load_learner(tmp_path / "learner")
    assert [again.learn(one, 0) for one in panels] == [learner.learn(one, 0) for one in panels]


def test_a_front_end_must_give_a_row_for_each_panel():
    class Whole(Coarse):
        front_end = staticmethod(np.ravel)

    with pytest.raises(rs.InputError, match="a row for each of the 16 panels"):
        rs.make_learner(rs.Config(model=Whole))
