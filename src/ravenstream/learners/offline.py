"""The offline bound behind Ω: from scratch on all tasks so far, stopped early on validation."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from ravenstream.engine.losses import cross_entropy
from ravenstream.learners.batch import BatchLearner
from ravenstream.learners.learner import Options, Work
from ravenstream.learners.task_data import TaskData

_BEST = "best."


class Offline(BatchLearner):
    """Trains for `epochs` to five times that, stopping after a fifth of it without a better
    validation loss (the paper's 50, 250 and 10), and keeps the best validation accuracy."""

    capturable = cumulative = needs_validation = True

    @classmethod
    def work(
        cls, options: Options, own: Mapping[str, Any], sizes: Sequence[int], batch_size: int
    ) -> Work:
        work = super().work(options, own, sizes, batch_size)
        caveat = "That counts offline's fewest epochs; it may train for five times as many."
        return work._replace(scored=work.trained / 3, caveat=caveat)

    @property
    def most_epochs(self) -> int:
        return 5 * self.options.epochs

    def before_task(self, lesson: TaskData) -> None:
        self.engine.restart()
        self.remember("least_loss", torch.tensor(torch.inf))
        self.remember("least_loss_epoch", torch.tensor(0))
        self.remember("best_accuracy", torch.tensor(-1.0))

    def is_done(self, epochs: int, validation: TaskData | None) -> bool:
        assert validation is not None
        scores = validation.scores(self.engine, averaged=True)
        loss = cross_entropy(scores, validation.targets).mean()
        accuracy = (scores.argmax(1) == validation.targets).float().mean()
        if loss < self.state["least_loss"]:
            self.remember("least_loss", loss)
            self.remember("least_loss_epoch", torch.tensor(epochs))
        if accuracy > self.state["best_accuracy"]:
            self.remember("best_accuracy", accuracy)
            for name, tensor in self.engine.networks.state_dict().items():
                self.remember(_BEST + name, tensor)
        waited = epochs - int(self.state["least_loss_epoch"])
        return epochs >= self.options.epochs and waited >= max(self.options.epochs // 5, 1)

    def after_task(self, lesson: TaskData) -> None:
        networks = self.engine.networks
        networks.load_state_dict({name: self.state[_BEST + name] for name in networks.state_dict()})
        self.state.clear()
