"""Offline training on the first task, from which every learner starts."""

import torch
from torch import Tensor

from ravenstream.engine.batch import Batch
from ravenstream.learners.batch import BatchLearner
from ravenstream.learners.task_data import TaskData


class BaseInitialisation(BatchLearner):
    """Keeps each puzzle's latest scores, which seed the replay policies that need no extra pass."""

    capturable = True

    def before_task(self, lesson: TaskData) -> None:
        self.remember("last_logits", torch.zeros(len(lesson), 8, device=self.engine.device))

    def loss(self, scores: Tensor, batch: Batch, rows: Tensor) -> Tensor:
        self.state["last_logits"].index_copy_(0, rows, scores.detach())
        return super().loss(scores, batch, rows)
