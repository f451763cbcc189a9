"""The protocol: base initialisation, then task after task, with a test on all tasks after each."""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor

from ravenstream.engine.engine import Batch
from ravenstream.learners.base_initialisation import BaseInitialisation
from ravenstream.learners.batch import BatchLearner
from ravenstream.learners.learner import Options
from ravenstream.learners.stream import ReplayLearner, StreamLearner
from ravenstream.learners.task_data import TaskData, score_all
from ravenstream.runs import base_cache
from ravenstream.runs.assembly import build_learner
from ravenstream.runs.history import Clock, Log
from ravenstream.runs.plan import Plan
from ravenstream.runs.watcher import Watcher

_READ_AHEAD = 128
_SECONDS_BETWEEN_REPORTS = 0.25


class Training:
    """Calls `pause` whenever its `state_dict` is one that it can go on from.

    The argument says whether a task has just ended.
    """

    def __init__(
        self, plan: Plan, watcher: Watcher, pause: Callable[[bool], None] = lambda ended: None
    ) -> None:
        self.plan, self.config, self.curriculum = plan, plan.config, plan.curriculum
        self._watcher, self._pause = watcher, pause
        self.log, self.clock = Log(), Clock()
        self.clock.add({"data": plan.data_seconds, "total": plan.data_seconds})
        with self.clock.timing("base"):
            self.engine = plan.engine()
        options = Options(epochs=self.config.base_epochs or 0, packed=self.config.packed)
        self.learner: StreamLearner | BatchLearner = BaseInitialisation(self.engine, options)
        self.arrivals = self.curriculum.arrivals(self.config.seed, self.config.blur)
        self._last_report = 0.0

    @property
    def is_past_base(self) -> bool:
        return self.log.task > 0 or self.log.is_learned

    def run(self) -> None:
        log, tasks = self.log, self.curriculum.tasks
        for task, row in enumerate(log.accuracy):
            self._watcher.tested(tasks, task, row)
        while log.task < len(tasks):
            if not log.is_learned:
                with self.clock.timing("learn" if log.task else "base"):
                    self._learn_later_task() if log.task else self._learn_base()
                    self.learner.check()
                log.is_learned = True
                log.memory_bytes = max(log.memory_bytes, self.learner.held_bytes())
            self._test_at_task_end()
            self._watcher.tested(tasks, log.task, log.accuracy[-1])
            log.task, log.step, log.is_learned = log.task + 1, 0, False
            self._pause(True)

    def base_state(self) -> dict[str, Any]:
        """The base initialisation: from the cache, or trained and put there."""
        stage = f"Base task: {self.curriculum.tasks[0]}"
        with base_cache.sole_trainer(self.plan, lambda: self._tick(stage, 0, 1)):
            if state := base_cache.read_base(self.plan):
                return state
            assert isinstance(self.learner, BaseInitialisation)
            for _ in self.learner.learn_task(0, self._lesson(0), start=self.log.step):
                self.log.step += 1
                self._tick(stage, self.log.step, self.plan.base_steps)
            state = {"engine": self.engine.state_dict(), **self.learner.state}
            base_cache.write_base(self.plan, state)
            return state

    def _learn_base(self) -> None:
        state = self.base_state()
        self.engine.load_state_dict(state["engine"])
        if not self.engine.recipe.keep_optimiser:
            self.engine.reset_optimisers()
        self.learner = build_learner(self.config, self.engine, len(self.arrivals))
        last_logits = state["last_logits"].to(self.engine.device)
        self.learner.after_base(self._lesson(0), self.config.base_epochs or 0, last_logits)

    def _lesson(self, task: int, cumulative: bool = False) -> TaskData:
        parts = self.curriculum.train[0 if cumulative else task : task + 1]
        return TaskData(parts, self.engine.device, self.config.packed)

    def _learn_later_task(self) -> None:
        log, learner = self.log, self.learner
        if isinstance(learner, StreamLearner):
            steps, total = self._stream(learner), len(self.curriculum.train[log.task])
        else:
            lesson = self._lesson(log.task, learner.cumulative)
            held_out = self.curriculum.validation[: log.task + 1]
            validation = TaskData(held_out, self.engine.device, True) if held_out else None
            steps = learner.learn_task(log.task, lesson, validation, log.step)
            total = learner.most_steps(len(lesson))
        stage = f"Task {log.task + 1}: {self.curriculum.tasks[log.task]}"
        for _ in steps:
            log.step += 1
            log.stream_steps += 1
            if self.config.eval_every and log.stream_steps % self.config.eval_every == 0:
                learner.check()
                log.add_point(self._test(averaged=True)[1])
            self._tick(stage, log.step, total)
        if isinstance(learner, BatchLearner) and learner.cumulative:
            log.memory_bytes = max(log.memory_bytes, lesson.storage.held_bytes(len(lesson)))

    def _stream(self, learner: StreamLearner) -> Iterator[None]:
        curriculum = self.curriculum
        start, end = curriculum.bounds[self.log.task : self.log.task + 2]
        for first in range(start + self.log.step, end, _READ_AHEAD):
            places = self.arrivals[first : min(first + _READ_AHEAD, end)]
            arrays = curriculum.panels_at(places), curriculum.target_at[places]
            panels, targets = (torch.from_numpy(part).to(self.engine.device) for part in arrays)
            for k, task in enumerate(curriculum.task_at[places].tolist()):
                learner.learn(Batch(panels[k : k + 1], targets[k : k + 1]), task)
                yield

    def _test(
        self, *, averaged: bool, between: Callable[[int], None] = lambda count: None
    ) -> tuple[Tensor, list[float]]:
        """Every evaluation puzzle's predicted answer, and the accuracy on each task."""
        predicted, accuracy = [], []
        with self.clock.timing("evaluate"):
            for part in self.curriculum.test:
                scores = score_all(self.engine, part, averaged=averaged, between=between)
                predicted.append(scores.argmax(1).cpu().to(torch.int8))
                accuracy.append(float((predicted[-1].numpy() == part.targets).mean()))
        return torch.cat(predicted), accuracy

    def _test_at_task_end(self) -> None:
        log, done = self.log, 0
        total = sum(map(len, self.curriculum.test)) * (2 if self.engine.average else 1)

        def between(count: int) -> None:
            nonlocal done
            done += count
            self._tick(f"Testing after {self.curriculum.tasks[log.task]}", done, total)

        predicted, accuracy = self._test(averaged=True, between=between)
        if self.engine.average:
            log.live_accuracy.append(self._test(averaged=False, between=between)[1])
        log.predicted.append(predicted)
        log.accuracy.append(accuracy)
        log.add_point(accuracy)

    def _tick(self, stage: str, done: int, total: int) -> None:
        if time.monotonic() - self._last_report > _SECONDS_BETWEEN_REPORTS:
            self.learner.check()
            self._watcher.progress(stage, done, total)
            self._last_report = time.monotonic()
        self._pause(False)

    def state_dict(self) -> dict[str, Any]:
        return {
            "log": asdict(self.log),
            "seconds": self.clock.read(),
            "engine": self.engine.state_dict(),
            "learner": self.learner.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.log = Log(**state["log"])
        self.clock.add(state["seconds"])
        if self.is_past_base:
            self.learner = build_learner(self.config, self.engine, len(self.arrivals))
        self.engine.load_state_dict(state["engine"])
        self.learner.load_state_dict(state["learner"])
        if isinstance(self.learner, ReplayLearner):
            # A checkpoint names its stored puzzles; their pixels are read from the data again.
            arrival = self.learner.buffer.records.arrival

            def pixels_of(slots: Tensor) -> Tensor:
                places = self.arrivals[arrival[slots].cpu().numpy()]
                return torch.from_numpy(self.curriculum.panels_at(places))

            self.learner.buffer.refill(pixels_of)
