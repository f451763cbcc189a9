"""`generate`: a data set from a seed."""

import errno
import operator
import os
import shutil
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

from rich.filesize import decimal

from ravenstream.data.drawn import drawn_record
from ravenstream.data.exporting import write_raven_files, write_symbol_file
from ravenstream.data.folders import short_hash, write_folder
from ravenstream.data.puzzles import Puzzles
from ravenstream.data.store import FORMAT, Facts, Writer, is_store, open_store, write_store
from ravenstream.data.workers import in_order
from ravenstream.errors import InputError, unknown_name
from ravenstream.files import cache_folder
from ravenstream.progress import Progress, silent
from ravenstream.raven import sampler
from ravenstream.raven.candidates import STYLES
from ravenstream.raven.symbols import Symbols
from ravenstream.raven.tasks import TASK_NAMES, TASKS, raven_task

Made = TypeVar("Made")
_Finish = Callable[[Symbols, int, int], Made]

MOST_PER_TASK = 1_000_000
_CHUNK = 250
_LEAST_BYTES_EACH = {"store": 5_000, "raven": 30_000, "symbols": 40}


@dataclass(frozen=True)
class _Order:
    per_task: int
    answers: str
    seed: int
    tasks: tuple[str, ...]

    @classmethod
    def checked(
        cls, per_task: int, answers: str, seed: int, tasks: Sequence[str] | None
    ) -> "_Order":
        names = [tasks] if isinstance(tasks, str) else TASK_NAMES if tasks is None else tasks
        wanted = {raven_task(name).name for name in names}
        if not wanted:
            raise InputError(f"No task was given. Choose from: {', '.join(TASK_NAMES)}.")
        if answers not in STYLES:
            raise unknown_name("answer style", answers, STYLES)
        if not 1 <= per_task <= MOST_PER_TASK:
            raise InputError(f"--per-task is {per_task}. It must be from 1 to {MOST_PER_TASK:,}.")
        in_usual_order = tuple(name for name in TASK_NAMES if name in wanted)
        return cls(operator.index(per_task), answers, operator.index(seed), in_usual_order)

    @property
    def total(self) -> int:
        return self.per_task * len(self.tasks)

    def write(self, form: str, progress: Progress, workers: int | None, folder: Path) -> None:
        if shutil.disk_usage(folder).free < (need := self.total * _LEAST_BYTES_EACH[form]):
            cause = f"No room for {self.total:,} puzzles, which need over {decimal(need)}"
            raise OSError(errno.ENOSPC, cause, str(folder.parent))

        def fill(writer: Writer) -> None:
            writer.facts = Facts(self.answers, column_rules=False)
            for record in self._make(drawn_record, progress, workers):
                writer.add(record)

        if form == "store":
            write_store(folder, fill)
        elif form == "raven":
            deque(
                self._make(partial(write_raven_files, folder, self.answers), progress, workers), 0
            )
        else:
            puzzles = self._make(_with_target, progress, workers)
            for _ in self.tasks:
                write_symbol_file(folder, self.answers, islice(puzzles, self.per_task))
            deque(puzzles, 0)

    def _make(
        self, finish: _Finish[Made], progress: Progress, workers: int | None
    ) -> Iterator[Made]:
        """`finish(symbols, target, number)` of every puzzle, task by task."""
        jobs = (
            (task, range(start, min(start + _CHUNK, self.per_task)))
            for task in self.tasks
            for start in range(0, self.per_task, _CHUNK)
        )
        progress("Generating puzzles", done := 0, self.total)
        for chunk in in_order(partial(self._make_chunk, finish), jobs, workers):
            yield from chunk
            progress("Generating puzzles", done := done + len(chunk), self.total)

    def _make_chunk(self, finish: _Finish[Made], job: tuple[str, range]) -> list[Made]:
        task, numbers = TASKS[job[0]], job[1]
        return [finish(*sampler.sample(task, k, self.answers, self.seed), k) for k in numbers]


def _with_target(symbols: Symbols, target: int, number: int) -> tuple[Symbols, int]:
    return symbols, target


def generate(
    per_task: int = 10_000,
    *,
    answers: str = "impartial",
    seed: int = 0,
    tasks: Sequence[str] | None = None,
    progress: Progress = silent,
    workers: int | None = None,
) -> Puzzles:
    """`per_task` puzzles of each task, split 6:2:2, made once and then found in the cache.

    Puzzle k of a task depends on `seed` and `answers` alone, whatever the size or the workers.
    """
    order = _Order.checked(per_task, answers, seed, tasks)
    folder = cache_folder("data") / short_hash(FORMAT, sampler.VERSION, order)
    write_folder(folder, partial(order.write, "store", progress, workers), is_done=is_store)
    return Puzzles(open_store(folder))


def generate_into(
    folder: str | os.PathLike[str],
    per_task: int = 10_000,
    *,
    format: str = "store",
    answers: str = "impartial",
    seed: int = 0,
    tasks: Sequence[str] | None = None,
    progress: Progress = silent,
    workers: int | None = None,
) -> int:
    """Write the puzzles of `generate` to a new or empty folder, and return how many there are."""
    order = _Order.checked(per_task, answers, seed, tasks)
    if format not in _LEAST_BYTES_EACH:
        raise unknown_name("format", format, _LEAST_BYTES_EACH)
    write_folder(Path(folder), partial(order.write, format, progress, workers))
    return order.total
