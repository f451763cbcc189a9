"""`generate`: a data set from a seed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from ravenstream.data.drawn import drawn_record
from ravenstream.data.folders import short_hash, write_folder
from ravenstream.data.puzzles import Puzzles
from ravenstream.data.store import FORMAT, Writer, is_store, open_store, write_store
from ravenstream.data.workers import in_order
from ravenstream.errors import InputError, unknown_name
from ravenstream.files import cache_folder
from ravenstream.progress import Progress, silent
from ravenstream.raven import sampler
from ravenstream.raven.candidates import STYLES
from ravenstream.raven.symbols import Symbols
from ravenstream.raven.tasks import TASK_NAMES, TASKS, raven_task

Made = TypeVar("Made")
_CHUNK = 250


@dataclass(frozen=True)
class _Order:
    per_task: int
    answers: str
    seed: int
    tasks: tuple[str, ...]

    def make(
        self, finish: Callable[[Symbols, int, int], Made], progress: Progress, workers: int | None
    ) -> Iterator[Made]:
        """`finish(symbols, target, number)` of every puzzle, task by task."""
        jobs = (
            (task, range(start, min(start + _CHUNK, self.per_task)))
            for task in self.tasks
            for start in range(0, self.per_task, _CHUNK)
        )
        done, total = 0, self.per_task * len(self.tasks)
        for chunk in in_order(partial(self._make_chunk, finish), jobs, workers):
            yield from chunk
            progress("Generating puzzles", done := done + len(chunk), total)

    def _make_chunk(
        self, finish: Callable[[Symbols, int, int], Made], job: tuple[str, range]
    ) -> list[Made]:
        task, numbers = job
        return [
            finish(*sampler.sample(TASKS[task], k, self.answers, self.seed), k) for k in numbers
        ]


def generate(
    per_task: int = 10_000,
    *,
    answers: str = "impartial",
    seed: int = 0,
    tasks: Sequence[str] | None = None,
    progress: Progress = silent,
    workers: int | None = None,
) -> Puzzles:
    wanted = TASK_NAMES if tasks is None else {raven_task(task).name for task in tasks}
    if answers not in STYLES:
        raise unknown_name("answer style", answers, STYLES)
    if per_task < 1:
        raise InputError("--per-task must be at least 1.")
    order = _Order(per_task, answers, seed, tuple(name for name in TASK_NAMES if name in wanted))

    def fill(writer: Writer) -> None:
        writer.facts.answers = answers
        for record in order.make(drawn_record, progress, workers):
            writer.add(record)

    folder: Path = cache_folder("data") / short_hash(FORMAT, sampler.VERSION, order)
    write_folder(folder, lambda into: write_store(into, fill), is_done=is_store)
    return Puzzles(open_store(folder))
