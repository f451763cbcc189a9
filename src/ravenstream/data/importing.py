"""Reading a source's files, in parallel, into a store."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from ravenstream.data.drawn import drawn_record
from ravenstream.data.readers import npz, parquet
from ravenstream.data.readers.sources import (
    MEGABYTE,
    Entry,
    MissingExtra,
    Source,
    close_archives,
    reading,
)
from ravenstream.data.readers.symbol_files import read_symbols
from ravenstream.data.store import Record, Writer
from ravenstream.data.workers import batched, in_order
from ravenstream.errors import InputError
from ravenstream.progress import Progress
from ravenstream.raven.annotation import from_xml
from ravenstream.raven.symbols import Symbols
from ravenstream.raven.tasks import raven_task

_BATCH = 200
_BATCH_BYTES = 16 * MEGABYTE


class _Puzzle(NamedTuple):
    record: Record
    folder: str
    answers: str | None = None
    is_raven: bool = False
    foreign_xml: bool = False


class _Description(NamedTuple):
    name: str
    symbols: Symbols | None


_Finding = _Puzzle | _Description | InputError
_Step = Callable[[], _Finding]


def _read_file(entry: Entry) -> _Finding:
    if entry.suffix == ".xml":
        with reading(entry, "XML"):
            return _Description(entry.name, from_xml(entry.read()))
    with reading(entry, npz.KIND):
        arrays = npz.Arrays(entry)
        record = npz.read_record(entry, arrays)
        return _Puzzle(record, entry.folder, arrays.answers, npz.is_raven(entry, arrays))


def _read_row(entry: Entry, row: parquet.Row) -> _Finding:
    with reading(f"{entry}, id {row['id']}", parquet.KIND):
        record = parquet.read_record(entry, row)
    return _Puzzle(
        record, entry.folder, foreign_xml=bool(row.get("metadata")) and not record.symbols
    )


def _draw(folder: str, answers: str | None, symbols: Symbols, target: int, number: int) -> _Finding:
    return _Puzzle(drawn_record(symbols, target, number), folder, answers)


def _run(job: tuple[list[_Step], float]) -> tuple[list[_Finding], float]:
    findings: list[_Finding] = []
    for step in job[0]:
        try:
            findings.append(step())
        except InputError as damage:
            findings.append(InputError(str(damage)))  # Without the traceback and what it holds.
    return findings, job[1]


def _some(names: Iterable[str]) -> str:
    names = sorted(names)
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


class Importer:
    """One import. A damaged file stops it, unless it is `tolerant` and lists them instead."""

    def __init__(self, source: Source, progress: Progress, *, tolerant: bool) -> None:
        self.source, self.progress, self.tolerant = source, progress, tolerant
        self.damaged: list[str] = []
        self._left_out: list[str] = []

    def _on_damage(self, damage: InputError) -> None:
        if not self.tolerant or isinstance(damage, MissingExtra):
            raise damage
        self.damaged.append(str(damage))

    def _table_steps(self, entry: Entry) -> Iterator[_Step]:
        if entry.suffix == ".parquet":
            label = entry._replace(content=entry.content and b"")
            with reading(entry, parquet.KIND):
                yield from (partial(_read_row, label, row) for row in parquet.read_rows(entry))
            return
        with reading(entry, npz.KIND):
            arrays = npz.Arrays(entry)
            if "image" in arrays.keys:
                yield partial(_read_file, entry)
                return
            draw = partial(_draw, entry.folder, arrays.answers)
            yield from (partial(draw, *one) for one in read_symbols(raven_task(entry.stem), arrays))

    def _batches(self) -> Iterator[list[_Step]]:
        batch: list[_Step] = []
        held = 0
        for entry in self.source.entries():
            if entry.is_litter:
                continue
            if not entry.is_wanted:
                self._left_out.append(entry.name)
            elif entry.is_table:
                try:
                    yield from batched(self._table_steps(entry), _BATCH)
                except InputError as damage:
                    self._on_damage(damage)
            else:
                batch.append(partial(_read_file, entry))
                held += entry.size if isinstance(entry.content, bytes) else 0
            if len(batch) == _BATCH or held > _BATCH_BYTES:
                yield batch
                batch, held = [], 0
        yield batch

    def _findings(self) -> Iterator[_Finding]:
        stage = f"Importing {self.source.path.name}"
        self.progress(stage, 0, 100)
        jobs = ((batch, self.source.fraction) for batch in self._batches())
        try:
            for findings, fraction in in_order(_run, jobs):
                yield from findings
                self.progress(stage, int(100 * fraction), 100)
        finally:
            close_archives()
        self.progress(stage, 100, 100)

    def fill(self, writer: Writer) -> None:
        descriptions: dict[str, _Description] = {}
        folders: defaultdict[str, set[str]] = defaultdict(set)
        styles, foreign, rowwise = set(), [], bytearray()
        for finding in self._findings():
            if isinstance(finding, InputError):
                self._on_damage(finding)
            elif isinstance(finding, _Description):
                descriptions[finding.name.rpartition(".")[0]] = finding
            else:
                writer.add(finding.record)
                folders[finding.record.task].add(finding.folder or ".")
                styles.add(finding.answers)
                known = finding.record.symbols or finding.record.rules is not None
                rowwise.append(finding.is_raven or bool(known))
                foreign += [str(finding.record.name)] * finding.foreign_xml
        # A tar may hold a puzzle's XML anywhere, so the two meet only now.
        for row, name in enumerate(writer.names):
            if name and (description := descriptions.pop(name.rpartition(".")[0], None)):
                if description.symbols:
                    writer.describe(row, description.symbols)
                    rowwise[row] = True
                else:
                    foreign.append(description.name)
        self._left_out += [description.name for description in descriptions.values()]
        if not len(writer) and not self.damaged:
            raise self._nothing_found()
        writer.facts.answers = styles.pop() if len(styles) == 1 else None
        writer.facts.column_rules = not all(rowwise)
        writer.facts.notes = self._notes(folders, foreign)

    def _notes(self, folders: dict[str, set[str]], foreign: list[str]) -> list[str]:
        notes = [
            f"Task {task} joins the puzzles of several folders: {_some(names)}."
            for task, names in sorted(folders.items())
            if len(names) > 1
        ]
        if self._left_out:
            notes.append(f"Left out, as hidden or not puzzles: {_some(self._left_out)}.")
        if foreign:
            notes.append(f"Read without symbols, as the XML is not RAVEN's: {_some(foreign)}.")
        return notes

    def _nothing_found(self) -> InputError:
        found = f"only {_some(self._left_out)}" if self._left_out else "it is empty"
        return InputError(
            f"{self.source.path} holds no puzzles: {found}. Give a folder or an archive of .npz or "
            ".parquet files, or a store's own folder, unpacked."
        )
