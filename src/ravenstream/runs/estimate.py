"""How long a run will take, from a few steps of a throw-away copy of its model."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from ravenstream.engine.backend import using_threads
from ravenstream.learners.batch import BatchLearner
from ravenstream.learners.task_data import BATCH_SIZE, read_batches
from ravenstream.replay import POLICIES
from ravenstream.runs.assembly import learner_class
from ravenstream.runs.base_cache import base_file
from ravenstream.runs.plan import Plan

# Training passes over each replayed puzzle, where that is not one.
_EFFORT = {"der++": 2.0, "a-gem": 1.7, "mir": 3.5}


def _quickest(work: Callable[[], object]) -> float:
    times: list[float] = []
    # The first call sets up kernels and memory, so its time does not count against the others.
    while len(times) < 2 or (sum(times[1:]) < 0.4 and len(times) < 8):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


@dataclass(frozen=True)
class Pace:
    """Seconds a puzzle. Plans with one model and the same hardware choices can share it."""

    train: float
    score: float

    @classmethod
    def measure(cls, plan: Plan) -> "Pace":
        engine = replace(plan, config=replace(plan.config, compile="off")).engine()
        batch = next(read_batches(plan.curriculum.train[0], BATCH_SIZE, engine.device))
        step = engine.repeatable(lambda *tensors: engine.train(batch))

        def train_and_wait() -> None:
            step(None)
            engine.check()

        with using_threads(plan.config.threads or 1):
            train = _quickest(train_and_wait)
            score = _quickest(lambda: engine.score(batch.panels).cpu())
        return cls(train / len(batch.targets), score / len(batch.targets))

    def base_seconds(self, plan: Plan) -> float:
        return 0 if base_file(plan).exists() else plan.base_steps * BATCH_SIZE * self.train

    def seconds_after_base(self, plan: Plan) -> float:
        config, curriculum, learner = plan.config, plan.curriculum, learner_class(plan.config)
        later = sum(map(len, curriculum.train[1:]))
        scored = 0.0
        if issubclass(learner, BatchLearner):
            seen = int(curriculum.bounds[2:].sum()) if learner.cumulative else later
            trained = seen * float(config.epochs or 0)
            steps = math.ceil(trained / BATCH_SIZE)
            scored = (config.epochs or 0) * sum(
                len(part) * (len(curriculum.tasks) - k)
                for k, part in enumerate(curriculum.validation)
            )
        else:
            replayed = config.replay if "replay" in learner.uses else 3
            trained, steps = later * (1 + replayed * _EFFORT.get(config.learner, 1)), later
            if config.policy and POLICIES.find(config.policy).scoring_pass:
                scored = trained
        tests = len(curriculum.tasks) * (2 if config.average else 1)
        tests += steps // config.eval_every if config.eval_every else 0
        scored += tests * sum(map(len, curriculum.test))
        return trained * self.train + scored * self.score


def caveat(plans: Iterable[Plan]) -> str:
    """What to say after an estimate for these plans, with its leading space."""
    if any(plan.config.learner == "offline" for plan in plans):
        return " That counts offline's fewest epochs; it may train for five times as many."
    return ""


def in_words(seconds: float) -> str:
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
