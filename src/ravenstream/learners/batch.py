"""Learners that get each task whole and pass over it for several epochs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, ClassVar

import torch
from torch import Tensor

from ravenstream.engine.batch import Batch
from ravenstream.learners.learner import Learner, Options, Work
from ravenstream.learners.task_data import IncomingTask, TaskData
from ravenstream.seeds import derive_seed


class BatchLearner(Learner):
    """As it stands, this is `fine-tune-batch`: epochs on each new task alone.

    In its hooks, `lesson` is the data of the task, or of all tasks so far if `cumulative`.
    """

    capturable = True
    uses: ClassVar[tuple[str, ...]] = ("epochs",)
    cumulative = False
    _kept_bytes = 0

    @classmethod
    def work(
        cls, options: Options, own: Mapping[str, Any], sizes: Sequence[int], batch_size: int
    ) -> Work:
        seen = list(accumulate(sizes) if cls.cumulative else sizes)[1:]
        steps = sum(math.ceil(size / batch_size) for size in seen)
        return Work(options.epochs * steps, options.epochs * sum(seen))

    def before_task(self, lesson: TaskData) -> None:
        pass

    def loss(self, scores: Tensor, batch: Batch, rows: Tensor) -> Tensor:
        """`rows` are the batch's places in the task's data."""
        return self.engine.loss(scores, batch.targets).mean()

    def is_done(self, epochs: int, validation: TaskData | None) -> bool:
        """Asked after each epoch, with the number finished."""
        return False

    def after_task(self, lesson: TaskData) -> None:
        pass

    @property
    def most_epochs(self) -> int:
        return self.options.epochs

    def take_task(self, task: IncomingTask, start: int) -> Iterator[tuple[int, int]]:
        data = task.whole(cumulative=self.cumulative)
        yield from self.learn_task(task.number, data, task.validation(), start)
        if self.cumulative:
            self._kept_bytes = data.storage.held_bytes(len(data))

    def learn_task(
        self, task: int, data: TaskData, validation: TaskData | None = None, start: int = 0
    ) -> Iterator[tuple[int, int]]:
        def step(rows: Tensor) -> None:
            batch = data.batch(rows)
            engine.train(batch, lambda scores: self.loss(scores, batch, rows))

        engine, batch_size = self.engine, self.engine.recipe.batch_size
        per_epoch = math.ceil(len(data) / batch_size)
        if not start:
            with engine.running():
                self.before_task(data)
            engine.start_phase(self.most_epochs * per_epoch)
        run, done = engine.repeatable(step), start
        form = () if self._can_be_captured() and data.storage.on_device else None
        # An epoch whose last step is done, but not its validation, is still the current one.
        for epoch in range(max(start - 1, 0) // per_epoch, self.most_epochs):
            seed = derive_seed(engine.seed, "order", task, epoch)
            order = torch.randperm(len(data), generator=torch.Generator().manual_seed(seed))
            for rows in order.to(engine.device).split(batch_size)[done - epoch * per_epoch :]:
                run(form, rows)
                self._announce_step()
                yield (done := done + 1), self.most_epochs * per_epoch
            with engine.running():
                if self.is_done(epoch + 1, validation):
                    break
        with engine.running():
            self.after_task(data)

    def held_bytes(self) -> int:
        return super().held_bytes() + self._kept_bytes
