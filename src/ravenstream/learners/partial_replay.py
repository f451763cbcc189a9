"""Partial Replay (Hayes and Kanan, 2021): one step on the new puzzle and r stored ones."""

from torch import Tensor
from torch.nn import functional

from ravenstream.engine.batch import Batch, join
from ravenstream.learners.stream import ReplayLearner


class PartialReplay(ReplayLearner):
    capturable = True

    def choose(self, new: Batch) -> Tensor:
        """The slots to replay."""
        return self.buffer.draw(self.options.replay)

    def train(self, batch: Batch, slots: Tensor) -> Tensor:
        """The update, on the new puzzles followed by those of `slots`; returns their scores."""
        return self.engine.train(batch)

    def step(self, new: Batch) -> Tensor:
        slots, count = self.choose(new), len(new.targets)
        batch = join(new, self.buffer.batch(slots))
        before = self.engine.score(batch.panels) if self.buffer.policy.scoring_pass else None
        if (weights := self.buffer.loss_weights(slots, self.options.replay)) is not None:
            self.engine.loss_weights = functional.pad(weights, (count, 0), value=1)
        try:
            during = self.train(batch, slots)
        finally:
            self.engine.loss_weights = None
        logits = during if before is None else before
        self.buffer.record_replay(slots, logits[count:])
        return logits[:count]
