"""Which puzzles a run uses, and the order in which they arrive."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ravenstream import data as data_sets
from ravenstream.data import SPLITS, Puzzles
from ravenstream.data.copies import copy_groups
from ravenstream.data.panels import PUZZLE_SHAPE
from ravenstream.errors import InputError, unknown_name
from ravenstream.paper import setting
from ravenstream.paper.published import ORDERS
from ravenstream.progress import Progress, silent
from ravenstream.raven.tasks import TASK_NAMES, canonical_task
from ravenstream.replay.records import MAX_TASKS
from ravenstream.seeds import derive_seed

Places = NDArray[np.int64]

# A hash of RAVEN-10000's training and test targets, which tells its files from I-RAVEN's.
_OFFICIAL_TARGETS = "e616a6a20fd38615"


SELECTION = 2
"""The version of the rules that choose a run's puzzles. A run that resumes keeps its own."""
_HELD_OUT_ONE_IN = 10
_MOST_COPIES = 0.01


class DataOptions(Protocol):
    """The options of a run that choose its puzzles."""

    @property
    def data(self) -> str | None: ...
    @property
    def answers(self) -> str | None: ...
    @property
    def order(self) -> str | None: ...
    @property
    def train_per_task(self) -> int | None: ...
    @property
    def test_per_task(self) -> int | None: ...
    @property
    def split(self) -> str: ...
    @property
    def resplit(self) -> bool: ...
    @property
    def data_seed(self) -> int: ...


def task_order(order: str | None, available: tuple[str, ...]) -> list[str]:
    if order is None:
        known = [task for task in ORDERS[0] if task in available]
        return known + [task for task in available if task not in known]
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


def obtain_puzzles(config: DataOptions, progress: Progress) -> Puzzles:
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
        count = len(puzzles.select(task))
        remedy = "Add --resplit to split it 6:2:2 by --data-seed."
        if count < 5:
            remedy = (
                f"It has {count} in all, too few to split. Add more, or leave it out of --order."
            )
        raise InputError(f"The data has no {split} puzzles of the task {task}. {remedy}")
    if limit and len(part) < limit:
        size_flag = "--train-per-task" if split == "train" else "--test-per-task"
        raise InputError(
            f"{size_flag} is {limit}, but the data has {len(part)} {split} puzzles of the task "
            f"{task}. Ask for fewer, or leave it out to use them all."
        )
    return part


def _with_training_pool(generated: Puzzles, config: DataOptions) -> Puzzles:
    """Without the training puzzles that were generated only for the sake of a larger test set."""
    needed = generated.numbers < 10 * math.ceil((config.train_per_task or 0) / 6)
    splits = generated.splits.copy()
    for block in (needed, ~needed) if config.resplit else ():
        splits[block] = generated.take(block).with_seeded_split(config.data_seed).splits
    kept = needed | (splits != SPLITS.index("train"))
    return Puzzles(generated.store, generated.rows[kept], splits[kept])


def _without_copies(
    test: list[Puzzles], train: list[Puzzles], progress: Progress
) -> tuple[list[Puzzles], str]:
    """A run is never scored on a puzzle that it trains on. Also gives a note on those left out."""
    groups = copy_groups([*test, *train], progress)
    trained = np.concatenate(groups[len(test) :])
    seen = [np.isin(own, trained) for own in groups[: len(test)]]
    count, total = sum(int(mask.sum()) for mask in seen), sum(map(len, test))
    if not count:
        return test, ""
    example = next(
        part.take(mask).names()[0] for part, mask in zip(test, seen, strict=True) if mask.any()
    )
    fact = f"{count:,} of the {total:,} evaluation puzzles are copies of training puzzles"
    fact += f", such as {example}"
    if count > _MOST_COPIES * total or any(mask.all() for mask in seen):
        raise InputError(
            f"{fact}. Remove them (`ravenstream check --json` names them all), or add --resplit, "
            "which keeps copies in one split."
        )
    return [
        part.take(~mask) for part, mask in zip(test, seen, strict=True)
    ], f"{fact}. They are left out."


def _hold_out(train: Puzzles) -> tuple[Puzzles, Puzzles]:
    if len(train) < 2:
        raise InputError("With --split val, this learner needs two training puzzles a task.")
    held = np.arange(len(train)) % _HELD_OUT_ONE_IN == 0
    return train.take(~held), train.take(held)


@dataclass(frozen=True)
class Curriculum:
    """One `Puzzles` a task in each list. A *place* counts through the training puzzles in turn."""

    tasks: list[str]
    train: list[Puzzles]
    test: list[Puzzles]
    validation: list[Puzzles]
    """Empty unless the learner stops early on it."""
    fitted: list[Puzzles]
    """The training puzzles that are not held out for `validation`."""
    selection: int = SELECTION
    note: str = ""

    @classmethod
    def of(
        cls,
        puzzles: Puzzles,
        config: DataOptions,
        *,
        validated: bool,
        selection: int = SELECTION,
        progress: Progress = silent,
    ) -> "Curriculum":
        available = tuple(sorted(puzzles.task_counts) if selection == 1 else puzzles.task_counts)
        tasks = task_order(config.order, available)
        if not 0 < len(tasks) <= MAX_TASKS:
            raise InputError(f"The data has {len(tasks)} tasks. A run takes 1 to {MAX_TASKS}.")
        if config.answers and selection > 1:
            puzzles = _with_training_pool(puzzles, config)
        elif config.resplit:
            puzzles = puzzles.with_seeded_split(config.data_seed)

        def parts(split: str, limit: int | None) -> list[Puzzles]:
            return [split_part(puzzles, task, split, limit, config.data_seed) for task in tasks]

        fitted = train = parts("train", config.train_per_task)
        test, validation = parts(config.split, config.test_per_task), []
        if validated and config.split == "val":
            # The puzzles that choose a learner's weights must not be those that score it.
            fitted, validation = map(list, zip(*map(_hold_out, train), strict=True))
        elif validated:
            validation = parts("val", config.test_per_task)
        note = ""
        if selection > 1:
            test, note = _without_copies(test, train, progress)
        return cls(tasks, train, test, validation, fitted, selection, note)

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

    def facts(self) -> dict[str, Any]:
        """All about the puzzles that a result depends on."""
        labels = (b"" if part.rules is None else part.rules.tobytes() for part in self.test)
        return {
            "fingerprint": self.fingerprint,
            "tasks": self.tasks,
            "base": self.train[0].fingerprint,
            "validation": [part.fingerprint for part in self.validation],
            "rules": hashlib.sha256(b"".join(labels)).hexdigest()[:16],
            "selection": self.selection,
        }

    def description(self, split: str) -> dict[str, Any]:
        targets = b"".join(part.targets.astype(np.uint8).tobytes() for part in self._by_name())
        is_official = hashlib.sha256(targets).hexdigest()[:16] == _OFFICIAL_TARGETS
        answers = self.train[0].answers or ("raven" if is_official else None)
        train, test = (
            dict(zip(self.tasks, map(len, parts), strict=True)) for parts in (self.train, self.test)
        )
        full_size = train == dict.fromkeys(TASK_NAMES, setting.TRAIN_PER_TASK)
        full_size &= set(test.values()) == {setting.TEST_PER_TASK}
        return {
            "fingerprint": self.fingerprint,
            "answers": answers,
            "train": train,
            "test": test,
            "paper_scale": full_size and answers == setting.ANSWERS and split == "test",
        }
