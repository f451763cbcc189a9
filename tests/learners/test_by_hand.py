"""Each method on a model simple enough to work with a pencil."""

import math

import numpy as np
import pytest
import torch

import ravenstream as rs
from ravenstream.engine.backend import Backend
from ravenstream.engine.batch import Batch
from ravenstream.engine.engine import Engine
from ravenstream.engine.recipes import PAPER
from ravenstream.learners import LEARNERS
from ravenstream.learners.learner import Options
from ravenstream.learners.task_data import TaskData
from ravenstream.models import MODELS
from ravenstream.replay import POLICIES


@pytest.fixture
def build(parts):
    def make(learner, model, **options):
        options["policy"] = POLICIES.find(options.get("policy", "random"))
        engine = Engine(MODELS.find(f"{parts}:{model}"), PAPER, Backend(), 0)
        return LEARNERS.find(learner)(engine, Options(**options))

    return make


def lesson(count, target=7):
    panels = np.full((count, 16, 80, 80), 255, np.uint8)
    return TaskData([rs.Puzzles.from_arrays(panels, [target] * count)], torch.device("cpu"), False)


def marked(right=(0, 0), wrong=(0, 0)):
    """With w = 0, the gradient of its loss is 7/8 · (wrong − right)."""
    ink = torch.zeros(1, 16, 80, 80, dtype=torch.uint8)
    ink[0, 8, 0, :2], ink[0, 9:, 0, :2] = torch.tensor(right), torch.tensor(wrong)
    return Batch(255 - 255 * ink, torch.tensor([0]))


def store(learner, puzzle, logits=0.0):
    learner.buffer.add_from_base(puzzle, torch.full((1, 8), logits), epochs=1)


def test_distillation(build):
    learner, task = build("distillation", "Constant", strength=3), lesson(2)
    learner.engine.model.scores.data[0] = 2 * math.log(3)
    learner.before_task(task)
    # Softened, the teacher says (3, 1, …) / 10 and the student (1, …, 2) / 9; unsoftened, 4 / 11.
    scores = torch.tensor([[*[0] * 7, 2 * math.log(2)]] * 2)
    imitation = 0.9 * math.log(9) + 0.1 * math.log(9 / 2)
    rows = torch.arange(2)
    loss = learner.loss(scores, task.batch(rows), rows)
    assert loss.item() == pytest.approx(math.log(11 / 4) + 3 * 4 * imitation)


def test_ewc(build):
    learner, task = build("ewc", "Constant"), lesson(33)
    weights = learner.engine.model.scores
    weights.data[0] = math.log(3)
    # Its own answer is 0, so each of two batches has the gradient (−0.7, 0.1, …).
    learner.after_base(task, 1, torch.zeros(33, 8))
    assert learner.state["fisher"].tolist() == pytest.approx([0.98, *[0.02] * 7])
    learner.after_task(lesson(1))
    weights.data[:2] += torch.tensor([1.0, 2.0])
    loss = learner.loss(torch.zeros(1, 8), task.batch(torch.arange(1)), torch.arange(1))
    assert loss.item() == pytest.approx(math.log(8) + 10 * (1.47 * 1 + 0.03 * 4))


def test_der(build):
    learner = build("der++", "Marked", replay=1)
    store(learner, marked(right=(0, 1)), logits=2.0)
    learner.learn(marked(right=(1, 0)))
    # The new puzzle's loss; then α · 2(0 − 2) / 8 for the stored scores, and β times its loss.
    expected = [-7 / 8, 0.1 * -0.5 + 0.5 * -7 / 8]
    assert learner.engine.model.w.grad.tolist() == pytest.approx(expected)
    assert learner.buffer.records.first_logits[0].tolist() == [2] * 8


def test_mir_replays_what_the_new_puzzle_would_harm_most(build):
    learner = build("mir", "Marked", replay=1)
    for puzzle in (marked(right=(1, 0)), marked(right=(0, 1)), marked(wrong=(1, 0)), marked()):
        store(learner, puzzle)
    assert learner.choose(marked(right=(1, 0))).tolist() == [2]
    assert learner.choose(marked(wrong=(0, 1))).tolist() == [1]
    assert learner.engine.model.w.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("remembered", "expected"),
    [({"wrong": (1, 1)}, [-7 / 16, 7 / 16]), ({"right": (1, 1)}, [-7 / 8, 0])],
)
def test_agem_projects_only_in_a_conflict(build, remembered, expected):
    learner = build("a-gem", "Marked")
    store(learner, marked(**remembered))
    learner.learn(marked(right=(1, 0)))
    assert learner.engine.model.w.grad.tolist() == pytest.approx(expected, abs=1e-6)


def test_partial_replay_takes_the_mean_loss_and_scores_before_the_update(build):
    learner = build("partial-replay", "Marked", policy="max-loss")
    store(learner, marked(right=(0, 1)))
    learner.learn(marked(right=(1, 0)))
    assert learner.engine.model.w.grad.tolist() == pytest.approx([-7 / 16, -7 / 16])
    assert learner.buffer.scores[:2].tolist() == pytest.approx([math.log(8)] * 2, abs=1e-6)


def test_stream_fine_tuning_freezes_batch_norm_but_not_its_statistics(build):
    learner = build("fine-tune-stream", "Tiny")
    linear, norm = learner.engine.model.panel[:2]
    before = linear.weight.clone()
    learner.learn(Batch(torch.randint(256, (1, 16, 80, 80), dtype=torch.uint8), torch.tensor([0])))
    assert (norm.weight == 1).all() and (norm.bias == 0).all()
    assert norm.running_mean.any() and not torch.equal(linear.weight, before)


@pytest.mark.parametrize(("best_loss_at", "last_epoch"), [(1, 10), (14, 16), (99, 50)])
def test_offline_stops_early_and_keeps_the_best_accuracy(build, best_loss_at, last_epoch):
    learner, seen = build("offline", "Marked", epochs=10), []

    class Validation:
        targets = torch.tensor([0])

        def scores(self, engine, averaged):
            engine.model.w.data.fill_(len(seen) + 1)
            seen.append(epoch := len(seen) + 1)
            # Right only in epoch 3, though narrowly; the loss falls until `best_loss_at`.
            rivals = [-1e-3] * 7 if epoch == 3 else [0.1, *[-2 - min(epoch, best_loss_at) / 50] * 6]
            return torch.tensor([[0, *rivals]])

    list(learner.learn_task(1, lesson(1), Validation()))
    assert seen[-1] == last_epoch
    assert learner.engine.model.w.tolist() == [3, 3]
