"""Maximally Interfered Retrieval (Aljundi et al., 2019)."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from ravenstream.engine.batch import Batch
from ravenstream.engine.engine import Engine
from ravenstream.learners.learner import Options
from ravenstream.learners.partial_replay import PartialReplay
from ravenstream.options import Size


class MaximallyInterferedRetrieval(PartialReplay):
    """Of C random stored puzzles, replays the r whose loss a step on the new one would raise most.

    C is `candidates`, or r if that is more. The virtual step is plain SGD at the recipe's rate, in
    eval mode.
    """

    capturable = True
    uses = tuple(option for option in PartialReplay.uses if option != "policy")

    def __init__(self, engine: Engine, options: Options, candidates: Size = 50) -> None:
        super().__init__(engine, options)
        self.candidates = candidates

    @classmethod
    def passes_per_replay(cls, options: Options, own: Mapping[str, Any]) -> float:
        return 1 + 1.6 * max(own.get("candidates", 0) / max(options.replay, 1), 1)

    def largest_draw(self) -> int:
        return max(self.candidates, self.options.replay)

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
