"""Learners that meet one puzzle at a time, with and without a replay buffer."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any, ClassVar

import torch
from torch import Tensor

from ravenstream.engine.engine import Batch, Engine
from ravenstream.engine.graphs import is_capturable
from ravenstream.learners.learner import Learner, Options
from ravenstream.learners.task_data import TaskData
from ravenstream.replay import EVICTIONS, POLICIES
from ravenstream.replay.buffer import ReplayBuffer
from ravenstream.replay.evictions import Eviction
from ravenstream.replay.policies import Policy
from ravenstream.replay.records import MAX_TASKS


class StreamLearner(Learner, ABC):
    uses: ClassVar[tuple[str, ...]] = ("blur",)

    def __init__(self, engine: Engine, options: Options) -> None:
        super().__init__(engine, options)
        self._labels = torch.arange(MAX_TASKS, device=engine.device)[:, None]
        self._run = engine.repeatable(self._whole_step)

    @abstractmethod
    def step(self, new: Batch) -> Any:
        """Learn from a batch of one puzzle."""

    def learn(self, new: Batch, task: int = 0) -> None:
        self._run(self._form(), *new, self._labels[task])

    def _whole_step(self, panels: Tensor, target: Tensor, task: Tensor) -> None:
        self.step(Batch(panels, target))

    def _form(self) -> Hashable:
        return () if is_capturable(self) else None


class ReplayLearner(StreamLearner):
    """The buffer starts with the base task, and is offered each new puzzle after its step."""

    uses = (*StreamLearner.uses, "policy", "balanced", "replay", "buffer", "eviction")
    wants_base_scores = False
    """Whether the base task is stored with eval-mode scores even if the policy needs none."""

    def __init__(self, engine: Engine, options: Options) -> None:
        super().__init__(engine, options)
        self.buffer = ReplayBuffer(
            POLICIES.find_subclass(options.policy, Policy)(),
            EVICTIONS.find_subclass(options.eviction, Eviction)(),
            engine.generator("replay"),
            limit=options.buffer,
            stream_length=options.stream_length,
            balanced=options.balanced,
            packed=options.packed,
        )

    @abstractmethod
    def step(self, new: Batch) -> Tensor:
        """Learn from one puzzle and the buffer; return the new puzzle's (1, 8) scores."""

    def after_base(self, base: TaskData, epochs: int, last_logits: Tensor) -> None:
        rescored = self.buffer.policy.scoring_pass or self.wants_base_scores
        logits = base.scores(self.engine) if rescored else last_logits
        for puzzle, own in zip(base.batches(1), logits.split(1), strict=True):
            self.buffer.add_from_base(puzzle, own, epochs)

    def learn(self, new: Batch, task: int = 0) -> None:
        self.buffer.expect(task)
        super().learn(new, task)
        self.buffer.count_arrival()

    def _whole_step(self, panels: Tensor, target: Tensor, task: Tensor) -> None:
        new = Batch(panels, target)
        self.buffer.add(new, task, self.step(new))

    def largest_draw(self) -> int:
        return self.options.replay

    def _form(self) -> Hashable:
        if not is_capturable(self) or len(self.buffer) <= self.largest_draw():
            return None
        return self.buffer.form()

    def check(self) -> None:
        super().check()
        self.buffer.check()

    def held_bytes(self) -> int:
        return super().held_bytes() + self.buffer.held_bytes()

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "buffer": self.buffer.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.buffer.load_state_dict(state["buffer"])
