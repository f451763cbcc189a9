"""Averaged Gradient Episodic Memory (Chaudhry et al., 2019)."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from ravenstream.engine.batch import Batch
from ravenstream.engine.engine import Constraint
from ravenstream.learners.learner import Options, flat
from ravenstream.learners.partial_replay import PartialReplay


def project(gradients: list[Tensor], memory: list[Tensor]) -> None:
    """g ← g − (g·m / m·m)·m, where g·m < 0."""
    g, m = flat(gradients), flat(memory)
    conflict = (g @ m).clamp(max=0) / (m @ m).clamp(min=1e-30)
    for gradient, reference in zip(gradients, memory, strict=True):
        gradient.sub_(conflict * reference)


class AveragedGEM(PartialReplay):
    """Steps on the new puzzles alone, but never against the gradient of the replayed ones.

    Both gradients come from one pass, so batch norm treats all the puzzles alike.
    """

    capturable = True

    @classmethod
    def passes_per_replay(cls, options: Options, own: Mapping[str, Any]) -> float:
        return 1.7

    def train(self, batch: Batch, slots: Tensor) -> Tensor:
        def losses(scores: Tensor) -> Tensor:
            return self.engine.loss(scores, batch.targets)

        new = len(batch.targets) - len(slots)
        memory = Constraint(lambda s: losses(s)[new:].mean(), project) if len(slots) else None
        return self.engine.train(batch, lambda scores: losses(scores)[:new].mean(), memory)
