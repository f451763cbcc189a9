"""From a stream to its puzzles: generated or selected, cut to size, and given wrong targets."""

from collections import defaultdict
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
from ravenstream.streams.curriculum import SELECTION, Curriculum
from ravenstream.streams.description import MOST_TASKS, StreamTable
from ravenstream.streams.fair_scoring import hold_out, without_copies
from ravenstream.streams.ordering import ordered_visits
from ravenstream.streams.task import Count, Task
from ravenstream.toml_tables import Table


def _as_order(order: object) -> str | None:
    return None if order is None else ",".join(map(str, as_list(order)))


def _by_task(entries: list[Task]) -> dict[str, list[Task]]:
    grouped = defaultdict(list)
    for entry in entries:
        grouped[entry.name].append(entry)
    return grouped


class Selection(Table):
    """A stream with the options of a run that decide its puzzles."""

    stream: InstanceOf[StreamTable]
    answers: str | None = None
    """Set if puzzles are generated, as the two sizes then are."""
    train_per_task: Count | None = None
    test_per_task: Count | None = None
    order: Annotated[str | None, BeforeValidator(_as_order)] = None
    split: Literal["test", "val"] = "test"
    resplit: bool = False
    data_seed: NonNegativeInt = 0

    def generate(self, progress: Progress = silent) -> Puzzles:
        """As many puzzles as the sizes ask."""
        assert self.answers and self.test_per_task
        needs = [
            (visits[0], sum(self._train_sizes(visits)), visits[0].test or self.test_per_task)
            for visits in _by_task(ordered_visits(self.stream, TASK_NAMES, self.order)).values()
        ]
        return sources.generated(needs, self.answers, self.data_seed, progress)

    def curriculum(
        self,
        puzzles: Puzzles,
        *,
        validated: bool = False,
        version: int = SELECTION,
        progress: Progress = silent,
    ) -> Curriculum:
        """`puzzles` are the user's, or those of `generate`."""
        layouts = list(TASK_NAMES if self.answers else puzzles.task_counts)
        if not 0 < len(layouts) <= MOST_TASKS:
            raise InputError(f"The data has {len(layouts)} tasks. A run takes 1 to {MOST_TASKS}.")
        entries = ordered_visits(
            self.stream, sorted(layouts) if version == 1 else layouts, self.order
        )
        has_pool = bool(self.answers) and version > 1
        if self.resplit and not has_pool:
            puzzles = puzzles.with_seeded_split(self.data_seed)

        by_task, parts, test, validation = _by_task(entries), {}, [], []
        for name, visits in by_task.items():
            task, size = visits[0], visits[0].test or self.test_per_task
            own = puzzles.select(name) if self.answers else sources.selected(puzzles, task)
            if has_pool:
                seed = self.data_seed if self.resplit else None
                own = sources.with_training_pool(own, sum(self._train_sizes(visits)), seed)
            if not task.test_only:
                parts[name] = self._training_parts(own, visits)
            test.append(self._part(own, task, self.split, size))
            if validated and self.split != "val" and not task.test_only:
                validation.append(self._part(own, task, "val", size))

        tasks, names = list(by_task), [entry.name for entry in entries if not entry.test_only]
        fitted = train = [parts[name].pop(0) for name in names]
        if validated and self.split == "val":
            # The puzzles that choose a learner's weights must not be those that score it.
            fitted, validation = map(list, zip(*map(hold_out, train), strict=True))
        test, note = without_copies(test, train, progress) if version > 1 else (test, "")
        visited = list(map(tasks.index, names))
        return Curriculum(
            self.stream, tasks, visited, train, test, validation, fitted, version, note
        )

    def _train_sizes(self, visits: list[Task], available: int = 0) -> list[int]:
        """Without a number for each task, a task's visits divide all that is `available`."""
        if visits[0].test_only:
            return []
        left = available - sum(visit.train or 0 for visit in visits)
        shares = sum(visit.share for visit in visits if not visit.train)
        unit = self.train_per_task or left / max(shares, 1)
        # A product such as 0.29 * 100 falls just short of its whole number.
        return [visit.train or max(int(visit.share * unit + 1e-6), 1) for visit in visits]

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
            if len(own) < 5:
                more = "Add more" if is_whole_task else "Allow it more rules or layouts"
                remedy = f"It has {len(own)} in all, too few to split. {more}, "
                remedy += "or leave it out of --order."
            raise InputError(f"The data has no {split} puzzles of the task {task.name}. {remedy}")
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
