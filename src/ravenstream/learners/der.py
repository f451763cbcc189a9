"""DER++ (Buzzega et al., 2020): replay stored labels, and hold on to stored scores."""

import torch
from torch import Tensor

from ravenstream.engine.engine import Batch
from ravenstream.learners.partial_replay import PartialReplay

ALPHA, BETA = 0.1, 0.5


class DarkExperienceReplay(PartialReplay):
    """loss(new) + α·MSE(one draw, its scores when stored) + β·loss(another draw)."""

    capturable = wants_base_scores = True

    def choose(self, new: Batch) -> Tensor:
        return torch.cat([self.buffer.draw(self.options.replay) for _ in range(2)])

    def train(self, batch: Batch, slots: Tensor) -> Tensor:
        if not (each := len(slots) // 2):
            return self.engine.train(batch)
        stored = self.buffer.records.first_logits[slots[:each]]

        def loss(scores: Tensor) -> Tensor:
            losses = self.engine.loss(scores, batch.targets)
            drift = (scores[1 : 1 + each] - stored).square().mean()
            return losses[0] + ALPHA * drift + BETA * losses[1 + each :].mean()

        return self.engine.train(batch, loss)
