"""`Stream`, for runs and for other libraries' loops."""

import os
from collections.abc import Iterator
from typing import Any

from ravenstream.data import Puzzles, load
from ravenstream.raven.symbols import Grey
from ravenstream.streams import QUICK_SIZES
from ravenstream.streams.curriculum import Curriculum
from ravenstream.streams.description import StreamTable
from ravenstream.streams.selection import Selection


class Stream(StreamTable):
    """Tasks in order of arrival. docs/streams.md explains the keys.

    `Stream("rules")` is a built-in one, `Stream("mine.toml")` a file's, and `Stream(tasks=[...])`
    takes a file's keys as arguments. Iterating gives `(panels, target, task)` for each training
    puzzle: grey (16,80,80) bytes, 0 to 7, and the task's name.
    """

    def puzzles(
        self, data: Puzzles | str | os.PathLike[str] | None = None, **options: Any
    ) -> Curriculum:
        """The stream's puzzles, generated or selected from `data`. The result iterates too.

        The options are a run's: `train_per_task`, `test_per_task`, `answers`, `split`,
        `data_seed`, `resplit` and `order`.
        """
        options["stream"] = self
        if data is None:
            selection = Selection.of_table({"answers": "impartial", **QUICK_SIZES, **options})
            return selection.curriculum(selection.generate())
        selection = Selection.of_table({**options, "answers": None})
        return selection.curriculum(data if isinstance(data, Puzzles) else load(data))

    def __iter__(self) -> Iterator[tuple[Grey, int, str]]:  # type: ignore[override]
        return iter(self.puzzles())
