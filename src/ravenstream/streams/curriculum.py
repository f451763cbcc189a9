"""Which puzzles a run uses, and the order in which they arrive."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ravenstream import data as data_sets
from ravenstream.config.config import Config
from ravenstream.data import Puzzles
from ravenstream.data.panels import PUZZLE_SHAPE
from ravenstream.errors import InputError, unknown_name
from ravenstream.paper.published import ORDERS
from ravenstream.progress import Progress
from ravenstream.raven.tasks import TASK_NAMES, canonical_task
from ravenstream.replay.records import MAX_TASKS
from ravenstream.seeds import derive_seed

Places = NDArray[np.int64]

# A hash of RAVEN-10000's training and test targets, which tells its files from I-RAVEN's.
_OFFICIAL_TARGETS = "e616a6a20fd38615"


def task_order(order: str | None, available: tuple[str, ...]) -> list[str]:
    if order is None:
        known = [task for task in ORDERS[0] if task in available]
        return known + sorted(set(available) - set(known))
    if order in ("1", "2", "3"):
        tasks = list(ORDERS[int(order) - 1])
    else:
        tasks = [canonical_task(name.strip()) for name in order.split(",") if name.strip()]
    if not tasks or (order.isdigit() and tasks == [order] and order not in available):
        raise InputError(f"--order is {order!r}. Give 1, 2, 3, or tasks with commas between them.")
    for task in tasks:
        if task not in available:
            raise unknown_name("task in --order,", task, available)
        if tasks.count(task) > 1:
            raise InputError(f"--order names {task} twice. Each task comes once.")
    return tasks


def order_name(tasks: list[str], asked: str | None) -> str | None:
    """One spelling for each order."""
    if tuple(tasks) in ORDERS:
        return str(ORDERS.index(tuple(tasks)) + 1)
    return asked and ",".join(tasks)


def obtain_puzzles(config: Config, progress: Progress) -> Puzzles:
    """The user's data, or as many generated puzzles as the sizes ask."""
    if config.data:
        return data_sets.load(config.data, progress=progress)
    assert config.train_per_task and config.test_per_task and config.answers
    tens = max(math.ceil(config.train_per_task / 6), math.ceil(config.test_per_task / 2))
    return data_sets.generate(
        10 * tens,
        answers=config.answers,
        seed=config.data_seed,
        tasks=sorted(task_order(config.order, TASK_NAMES), key=TASK_NAMES.index),
        progress=progress,
    )


def split_part(puzzles: Puzzles, task: str, split: str, limit: int | None, seed: int) -> Puzzles:
    part = puzzles.select(task, split, limit, seed)
    if not len(part):
        raise InputError(
            f"The data has no {split} puzzles of the task {task}. "
            "Add --resplit to split it 6:2:2 by --data-seed."
        )
    if limit and len(part) < limit:
        size_flag = "--train-per-task" if split == "train" else "--test-per-task"
        raise InputError(
            f"{size_flag} is {limit}, but the data has {len(part)} {split} puzzles of the task "
            f"{task}. Ask for fewer, or leave it out to use them all."
        )
    return part


@dataclass(frozen=True)
class Curriculum:
    """One `Puzzles` a task in each list. A *place* counts through the training puzzles in turn."""

    tasks: list[str]
    train: list[Puzzles]
    test: list[Puzzles]
    validation: list[Puzzles]
    """Empty unless the learner stops early on it."""

    @classmethod
    def of(cls, puzzles: Puzzles, config: Config, *, validated: bool) -> "Curriculum":
        if config.resplit:
            puzzles = puzzles.with_seeded_split(config.data_seed)
        tasks = task_order(config.order, tuple(puzzles.task_counts))
        if not 0 < len(tasks) <= MAX_TASKS:
            raise InputError(f"The data has {len(tasks)} tasks. A run takes 1 to {MAX_TASKS}.")

        def parts(split: str, limit: int | None) -> list[Puzzles]:
            return [split_part(puzzles, task, split, limit, config.data_seed) for task in tasks]

        train = parts("train", config.train_per_task)
        test = parts(config.split, config.test_per_task)
        return cls(tasks, train, test, parts("val", config.test_per_task) if validated else [])

    @cached_property
    def bounds(self) -> Places:
        """Each task's first place, and the end."""
        return np.cumsum([0, *map(len, self.train)])

    @cached_property
    def task_at(self) -> Places:
        return np.repeat(np.arange(len(self.tasks)), np.diff(self.bounds))

    @cached_property
    def target_at(self) -> Places:
        return np.concatenate([part.targets for part in self.train])

    def panels_at(self, places: Places) -> NDArray[np.uint8]:
        panels = np.empty((len(places), *PUZZLE_SHAPE), np.uint8)
        tasks = self.task_at[places]
        for task in np.unique(tasks):
            own = tasks == task
            panels[own] = self.train[task].panels(places[own] - self.bounds[task])
        return panels

    def arrivals(self, seed: int, blur: float) -> Places:
        """Every place once, in order of arrival: the base task as stored, then the stream.

        Each task fills one unit of time. Blurring moves each puzzle by up to blur / 2 either way,
        so neighbours overlap along a linear ramp.
        """
        base, tasks = int(self.bounds[1]), self.task_at[self.bounds[1] :]
        random = np.random.default_rng(derive_seed(seed, "stream"))
        times = tasks + random.random(len(tasks)) + blur * (random.random(len(tasks)) - 0.5)
        return np.concatenate([np.arange(base), base + times.argsort(kind="stable")])

    def _by_name(self) -> list[Puzzles]:
        return [
            parts[self.tasks.index(task)]
            for task in sorted(self.tasks)
            for parts in (self.train, self.test)
        ]

    @cached_property
    def fingerprint(self) -> str:
        """Of the training and evaluation puzzles, whatever the order of the tasks."""
        parts = " ".join(part.fingerprint for part in self._by_name())
        return hashlib.sha256(parts.encode()).hexdigest()[:32]

    def description(self, split: str) -> dict[str, Any]:
        targets = b"".join(part.targets.astype(np.uint8).tobytes() for part in self._by_name())
        is_official = hashlib.sha256(targets).hexdigest()[:16] == _OFFICIAL_TARGETS
        answers = self.train[0].answers or ("raven" if is_official else None)
        train, test = (
            dict(zip(self.tasks, map(len, parts), strict=True)) for parts in (self.train, self.test)
        )
        full_size = train == dict.fromkeys(TASK_NAMES, 6000) and set(test.values()) == {2000}
        return {
            "fingerprint": self.fingerprint,
            "answers": answers,
            "train": train,
            "test": test,
            "paper_scale": full_size and answers == "raven" and split == "test",
        }
