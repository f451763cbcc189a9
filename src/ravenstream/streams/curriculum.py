"""Which puzzles a stream has, and the order in which they arrive."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ravenstream.data import Puzzles
from ravenstream.paper import setting
from ravenstream.raven.symbols import Grey
from ravenstream.raven.tasks import TASK_NAMES
from ravenstream.seeds import derive_seed
from ravenstream.streams.description import StreamTable

Places = NDArray[np.int64]

SELECTION = 2
"""The version of the rules that choose a run's puzzles. A run that resumes keeps its own."""
# A hash of RAVEN-10000's training and test targets, which tells its files from I-RAVEN's.
_OFFICIAL_TARGETS = "e616a6a20fd38615"


@dataclass(frozen=True)
class Curriculum:
    """A stream's puzzles. A *visit* is one arrival of a task, and a *place* counts through the
    training puzzles of visit after visit."""

    stream: StreamTable
    tasks: list[str]
    """In order of first arrival, then those that are only tested."""
    visits: list[int]
    """Each visit's task, as an index into `tasks`."""
    train: list[Puzzles]
    """For each visit."""
    test: list[Puzzles]
    """For each task."""
    validation: list[Puzzles]
    """Empty unless the learner stops early on it. See `validation_after`."""
    fitted: list[Puzzles]
    """The training puzzles that are not held out for `validation`."""
    selection: int = SELECTION
    note: str = ""

    def __len__(self) -> int:
        return int(self.bounds[-1])

    def __iter__(self) -> Iterator[tuple[Grey, int, str]]:
        return self.arriving()

    def arriving(self, seed: int = 0, blur: float = 0) -> Iterator[tuple[Grey, int, str]]:
        """Grey (16,80,80) panels, the target and the task's name, as a run of `seed` meets them."""
        for place in self.arrivals(seed, blur)[:, None]:
            task = self.tasks[self.task_at[place].item()]
            yield self.panels_at(place)[0], self.target_at[place].item(), task

    @property
    def visit_names(self) -> list[str]:
        return [self.tasks[task] for task in self.visits]

    def converted(self, convert: Callable[[list[Puzzles]], list[Puzzles]]) -> "Curriculum":
        """With every part replaced, by one call on them all."""
        groups = self.train, self.test, self.validation, self.fitted
        parts = iter(convert([part for group in groups for part in group]))
        train, test, validation, fitted = ([next(parts) for _ in group] for group in groups)
        fitted = train if self.fitted is self.train else fitted
        return replace(self, train=train, test=test, validation=validation, fitted=fitted)

    def validation_after(self, visit: int) -> list[Puzzles]:
        """Of all that has come: a part for each task, or for each visit if training gave them."""
        is_held_out = self.fitted is not self.train
        return self.validation[: (visit if is_held_out else max(self.visits[: visit + 1])) + 1]

    @cached_property
    def bounds(self) -> Places:
        """Each visit's first place, and the end."""
        return np.cumsum([0, *map(len, self.train)])

    @cached_property
    def visit_at(self) -> Places:
        return np.repeat(np.arange(len(self.visits)), np.diff(self.bounds))

    @cached_property
    def task_at(self) -> Places:
        return np.array(self.visits)[self.visit_at]

    @cached_property
    def target_at(self) -> Places:
        return np.concatenate([part.targets for part in self.train])

    def panels_at(self, places: Places) -> Grey:
        none = self.train[0].panels(slice(0))
        panels = np.empty_like(none, shape=(len(places), *none.shape[1:]))
        visits = self.visit_at[places]
        for visit in np.unique(visits):
            own = visits == visit
            panels[own] = self.train[visit].panels(places[own] - self.bounds[visit])
        return panels

    def arrivals(self, seed: int, blur: float) -> Places:
        """Every place once, in order of arrival: the base task as stored, then the stream.

        Each visit fills one unit of time. Blurring moves each puzzle by up to blur / 2 either way,
        so neighbours overlap along a linear ramp.
        """
        base, visits = int(self.bounds[1]), self.visit_at[self.bounds[1] :]
        random = np.random.default_rng(derive_seed(seed, "stream"))
        times = visits + random.random(len(visits)) + blur * (random.random(len(visits)) - 0.5)
        return np.concatenate([np.arange(base), base + times.argsort(kind="stable")])

    def _training_parts(self, task: int) -> list[Puzzles]:
        return [
            part for part, visited in zip(self.train, self.visits, strict=True) if visited == task
        ]

    def _by_name(self) -> list[Puzzles]:
        return [
            part
            for task in map(self.tasks.index, sorted(self.tasks))
            for part in (*self._training_parts(task), self.test[task])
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
            "visits": self.visits,
            "base": self.train[0].fingerprint,
            "validation": [part.fingerprint for part in self.validation],
            "rules": hashlib.sha256(b"".join(labels)).hexdigest()[:16],
            "selection": self.selection,
        }

    def description(self, split: str) -> dict[str, Any]:
        targets = b"".join(part.targets.astype(np.uint8).tobytes() for part in self._by_name())
        is_official = hashlib.sha256(targets).hexdigest()[:16] == _OFFICIAL_TARGETS
        answers = self.train[0].answers or ("raven" if is_official else None)
        train = {name: sum(map(len, self._training_parts(k))) for k, name in enumerate(self.tasks)}
        test = dict(zip(self.tasks, map(len, self.test), strict=True))
        full_size = train == dict.fromkeys(TASK_NAMES, setting.TRAIN_PER_TASK)
        full_size &= set(test.values()) == {setting.TEST_PER_TASK} and self.stream.is_plain
        return {
            "fingerprint": self.fingerprint,
            "stream": self.stream.name,
            "answers": answers,
            "train": train,
            "test": test,
            "paper_scale": full_size and answers == setting.ANSWERS and split == "test",
        }
