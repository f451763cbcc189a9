"""The on-disk form of a data set. docs/data.md describes the format."""

import hashlib
import io
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import zstandard
from numpy.typing import NDArray

from ravenstream.data.packing import pack, unpack
from ravenstream.data.panels import PUZZLE_SHAPE
from ravenstream.errors import InputError
from ravenstream.files import replacing, write_whole
from ravenstream.raven.rules import NO_RULE
from ravenstream.raven.symbols import ENTITIES_SHAPE, RULES_SHAPE, Codes, Grey, Symbols
from ravenstream.raven.tasks import TASK_NAMES, TASKS

FORMAT = 1
MANIFEST, INDEX, DATA, NAMES = "store.json", "index.npy", "puzzles.bin", "names.json"
ROW = np.dtype(
    [
        ("offset", "<i8"),
        ("size", "<i4"),
        ("digest", "V16"),
        ("task", "<i4"),
        ("split", "i1"),
        ("target", "i1"),
        ("number", "<i8"),
        ("rules", "i1", RULES_SHAPE),
        ("uniform", "i1", (2,)),
        ("figure", "i1"),
        ("entities_offset", "<i8"),
    ]
)
_ENTITIES_BYTES = int(np.prod(ENTITIES_SHAPE))

Rows = NDArray[np.int64]


def digest(pixels: Grey) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(pixels).data).digest()[:16]


class Record(NamedTuple):
    """One puzzle on its way into a store."""

    frame: bytes
    digest: bytes
    task: str
    split: int
    target: int
    number: int
    name: str | None = None
    symbols: Symbols | None = None
    rules: Codes | None = None
    """What is known of the rules when there are no symbols."""

    @classmethod
    def of(cls, panels: Grey, *fields: Any, **named_fields: Any) -> "Record":
        return cls(pack(panels), digest(panels), *fields, **named_fields)


@dataclass
class Facts:
    """What is true of a data set as a whole."""

    answers: str | None = None
    column_rules: bool = False
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Store:
    """An index in memory over packed puzzles, which are in a folder or in memory themselves."""

    source: Path | bytes = field(repr=False)
    index: NDArray[np.void] = field(repr=False)
    task_names: tuple[str, ...]
    facts: Facts

    def _read(self, offsets: Rows, sizes: Iterable[int]) -> Iterator[bytes]:
        # Opening for each batch keeps a store safe to fork, to pickle and to share between threads.
        source = self.source
        with (
            io.BytesIO(source) if isinstance(source, bytes) else (source / DATA).open("rb", 0) as f
        ):
            for offset, size in zip(offsets.tolist(), sizes, strict=True):
                f.seek(offset)
                yield f.read(size)

    def frames(self, rows: Rows) -> Iterator[bytes]:
        return self._read(self.index["offset"][rows], self.index["size"][rows].tolist())

    def panels(self, rows: Rows) -> Grey:
        panels = np.empty((len(rows), *PUZZLE_SHAPE), np.uint8)
        try:
            for frame, out in zip(self.frames(rows), panels, strict=True):
                unpack(frame, out)
        except zstandard.ZstdError as error:
            raise _damaged(self.source, f"{DATA}: {error}") from error
        return panels

    def symbols(self, rows: Rows) -> Iterator[Symbols | None]:
        index = self.index[rows]
        sizes = np.where(index["figure"] < 0, 0, _ENTITIES_BYTES).tolist()
        for row, raw in zip(index, self._read(index["entities_offset"], sizes), strict=True):
            if not raw:
                yield None
                continue
            entities = np.frombuffer(raw, np.int8).reshape(ENTITIES_SHAPE)
            task = TASKS[TASK_NAMES[row["figure"]]]
            symbols = Symbols(task, entities, row["rules"], row["uniform"])
            if not symbols.is_in_grammar():
                raise _damaged(self.source, f"{DATA} holds impossible symbols")
            yield symbols

    def file_names(self) -> list[str | None]:
        """For each row, the file that it was imported from."""
        if isinstance(self.source, bytes):
            return [None] * len(self.index)
        try:
            return json.loads((self.source / NAMES).read_bytes())
        except ValueError as error:
            raise _damaged(self.source, f"{NAMES}: {error}") from error


