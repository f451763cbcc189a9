"""Maximally Interfered Retrieval (Aljundi et al., 2019)."""

from torch import Tensor

from ravenstream.engine.engine import Batch
from ravenstream.learners.partial_replay import PartialReplay

CANDIDATES = 50


class MaximallyInterferedRetrieval(PartialReplay):
    """Of C random stored puzzles, replays the r whose loss a step on the new one would raise most.

    The virtual step is plain SGD at the recipe's rate, in eval mode. C is 50, or r if that is more.
    """

    capturable = True
    uses = tuple(option for option in PartialReplay.uses if option != "policy")

    def largest_draw(self) -> int:
        return max(CANDIDATES, self.options.replay)

    def choose(self, new: Batch) -> Tensor:
        slots = self.buffer.draw(self.largest_draw())
        if len(slots) <= self.options.replay:
            return slots
        engine, stored = self.engine, self.buffer.batch(slots)
        gradients = engine.gradients(new)

        def loss_after(rate: float) -> Tensor:
            step = [-rate * gradient for gradient in gradients]
            return engine.loss(engine.score_shifted(stored.panels, step), stored.targets)

        rise = loss_after(engine.recipe.rate) - loss_after(0)
        return slots[rise.topk(self.options.replay).indices]
