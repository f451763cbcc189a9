"""Distillation (Hinton et al., 2015) from the model as it stood before the task."""

from torch import Tensor
from torch.nn import functional

from ravenstream.engine.batch import Batch
from ravenstream.engine.engine import Engine
from ravenstream.learners.batch import BatchLearner
from ravenstream.learners.learner import Options
from ravenstream.learners.task_data import TaskData
from ravenstream.options import Positive


class Distillation(BatchLearner):
    """Adds λ·T²·cross-entropy between the teacher's T-softened scores and the current ones."""

    capturable = True
    uses = (*BatchLearner.uses, "strength")
    default_strength = 1.0

    def __init__(self, engine: Engine, options: Options, temperature: Positive = 2.0) -> None:
        super().__init__(engine, options)
        self.temperature = temperature

    def before_task(self, lesson: TaskData) -> None:
        # The teacher is frozen, so it is asked once a task, not once an epoch.
        self.remember("teacher", (lesson.scores(self.engine) / self.temperature).softmax(1))

    def loss(self, scores: Tensor, batch: Batch, rows: Tensor) -> Tensor:
        imitation = functional.cross_entropy(scores / self.temperature, self.state["teacher"][rows])
        return super().loss(scores, batch, rows) + self.strength * self.temperature**2 * imitation
