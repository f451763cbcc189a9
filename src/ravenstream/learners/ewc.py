"""Elastic Weight Consolidation (Kirkpatrick et al., 2017), as Hayes and Kanan scale it."""

import torch
from torch import Tensor

from ravenstream.engine.batch import Batch
from ravenstream.engine.losses import cross_entropy
from ravenstream.learners.batch import BatchLearner
from ravenstream.learners.learner import flat
from ravenstream.learners.task_data import TaskData


def _against_own_answers(scores: Tensor) -> Tensor:
    return cross_entropy(scores, scores.argmax(1)).mean()


class ElasticWeightConsolidation(BatchLearner):
    """Adds λ·Σ F·(θ − θ*)².

    F sums squared batch gradients over all tasks so far. Other libraries normalise it, so their
    λ does not carry over.
    """

    capturable = True
    uses = (*BatchLearner.uses, "strength")
    default_strength = 10.0

    def after_base(self, base: TaskData, epochs: int, last_logits: Tensor) -> None:
        self.remember("fisher", torch.zeros_like(flat(self.engine.weights)))
        self.after_task(base)

    def after_task(self, lesson: TaskData) -> None:
        for batch in lesson.batches(self.engine.recipe.batch_size):
            gradient = flat(self.engine.gradients(batch, _against_own_answers))
            self.state["fisher"] += gradient.square()
        self.remember("anchor", flat(self.engine.weights))

    def loss(self, scores: Tensor, batch: Batch, rows: Tensor) -> Tensor:
        drift = flat(self.engine.weights) - self.state["anchor"]
        penalty = (self.state["fisher"] * drift.square()).sum()
        self.log_metric("penalty", penalty)
        return super().loss(scores, batch, rows) + self.strength * penalty
