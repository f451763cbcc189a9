"""What a policy may do beyond scoring: keep state, read embeddings and weight the loss."""

import numpy as np
import pytest
import torch

import ravenstream as rs
from ravenstream.models import MODELS
from ravenstream.replay.sampling import relative_chances


class Elaborate(rs.Policy):
    needs_embeddings = True

    def __init__(self):
        self.calls, self.centre = 0, torch.zeros(())

    def initial_state(self):
        return {"visits": 0, "mean_logits": torch.zeros(8)}

    def next_state(self, puzzles):
        mean = (puzzles.state["mean_logits"] + puzzles.logits) / 2
        return {"visits": puzzles.state["visits"] + 1, "mean_logits": mean}

    def score(self, puzzles):
        self.calls += 1
        self.centre = 0.9 * self.centre + 0.1 * puzzles.embedding.mean(0)
        distance = (puzzles.embedding - self.centre).norm(dim=1)
        return distance + puzzles.state["mean_logits"].std(1) + self.calls % 3

    def loss_weight(self, puzzles, chance):
        return 1 / chance


class Proportional(rs.Policy):
    def score(self, puzzles):
        return 1.0 + 2 * puzzles.target

    def weight(self, score, least):
        return score

    def loss_weight(self, puzzles, chance):
        return 10 * puzzles.target + chance


def test_state_and_embeddings_follow_their_puzzles_and_survive_saving(tiny, tmp_path):
    puzzles, config = rs.generate(4), tiny(policy=Elaborate, replay=3, buffer=9)
    alone, learner = rs.make_learner(config), rs.make_learner(config)
    for k, panels in enumerate(puzzles.panels(slice(None))):
        assert alone.learn(panels, k % 8) == learner.learn(panels, k % 8)
        if k % 9 == 4:
            learner.save(tmp_path / "learner")
            learner = rs.load_learner(tmp_path / "learner")
    buffer, engine = learner.method.buffer, learner.method.engine
    stored = buffer.stored()
    assert stored.state["visits"].tolist() == stored.times_trained.tolist()
    latest = (stored.last_step == 28).nonzero()[:, 0]
    torch.testing.assert_close(stored.embedding[latest], engine.embed(buffer.batch(latest).panels))


def test_loss_weights_scale_each_puzzles_gradient(tiny, parts):
    recipe = rs.Recipe(optimiser="sgd", rate=1e-9)
    learner = rs.make_learner(
        tiny(model=f"{parts}:Marked", policy=Proportional, recipe=recipe, precision="float32")
    )
    for target, marks in enumerate([[0], [1], [0, 1]]):
        panels = np.full((16, 80, 80), 255, np.uint8)
        panels[8 + target, 0, marks] = 0
        loss = learner.learn(panels, target)
    # The first two are replayed with weights 1 and 11, and the third is new.
    expected = -7 / 8 * np.array([1 + 1, 11 + 1]) / 3
    assert learner.method.engine.model.w.grad.tolist() == pytest.approx(expected, abs=1e-5)
    assert loss == pytest.approx(np.log(8))


def test_chances_are_relative_to_uniform_replay():
    scores = torch.tensor([1.0, 3.0, 4.0, 9.0])
    plain = relative_chances(Proportional(), scores, torch.tensor([0, 0, 0, 1]), 1)
    assert plain[:3].tolist() == pytest.approx([3 / 8, 9 / 8, 12 / 8])
    # Task 1 is absent, and the other two get half of the draws each.
    balanced = relative_chances(Proportional(), scores, torch.tensor([0, 0, 2, 3]), 3)
    assert balanced[:3].tolist() == pytest.approx([3 / 8, 9 / 8, 3 / 2])


@pytest.mark.parametrize("name", MODELS.built_in)
def test_every_network_embeds_each_puzzle_alone(name):
    engine = rs.make_learner(rs.Config(model=name, precision="float32", device="cpu")).method.engine
    panels = torch.from_numpy(rs.generate(1).panels([0, 1]))
    both = engine.embed(panels)
    assert not torch.equal(*both)
    torch.testing.assert_close(both[1:], engine.embed(panels[1:]), atol=1e-3, rtol=1e-3)
