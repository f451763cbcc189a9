"""DER++ (Buzzega et al., 2020): replay stored labels, and hold on to stored scores."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from ravenstream.engine.batch import Batch
from ravenstream.engine.engine import Engine
from ravenstream.learners.learner import Options
from ravenstream.learners.partial_replay import PartialReplay
from ravenstream.options import NonNegative


class DarkExperienceReplay(PartialReplay):
    """loss(new) + α·MSE(one draw, its scores when stored) + β·loss(another draw)."""

    capturable = wants_base_scores = True

    def __init__(
        self, engine: Engine, options: Options, alpha: NonNegative = 0.1, beta: NonNegative = 0.5
    ) -> None:
        super().__init__(engine, options)
        self.alpha, self.beta = alpha, beta

    @classmethod
    def passes_per_replay(cls, options: Options, own: Mapping[str, Any]) -> float:
        return 2.0

    def choose(self, new: Batch) -> Tensor:
        return torch.cat([self.buffer.draw(self.options.replay) for _ in range(2)])

    def train(self, batch: Batch, slots: Tensor) -> Tensor:
        if not (each := len(slots) // 2):
            return self.engine.train(batch)
        new, stored = (
            len(batch.targets) - len(slots),
            self.buffer.records.first_logits[slots[:each]],
        )

        def loss(scores: Tensor) -> Tensor:
            losses = self.engine.loss(scores, batch.targets)
            drift = (scores[new : new + each] - stored).square().mean()
            self.log_metric("drift", drift)
            replayed = losses[new + each :].mean()
            return losses[:new].mean() + self.alpha * drift + self.beta * replayed

        return self.engine.train(batch, loss)
