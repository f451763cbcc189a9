"""How long a run will take, from a few steps of a throw-away copy of its model."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from ravenstream.engine.process_state import using_threads
from ravenstream.learners.task_data import SCORING_BATCH, read_batches
from ravenstream.runs.assembly import build_engine
from ravenstream.runs.base_cache import base_file
from ravenstream.runs.plan import Plan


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
    encode: float = 0.0

    @classmethod
    def measure(cls, plan: Plan) -> "Pace":
        with plan.settings.code_in_use(), using_threads(plan.settings.threads):
            engine = build_engine(replace(plan.settings, compile="off"))
            batch = next(read_batches(plan.curriculum.train[0], SCORING_BATCH, engine.device))
            encode = 0.0
            if engine.encoder:
                started = time.perf_counter()
                batch = batch._replace(panels=engine.encoder(batch.panels))
                encode = (time.perf_counter() - started) / plan.settings.threads
            step = engine.repeatable(lambda *tensors: engine.train(batch))
            train = _quickest(lambda: (step(None), engine.last_loss.item()))
            score = _quickest(lambda: engine.score(batch.panels).cpu())
        return cls(*(seconds / len(batch.targets) for seconds in (train, score, encode)))

    def base_seconds(self, plan: Plan) -> float:
        puzzles = plan.settings.base_epochs * len(plan.curriculum.train[0])
        encoded = len(plan.curriculum) + sum(map(len, plan.curriculum.test))
        return 0 if base_file(plan).exists() else puzzles * self.train + encoded * self.encode

    def seconds_after_base(self, plan: Plan) -> float:
        settings, curriculum, work = plan.settings, plan.curriculum, plan.work
        tests = len(curriculum.visits) * (2 if settings.average else 1)
        tests += work.steps // settings.eval_every if settings.eval_every else 0
        scored = work.scored + tests * sum(map(len, curriculum.test))
        return work.trained * self.train + scored * self.score


def caveat(plans: Iterable[Plan]) -> str:
    """What to say after an estimate for these plans, with its leading space."""
    return "".join(f" {text}" for text in sorted({plan.work.caveat for plan in plans}) if text)


def in_words(seconds: float) -> str:
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
