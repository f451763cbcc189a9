"""Learners that meet puzzles as they arrive, with and without a replay buffer."""

import math
import weakref
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor

from ravenstream.engine.batch import Batch
from ravenstream.engine.engine import Engine
from ravenstream.learners.learner import Learner, Options, Work
from ravenstream.learners.task_data import SCORING_BATCH, IncomingTask, TaskData
from ravenstream.replay.buffer import ReplayBuffer
from ravenstream.replay.own_state import one_each
from ravenstream.replay.records import MAX_TASKS

# A step on a single puzzle takes about as long as this many more would in a batch.
_OVERHEAD_IN_PUZZLES = 3


class StreamLearner(Learner):
    uses: ClassVar[tuple[str, ...]] = ("blur", "arrivals", "passes")
    takes_streams = True

    def __init__(self, engine: Engine, options: Options) -> None:
        super().__init__(engine, options)
        self._task_numbers = torch.arange(MAX_TASKS, device=engine.device)[:, None]
        # A strong reference would be a cycle, which keeps a finished run's buffer alive.
        me = weakref.proxy(self)
        self._early_pass = engine.repeatable(lambda *tensors: me._pass(*tensors, last=False))
        self._last_pass = engine.repeatable(lambda *tensors: me._pass(*tensors, last=True))

    @classmethod
    def work(
        cls, options: Options, own: Mapping[str, Any], sizes: Sequence[int], batch_size: int
    ) -> Work:
        steps = options.passes * sum(math.ceil(size / options.arrivals) for size in sizes[1:])
        return Work(steps, options.passes * sum(sizes[1:]) + steps * _OVERHEAD_IN_PUZZLES)

    @abstractmethod
    def step(self, new: Batch) -> Any:
        """Learn from the new puzzles: one, unless `arrivals` is more."""

    def take_task(self, task: IncomingTask, start: int) -> Iterator[tuple[int, int]]:
        for new, tasks in task.arrivals(self.options.arrivals, start):
            self.learn(new, tasks)
            yield (start := start + len(tasks)), len(task)

    def learn(self, new: Batch, task: int | Sequence[int] = 0) -> None:
        tasks = [task] * len(new.targets) if isinstance(task, int) else task
        self._learn(new, tasks)

    def _learn(self, new: Batch, tasks: Sequence[int]) -> None:
        numbers = torch.cat([self._task_numbers[task] for task in tasks])
        for run in (*[self._early_pass] * (self.options.passes - 1), self._last_pass):
            run(self._form(), *new, numbers)
            self._announce_step()

    def _pass(self, panels: Tensor, targets: Tensor, tasks: Tensor, *, last: bool) -> None:
        self.step(Batch(panels, targets))

    def _form(self) -> Hashable:
        return () if self._can_be_captured() else None


class ReplayLearner(StreamLearner):
    """The buffer starts with the base task, and is offered new puzzles after their last pass."""

    uses = (*StreamLearner.uses, "policy", "balanced", "replay", "buffer", "eviction")
    wants_base_scores = False
    """Whether the base task is stored with eval-mode scores even if the policy needs none."""

    def __init__(self, engine: Engine, options: Options) -> None:
        super().__init__(engine, options)
        self.buffer = ReplayBuffer(
            options.policy(),
            options.eviction(),
            engine.generator("replay"),
            limit=options.buffer,
            stream_length=options.stream_length,
            balanced=options.balanced,
            packed=options.packed,
            input_form=options.input_form,
            embed=engine.embed,
        )

    @classmethod
    def passes_per_replay(cls, options: Options, own: Mapping[str, Any]) -> float:
        """Training passes, or their equal in time, for each of a step's r replayed puzzles."""
        return 1.0

    @classmethod
    def work(
        cls, options: Options, own: Mapping[str, Any], sizes: Sequence[int], batch_size: int
    ) -> Work:
        steps, policy = super().work(options, own, sizes, batch_size).steps, options.policy()
        replayed = steps * options.replay * cls.passes_per_replay(options, own)
        trained = options.passes * sum(sizes[1:]) + replayed
        return Work(steps, trained, trained * (policy.scoring_pass + policy.needs_embeddings))

    @abstractmethod
    def step(self, new: Batch) -> Tensor:
        """Learn from the new puzzles and the buffer; return the new puzzles' (N, 8) scores."""

    def after_base(self, base: TaskData, epochs: int, last_logits: Tensor) -> None:
        rescored = self.buffer.policy.scoring_pass or self.wants_base_scores
        logits = base.scores(self.engine) if rescored else last_logits
        for puzzles, own in zip(base.batches(), logits.split(SCORING_BATCH), strict=True):
            self.buffer.add_from_base(puzzles, own, epochs)

    def _learn(self, new: Batch, tasks: Sequence[int]) -> None:
        self.buffer.expect(max(tasks), len(tasks))
        super()._learn(new, tasks)
        self.buffer.count_arrivals()

    def _pass(self, panels: Tensor, targets: Tensor, tasks: Tensor, *, last: bool) -> None:
        new = Batch(panels, targets)
        logits = one_each(self, "step", self.step(new), (len(targets), 8))
        self.buffer.count_step()
        if last:
            self.buffer.add(new, tasks, logits, self.options.passes)

    def largest_draw(self) -> int:
        return self.options.replay

    def _form(self) -> Hashable:
        if not self._can_be_captured() or len(self.buffer) <= self.largest_draw():
            return None
        return self.buffer.form()

    def check(self) -> None:
        super().check()
        self.buffer.check()

    def held_bytes(self) -> int:
        return super().held_bytes() + self.buffer.held_bytes()

    def replay_counts(self) -> Tensor:
        return self.buffer.replay_counts()

    def stored_panels(self) -> Iterator[Tensor]:
        return (self.buffer.batch(slots).panels for slots in self.buffer.filled_slots())

    def restore_panels(self, panels_of: Callable[[Tensor, Tensor], Tensor]) -> None:
        arrival = self.buffer.records.arrival
        self.buffer.refill(lambda slots: panels_of(slots.cpu(), arrival[slots].cpu()))

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "buffer": self.buffer.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.buffer.load_state_dict(state["buffer"])
