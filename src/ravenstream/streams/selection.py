"""From a stream to its puzzles: generated or selected, cut to size, and given wrong targets."""

from collections import defaultdict
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, InstanceOf, NonNegativeInt

from ravenstream.data import Puzzles
from ravenstream.errors import InputError
from ravenstream.progress import Progress, silent
from ravenstream.raven.orders import as_list
from ravenstream.raven.tasks import TASK_NAMES
from ravenstream.seeds import derive_seed
from ravenstream.streams import sources
from ravenstream.streams.description import MOST_TASKS, StreamTable
from ravenstream.streams.ordering import ordered_visits
from ravenstream.streams.schedule import Curriculum
from ravenstream.streams.task import Count, Task
from ravenstream.toml_tables import Table

QUICK_TRAIN, QUICK_TEST = 1300, 300


def _as_order(order: object) -> str | None:
    return None if order is None else ",".join(map(str, as_list(order)))


class Selection(Table):
    """A stream with the options of a run that decide its puzzles."""

    stream: InstanceOf[StreamTable]
    data: InstanceOf[Puzzles] | None = None
    """The user's puzzles. Without them, puzzles are generated."""
    order: Annotated[str | None, BeforeValidator(_as_order)] = None
    train_per_task: Count | None = None
    test_per_task: Count | None = None
    answers: str = "impartial"
    split: Literal["test", "val"] = "test"
    resplit: bool = False
    data_seed: NonNegativeInt = 0

    @cached_property
    def _entries(self) -> list[Task]:
        layouts = TASK_NAMES if self.data is None else self.data.task_counts
        if not 0 < len(layouts) <= MOST_TASKS:
            raise InputError(f"The data has {len(layouts)} tasks. A run takes 1 to {MOST_TASKS}.")
        return ordered_visits(self.stream, layouts, self.order)

    @cached_property
    def _visits_by_task(self) -> dict[str, list[Task]]:
        grouped = defaultdict(list)
        for entry in self._entries:
            grouped[entry.name].append(entry)
        return grouped

    def _train_sizes(self, visits: list[Task], available: int = 0) -> list[int]:
        """Without a number for each task, a task of the user's data is used whole."""
        if visits[0].test_only:
            return []
        unit: float | None = self.train_per_task or (QUICK_TRAIN if self.data is None else None)
        if unit is None:
            left = available - sum(visit.train or 0 for visit in visits)
            unit = left / max(sum(visit.share for visit in visits if not visit.train), 1)
        return [visit.train or max(int(visit.share * unit + 1e-9), 1) for visit in visits]

    def _test_size(self, task: Task) -> int | None:
        return task.test or self.test_per_task or (QUICK_TEST if self.data is None else None)

    def puzzles(self, progress: Progress = silent) -> Puzzles:
        """The user's data, or as many generated puzzles as the sizes ask."""
        if self.data is not None:
            return self.data
        needs = [
            (visits[0], sum(self._train_sizes(visits)), self._test_size(visits[0]) or 0)
            for visits in self._visits_by_task.values()
        ]
        return sources.generated(needs, self.answers, self.data_seed, progress)

    def curriculum(self, puzzles: Puzzles, *, validated: bool = False) -> Curriculum:
        """`puzzles` are those of `self.puzzles()`, which may have come from another machine."""
        if self.resplit:
            puzzles = puzzles.with_seeded_split(self.data_seed)
        train, test, validation = {}, [], []
        for name, visits in self._visits_by_task.items():
            task, size = visits[0], self._test_size(visits[0])
            own = puzzles.select(name) if self.data is None else sources.selected(puzzles, task)
            if not task.test_only:
                train[name] = self._training_parts(own, visits)
            test.append(self._part(own, task, self.split, size))
            if validated and not task.test_only:
                validation.append(self._part(own, task, "val", size))
        tasks = list(self._visits_by_task)
        names = [entry.name for entry in self._entries if not entry.test_only]
        parts = [train[name].pop(0) for name in names]
        return Curriculum(tasks, list(map(tasks.index, names)), parts, test, validation)

    def _training_parts(self, own: Puzzles, visits: list[Task]) -> list[Puzzles]:
        """Each visit brings puzzles that no other does."""
        sizes = self._train_sizes(visits, len(own.select(split="train")))
        whole = self._part(own, visits[0], "train", sum(sizes))
        parts = []
        for visit, size, end in zip(visits, sizes, np.cumsum(sizes).tolist(), strict=True):
            seed = derive_seed(self.data_seed, "wrong targets", visit.name, end - size)
            part = whole.take(slice(end - size, end))
            parts.append(_with_wrong_targets(part, visit.wrong_targets, seed))
        return parts

    def _part(self, own: Puzzles, task: Task, split: str, limit: int | None) -> Puzzles:
        # Tasks that select the same puzzles of the user's data should not keep the same subset.
        is_whole_task = task.name in own.task_names
        seed = self.data_seed if is_whole_task else derive_seed(self.data_seed, task.name)
        part = own.select(None, split, limit, seed)
        if not len(part):
            remedy = "Add --resplit to split it 6:2:2 by --data-seed."
            raise InputError(
                f"The data has no {split} puzzles of the task {task.name}. "
                + (remedy if len(own) else "Allow it more rules or layouts.")
            )
        if limit and len(part) < limit:
            key = "train" if split == "train" else "test"
            asked = f"The stream asks for {limit}"
            if limit == getattr(self, f"{key}_per_task") and not getattr(task, key):
                asked = f"--{key}-per-task is {limit}"
            raise InputError(
                f"{asked}, but the data has {len(part)} {split} puzzles of the task {task.name}. "
                "Ask for fewer, or leave it out to use them all."
            )
        return part


def _with_wrong_targets(puzzles: Puzzles, share: float, seed: int) -> Puzzles:
    """Exactly that share of the puzzles point at a distractor, any of the seven alike."""
    if not share:
        return puzzles
    # Unlike `Generator`'s methods, the raw stream is the same in every NumPy version.
    raw = np.random.PCG64(seed).random_raw(len(puzzles))
    wrong, targets = raw.argsort(kind="stable")[: round(share * len(raw))], puzzles.targets.copy()
    targets[wrong] = (targets[wrong] + 1 + (raw[wrong] % 7).astype(np.int64)) % 8
    return puzzles.with_targets(targets)
