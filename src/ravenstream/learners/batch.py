"""Learners that get each task whole and pass over it for several epochs."""

import math
from collections.abc import Iterator
from typing import ClassVar

import torch
from torch import Tensor

from ravenstream.engine.engine import Batch
from ravenstream.engine.graphs import is_capturable
from ravenstream.learners.learner import Learner
from ravenstream.learners.task_data import BATCH_SIZE, TaskData
from ravenstream.seeds import derive_seed


class BatchLearner(Learner):
    """As it stands, this is `fine-tune-batch`: epochs on each new task alone."""

    capturable = True
    uses: ClassVar[tuple[str, ...]] = ("epochs",)
    cumulative = False
    """Whether a lesson holds all tasks so far."""

    def before_task(self, lesson: TaskData) -> None:
        pass

    def loss(self, scores: Tensor, batch: Batch, rows: Tensor) -> Tensor:
        """`rows` are the batch's places in the lesson."""
        return self.engine.loss(scores, batch.targets).mean()

    def is_done(self, epochs: int, validation: TaskData | None) -> bool:
        """Asked after each epoch, with the number finished."""
        return False

    def after_task(self, lesson: TaskData) -> None:
        pass

    @property
    def most_epochs(self) -> int:
        return self.options.epochs

    def most_steps(self, puzzles: int) -> int:
        return self.most_epochs * math.ceil(puzzles / BATCH_SIZE)

    def learn_task(
        self, task: int, lesson: TaskData, validation: TaskData | None = None, start: int = 0
    ) -> Iterator[None]:
        """Yields after each step. Given the state of that moment, it can `start` from there."""

        def step(rows: Tensor) -> None:
            batch = lesson.batch(rows)
            self.engine.train(batch, lambda scores: self.loss(scores, batch, rows))

        if not start:
            self.before_task(lesson)
        run = self.engine.repeatable(step)
        form = () if is_capturable(self) and lesson.storage.on_device else None
        per_epoch = math.ceil(len(lesson) / BATCH_SIZE)
        # An epoch whose last step is done, but not its validation, is still the current one.
        for epoch in range(max(start - 1, 0) // per_epoch, self.most_epochs):
            seed = derive_seed(self.engine.seed, "order", task, epoch)
            order = torch.randperm(len(lesson), generator=torch.Generator().manual_seed(seed))
            batches = order.to(self.engine.device).split(BATCH_SIZE)
            for rows in batches[max(start - epoch * per_epoch, 0) :]:
                run(form, rows)
                yield
            if self.is_done(epoch + 1, validation):
                break
        self.after_task(lesson)
