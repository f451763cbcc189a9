"""`generate`: a data set from a seed."""

import errno
import operator
import os
import shutil
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from rich.filesize import decimal

from ravenstream.data.cached import cached_store
from ravenstream.data.drawn import drawn_record
from ravenstream.data.exporting import write_raven_files, write_symbol_file
from ravenstream.data.folders import short_hash, write_folder
from ravenstream.data.puzzles import Puzzles
from ravenstream.data.store import FORMAT, Facts, Writer, write_store
from ravenstream.data.workers import in_order
from ravenstream.errors import InputError, unknown_name
from ravenstream.progress import Progress, silent
from ravenstream.raven import sampler
from ravenstream.raven.candidates import STYLES
from ravenstream.raven.orders import PuzzleOptions, TaskOrder, as_list, find_layout, read_layout
from ravenstream.raven.symbols import Symbols
from ravenstream.raven.tasks import TASK_NAMES, ravens_first

Made = TypeVar("Made")
_Finish = Callable[[Symbols, int, int], Made]
Layouts = str | Sequence[str | os.PathLike[str] | Mapping[str, Any]]

MOST_PER_TASK = 1_000_000
_CHUNK = 250
_LEAST_BYTES_EACH = {"store": 5_000, "raven": 30_000, "symbols": 40}


@dataclass(frozen=True)
class Order:
    """A data set to be made. One that cannot be made is refused here."""

    tasks: tuple[TaskOrder, ...]
    answers: str
    seed: int
    is_successor: bool = field(default=False, repr=False)
    """Whether exported files are as A-I-RAVEN's and I-RAVEN-Mesh's."""

    def __post_init__(self) -> None:
        if self.answers not in STYLES:
            raise unknown_name("answer style", self.answers, STYLES)
        for task in self.tasks:
            task.check(self.answers)

    @classmethod
    def of(
        cls, per_task: int, answers: str, seed: int, tasks: Layouts | None, options: PuzzleOptions
    ) -> "Order":
        """A task for each layout."""
        if not 1 <= per_task <= MOST_PER_TASK:
            raise InputError(f"--per-task is {per_task}. It must be from 1 to {MOST_PER_TASK:,}.")
        layouts = {
            find_layout(read_layout(one)) for one in as_list(TASK_NAMES if tasks is None else tasks)
        }
        variants = {variant.layout.name: variant for variant in map(options.variant, layouts)}
        if not variants:
            raise InputError(f"No task was given. Choose from: {', '.join(TASK_NAMES)}.")
        if len(variants) < len(layouts):
            raise InputError("Two different layouts have the same name. Rename one.")
        names = ravens_first(variants)
        orders = (TaskOrder(name, operator.index(per_task), (variants[name],)) for name in names)
        return cls(
            tuple(orders), answers, operator.index(seed), bool(options.benchmark or options.mesh)
        )

    @property
    def total(self) -> int:
        return sum(task.size for task in self.tasks)

    def cached(self, progress: Progress = silent, workers: int | None = None) -> Puzzles:
        """The puzzles, made once and then found in the cache."""
        name = short_hash(FORMAT, sampler.VERSION, self)
        return Puzzles(cached_store(name, partial(self.write, "store", progress, workers)))

    def write(self, form: str, progress: Progress, workers: int | None, folder: Path) -> None:
        if shutil.disk_usage(folder).free < (need := self.total * _LEAST_BYTES_EACH[form]):
            cause = f"No room for {self.total:,} puzzles, which need over {decimal(need)}"
            raise OSError(errno.ENOSPC, cause, str(folder.parent))

        def fill(writer: Writer) -> None:
            writer.facts = Facts(self.answers, column_rules=False)
            names = (task.name for task in self.tasks for _ in range(task.size))
            for record, name in zip(
                self._make(drawn_record, progress, workers), names, strict=True
            ):
                writer.add(record._replace(task=name))

        if form == "store":
            write_store(folder, fill)
        elif form == "raven":
            write = partial(write_raven_files, folder, self.answers, self.is_successor)
            deque(self._make(write, progress, workers), 0)
        else:
            puzzles = self._make(_with_target, progress, workers)
            for task in self.tasks:
                write_symbol_file(folder, self.answers, islice(puzzles, task.size))
            deque(puzzles, 0)

    def _make(
        self, finish: _Finish[Made], progress: Progress, workers: int | None
    ) -> Iterator[Made]:
        """`finish(symbols, target, number)` of every puzzle, task by task."""
        jobs = (
            (task, range(start, min(start + _CHUNK, task.size)))
            for task in self.tasks
            for start in range(0, task.size, _CHUNK)
        )
        progress("Generating puzzles", done := 0, self.total)
        for chunk in in_order(partial(_make_chunk, finish, self.answers, self.seed), jobs, workers):
            yield from chunk
            progress("Generating puzzles", done := done + len(chunk), self.total)


def _make_chunk(
    finish: _Finish[Made], answers: str, seed: int, job: tuple[TaskOrder, range]
) -> list[Made]:
    task, numbers = job
    return [finish(*task.sample(number, answers, seed), number) for number in numbers]


def _with_target(symbols: Symbols, target: int, number: int) -> tuple[Symbols, int]:
    return symbols, target


def generate(
    per_task: int = 10_000,
    *,
    answers: str = "impartial",
    seed: int = 0,
    tasks: Layouts | None = None,
    progress: Progress = silent,
    workers: int | None = None,
    **options: Any,
) -> Puzzles:
    """`per_task` puzzles of each task, split 6:2:2, made once and then found in the cache.

    `tasks` are layouts: names, `.toml` files or dictionaries. The `options` are `benchmark`,
    `rules`, `attributes`, `mesh`, `layout_seed`, `shift`, `margin` and `line_width`, which
    docs/generator.md explains. Puzzle k of a task is the same whatever the size or the workers.
    """
    order = Order.of(per_task, answers, seed, tasks, PuzzleOptions(**options))
    return order.cached(progress, workers)


def generate_into(
    folder: str | os.PathLike[str],
    per_task: int = 10_000,
    *,
    format: str = "store",
    answers: str = "impartial",
    seed: int = 0,
    tasks: Layouts | None = None,
    progress: Progress = silent,
    workers: int | None = None,
    **options: Any,
) -> int:
    """Write the puzzles of `generate` to a new or empty folder, and return how many there are."""
    order = Order.of(per_task, answers, seed, tasks, PuzzleOptions(**options))
    if format not in _LEAST_BYTES_EACH:
        raise unknown_name("format", format, _LEAST_BYTES_EACH)
    write_folder(Path(folder), partial(order.write, format, progress, workers))
    return order.total
