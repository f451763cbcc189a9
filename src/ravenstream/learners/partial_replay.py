"""Partial Replay (Hayes and Kanan, 2021): one step on the new puzzle and r stored ones."""

from torch import Tensor

from ravenstream.engine.engine import Batch, join
from ravenstream.learners.stream import ReplayLearner


class PartialReplay(ReplayLearner):
    capturable = True

    def choose(self, new: Batch) -> Tensor:
        """The slots to replay."""
        return self.buffer.draw(self.options.replay)

    def train(self, batch: Batch, slots: Tensor) -> Tensor:
        """The update, on the new puzzle followed by those of `slots`; returns their scores."""
        return self.engine.train(batch)

    def step(self, new: Batch) -> Tensor:
        slots = self.choose(new)
        batch = join(new, self.buffer.batch(slots))
        before = self.engine.score(batch.panels) if self.buffer.policy.scoring_pass else None
        during = self.train(batch, slots)
        logits = during if before is None else before
        self.buffer.record_replay(slots, logits[1:])
        return logits[:1]