class Writer:
    """Takes puzzles in any order, and keeps only their index in memory."""

    def __init__(self, file: BinaryIO) -> None:
        self.facts = Facts()
        self.names: list[str | None] = []
        self._file = file
        self._index = np.zeros(1024, ROW)
        self._tasks: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self.names)

    def add(self, record: Record) -> int:
        row = len(self)
        if row == len(self._index):
            self._index = np.concatenate([self._index, np.zeros_like(self._index)])
        self._index[row] = (
            self._file.tell(),
            len(record.frame),
            record.digest,
            self._tasks.setdefault(record.task, len(self._tasks)),
            record.split,
            record.target,
            record.number,
            NO_RULE if record.rules is None else record.rules,
            -1,
            -1,
            0,
        )
        self._file.write(record.frame)
        self.names.append(record.name)
        if record.symbols:
            self.describe(row, record.symbols)
        return row

    def describe(self, row: int, symbols: Symbols) -> None:
        entry = self._index[row]
        entry["rules"], entry["uniform"] = symbols.rules, symbols.uniform
        entry["figure"] = TASK_NAMES.index(symbols.task.name)
        entry["entities_offset"] = self._file.tell()
        self._file.write(symbols.entities.tobytes())

    def finish(self, *, sort: bool = False) -> tuple[NDArray[np.void], tuple[str, ...]]:
        """The index and the task names, RAVEN's first. `sort` is by task, number and file name."""
        names = [name for name in TASK_NAMES if name in self._tasks]
        names += sorted(self._tasks.keys() - set(names))
        places = {name: place for place, name in enumerate(names)}
        index = self._index[: len(self)].copy()
        index["task"] = np.array([places[name] for name in self._tasks], int)[index["task"]]
        if sort:
            order = np.array(sorted(range(len(self)), key=lambda row: self.names[row] or ""), int)
            order = order[np.lexsort((index["number"][order], index["task"][order]))]
            index, self.names = index[order], [self.names[row] for row in order]
        return index, tuple(names)


def write_store(folder: Path, fill: Callable[[Writer], None], *, sort: bool = False) -> None:
    """Write what `fill` adds. The manifest comes last: without it a folder is not a store."""
    with replacing(folder / DATA) as file:
        writer = Writer(file)
        fill(writer)
        size = file.tell()
    index, task_names = writer.finish(sort=sort)
    with replacing(folder / INDEX) as file:
        np.save(file, index)
    write_whole(folder / NAMES, json.dumps(writer.names))
    manifest = {
        "format": FORMAT,
        "puzzles": len(index),
        "bytes": size,
        "index_sha256": hashlib.sha256(index.data).hexdigest(),
        "tasks": task_names,
        **vars(writer.facts),
    }
    write_whole(folder / MANIFEST, json.dumps(manifest, indent=2) + "\n")


def is_store(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def open_store(folder: Path) -> Store:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            raise InputError(
                f"{folder} is a store of format {manifest['format']}, and this version reads "
                f"format {FORMAT}. Upgrade ravenstream."
            )
        index = np.array(np.load(folder / INDEX, mmap_mode="r"))
        if index.dtype != ROW or hashlib.sha256(index.data).hexdigest() != manifest["index_sha256"]:
            raise ValueError(f"{INDEX} fails its checksum")
        if (size := (folder / DATA).stat().st_size) != manifest["bytes"]:
            raise ValueError(f"{DATA} has {size:,} bytes of {manifest['bytes']:,}")
        facts = Facts(manifest["answers"], manifest["column_rules"], manifest["notes"])
        return Store(folder.resolve(), index, tuple(manifest["tasks"]), facts)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, EOFError, FileNotFoundError) as error:
        raise _damaged(folder, str(error)) from error


def _damaged(source: Path | bytes, cause: str) -> InputError:
    place = "in memory" if isinstance(source, bytes) else source
    return InputError(
        f"The store {place} is damaged ({cause}). Delete it, then copy or make it again."
    )
