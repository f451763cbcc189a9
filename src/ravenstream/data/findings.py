"""Handing a source's files to their readers, and running the readers' steps in parallel."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

from ravenstream.data.readers.catalogue import reader_of, readers
from ravenstream.data.readers.entries import MEGABYTE, MachineLacks
from ravenstream.data.readers.naming import reading_order
from ravenstream.data.readers.reader import Context, Finding, LeftOut, Postponed, Step, Work
from ravenstream.data.readers.sources import Source
from ravenstream.data.workers import in_order
from ravenstream.errors import InputError
from ravenstream.progress import Progress
from ravenstream.text import printable

_BATCH = 200
_BATCH_BYTES = 8 * MEGABYTE

_Job = tuple[list[Step | Finding], float]


def _run(job: _Job) -> tuple[list[Finding], float]:
    found: list[Finding] = []
    for step in job[0]:
        try:
            found.append(step.run() if isinstance(step, Step) else step)
        except InputError as damage:
            found.append(InputError(str(damage)))  # Without the traceback and what it holds.
    return found, job[1]


def _batches(work: Work, fraction: Callable[[], float], most: int) -> Iterator[_Job]:
    batch: list[Step | Finding] = []
    held = 0
    for step in work:
        batch.append(step)
        held += step.size if isinstance(step, Step) else 0
        if len(batch) == most or held > _BATCH_BYTES:
            yield batch, fraction()
            batch, held = [], 0
    yield batch, fraction()


def _caught(work: Work) -> Work:
    """A file's damage becomes a finding, so that the other files are still read."""
    try:
        yield from work
    except MachineLacks:
        raise
    except InputError as damage:
        yield InputError(str(damage))


class Findings:
    """All that the readers find in a source, in an order that depends only on the source."""

    def __init__(self, source: Source, progress: Progress, *, needs_targets: bool = True) -> None:
        self._source, self._progress = source, progress
        self._context = Context(source.on_disk, needs_targets)
        self._readers = {kind: kind(self._context) for kind in readers().values()}
        self._stage = f"Importing {printable(source.path.name)}"
        self._read = 0

    def _as_files_come(self) -> Work:
        for entry in self._source.entries():
            if kind := reader_of(entry.name):
                yield from _caught(self._readers[kind].take(entry))
            else:
                yield LeftOut([entry.name])

    def _afterwards(self) -> Work:
        for reader in self._readers.values():
            for entry in sorted(reader.postponed, key=lambda entry: reading_order(entry.name)):
                yield from _caught(reader.read(entry))
                self._read, self._context.through = self._read + 1, 0
            yield from _caught(reader.finish())

    def _results(self, work: Work, fraction: Callable[[], float]) -> Iterable[Finding]:
        # One puzzle is wanted where targets are not, and a second should be met at once.
        most, workers = (_BATCH, None) if self._context.needs_targets else (1, 1)
        for found, done in in_order(_run, _batches(work, fraction, most), workers):
            yield from found
            self._progress(self._stage, min(int(100 * done), 99), 100)

    def __iter__(self) -> Iterator[Finding]:
        self._progress(self._stage, 0, 100)
        with closing(self._source):
            for finding in self._results(self._as_files_come(), lambda: self._source.fraction):
                if isinstance(finding, Postponed) and (kind := reader_of(finding.entry.name)):
                    self._readers[kind].postpone(finding.entry)
                else:
                    yield finding
            postponed = sum(len(reader.postponed) for reader in self._readers.values())
            yield from self._results(
                self._afterwards(),
                lambda: (self._read + self._context.through) / postponed if postponed else 1,
            )
        self._progress(self._stage, 100, 100)
