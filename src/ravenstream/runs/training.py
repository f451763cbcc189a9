"""The protocol: base initialisation, then task after task, with a test on all tasks after each."""

import time
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ravenstream.data.encoded import encoded
from ravenstream.engine.inputs import PIXELS
from ravenstream.learners.base_initialisation import BaseInitialisation
from ravenstream.learners.learner import Learner, Options
from ravenstream.learners.task_data import TaskData, score_all
from ravenstream.runs import base_cache
from ravenstream.runs.assembly import build_engine, build_learner, input_form
from ravenstream.runs.history import Clock, History
from ravenstream.runs.incoming import Incoming
from ravenstream.runs.plan import Plan
from ravenstream.runs.step_log import StepLog
from ravenstream.runs.watcher import Watcher

_SECONDS_BETWEEN_REPORTS = 0.25

Pause = Callable[["Training", bool], None]
"""Called whenever it could go on from its `state_dict`, with whether a task has just ended."""


class Training:
    def __init__(self, plan: Plan, watcher: Watcher, pause: Pause = lambda *_: None) -> None:
        self.plan, self.settings, self.curriculum = plan, plan.settings, plan.curriculum
        self._watcher, self._pause = watcher, pause
        self.history, self.clock = History(), Clock()
        self.steps = StepLog(self.history, watcher)
        self.clock.add({"data": plan.data_seconds, "total": plan.data_seconds})
        with self.clock.timing("base"):
            self.engine = build_engine(self.settings)
        self.input_form = input_form(self.settings, self.engine)
        if self.engine.encoder and self.input_form != PIXELS:
            encode = partial(
                encoded,
                self.engine.encoder.front_end,
                progress=watcher.progress,
                workers=self.settings.threads,
            )
            with self.clock.timing("data"):
                self.curriculum = self.curriculum.converted(encode)
        options = Options(epochs=self.settings.base_epochs, input_form=self.input_form)
        self._base = BaseInitialisation(self.engine, options)
        self.learner: Learner = self._base
        self.arrivals = self.curriculum.arrivals(self.settings.seed, self.settings.blur)
        self._last_report = 0.0

    @property
    def is_past_base(self) -> bool:
        return self.history.task > 0 or self.history.is_learned

    @property
    def is_finished(self) -> bool:
        return self.history.task == len(self.curriculum.visits)

    def run(self) -> None:
        history, tasks, visits = self.history, self.curriculum.tasks, self.curriculum.visits
        for task, row in zip(visits, history.accuracy, strict=False):
            self._watcher.tested(tasks, task, row)
        while not self.is_finished:
            if not history.is_learned:
                with self.clock.timing("learn" if history.task else "base"):
                    self._learn_later_task() if history.task else self._learn_base()
                    self.learner.check()
                history.is_learned = True
                history.memory_bytes = max(history.memory_bytes, self.learner.held_bytes())
            self._test_at_task_end()
            self._watcher.tested(tasks, visits[history.task], history.accuracy[-1])
            history.task, history.step, history.is_learned = history.task + 1, 0, False
            self._pause(self, True)

    def base_state(self) -> dict[str, Any]:
        """The base initialisation: from the cache, or trained and put there."""
        if state := base_cache.read_base(self.plan):
            return state
        stage = f"Base task: {self.curriculum.tasks[0]}"
        with base_cache.sole_trainer(self.plan, lambda: self._tick(stage, 0, 1)):
            if state := base_cache.read_base(self.plan):
                return state
            for done, total in self._base.learn_task(0, self._base_data(), start=self.history.step):
                self.history.step = done
                self._tick(stage, done, total)
            state = {"engine": self.engine.state_dict(), **self._base.state}
            base_cache.write_base(self.plan, state)
            return state

    def _base_data(self) -> TaskData:
        return TaskData(self.curriculum.train[:1], self.engine.device, self.settings.packed)

    def _learn_base(self) -> None:
        state = self.base_state()
        self.engine.load_state_dict(state["engine"])
        self.engine.optimisers.scale_rate(1)
        if not self.engine.recipe.keep_optimiser:
            self.engine.reset_optimisers()
        self.engine.start_phase(self.plan.work.steps)
        self._build_learner()
        self._set_up_learner(state["last_logits"])

    def _build_learner(self) -> None:
        self.learner = build_learner(self.settings, self.engine, len(self.arrivals))
        self.learner.step_listener = self.steps.add

    def _set_up_learner(self, last_logits: Tensor) -> None:
        with self.engine.running():
            logits = last_logits.to(self.engine.device)
            self.learner.after_base(self._base_data(), self.settings.base_epochs, logits)

    def _learn_later_task(self) -> None:
        history, every = self.history, self.settings.eval_every
        device, packed = self.engine.device, self.settings.packed
        task = Incoming(history.task, self.curriculum, self.arrivals, device, packed)
        stage = f"Task {history.task + 1}: {self.curriculum.visit_names[history.task]}"
        steps_before = history.stream_steps
        for done, total in self.learner.take_task(task, history.step):
            history.step = done
            if every and history.stream_steps // every > steps_before // every:
                self.learner.check()
                history.add_point(self._test(averaged=True)[1])
            steps_before = history.stream_steps
            self._tick(stage, done, total)
        self.steps.flush()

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
        history, done = self.history, 0
        total = sum(map(len, self.curriculum.test)) * (2 if self.engine.average else 1)

        def between(count: int) -> None:
            nonlocal done
            done += count
            self._tick(f"Testing after {self.curriculum.visit_names[history.task]}", done, total)

        predicted, accuracy = self._test(averaged=True, between=between)
        if self.engine.average:
            history.live_accuracy.append(self._test(averaged=False, between=between)[1])
        history.predicted.append(predicted)
        history.accuracy.append(accuracy)
        history.add_point(accuracy)

    def _tick(self, stage: str, done: int, total: int) -> None:
        if time.monotonic() - self._last_report > _SECONDS_BETWEEN_REPORTS:
            self.learner.check()
            self.steps.flush()
            self._watcher.progress(stage, done, total)
            self._last_report = time.monotonic()
        self._pause(self, False)

    def state_dict(self) -> dict[str, Any]:
        return {
            "history": asdict(self.history),
            "steps": self.steps.state_dict(),
            "seconds": self.clock.read(),
            "engine": self.engine.state_dict(),
            "learner": self.learner.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self.history).update(vars(History(**state["history"])))
        self.steps.load_state_dict(state["steps"])
        self.clock.add(state["seconds"])
        if self.is_past_base:
            self._build_learner()
            if state.get("repeat_set_up") and not self.settings.learner.code.is_built_in:
                # The checkpoint lacks what a plug-in's `after_base` changed in the engine.
                self._set_up_learner(torch.zeros(len(self.curriculum.train[0]), 8))
        self.engine.load_state_dict(state["engine"])
        self.learner.load_state_dict(state["learner"])

        def from_the_data(_: Tensor, arrival: Tensor) -> Tensor:
            return torch.from_numpy(self.curriculum.panels_at(self.arrivals[arrival.numpy()]))

        self.learner.restore_panels(from_the_data)
