"""Averaged Gradient Episodic Memory (Chaudhry et al., 2019)."""

from torch import Tensor

from ravenstream.engine.engine import Batch, Constraint
from ravenstream.learners.learner import flat
from ravenstream.learners.partial_replay import PartialReplay


def project(gradients: list[Tensor], memory: list[Tensor]) -> None:
    """g ← g − (g·m / m·m)·m, where g·m < 0."""
    g, m = flat(gradients), flat(memory)
    conflict = (g @ m).clamp(max=0) / (m @ m).clamp(min=1e-30)
    for gradient, reference in zip(gradients, memory, strict=True):
        gradient.sub_(conflict * reference)


class AveragedGEM(PartialReplay):
    """Steps on the new puzzle alone, but never against the gradient of the replayed ones.

    Both gradients come from one pass, so batch norm treats all the puzzles alike.
    """

    capturable = True

    def train(self, batch: Batch, slots: Tensor) -> Tensor:
        def losses(scores: Tensor) -> Tensor:
            return self.engine.loss(scores, batch.targets)

        memory = Constraint(lambda scores: losses(scores)[1:].mean(), project)
        return self.engine.train(batch, lambda s: losses(s)[0], memory if len(slots) else None)
