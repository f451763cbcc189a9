"""The on-disk form of a data set. docs/generator.md describes the format."""

import hashlib
import io
import json
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import zstandard
from natsort import natsorted
from numpy.typing import NDArray

from ravenstream.data.index import ROW, ROW_WITH_MESH, from_format_1, without_unused_mesh
from ravenstream.data.packing import pack, unpack
from ravenstream.data.panels import PUZZLE_SHAPE
from ravenstream.errors import InputError
from ravenstream.files import replacing, write_whole
from ravenstream.raven.layouts import Layout
from ravenstream.raven.own_layouts import layout_as_json, layout_from_json
from ravenstream.raven.rules import NO_RULE
from ravenstream.raven.symbols import Codes, Grey, Symbols
from ravenstream.raven.tasks import TASK_NAMES, ravens_first

FORMAT = 2
MANIFEST, INDEX, DATA, NAMES = "store.json", "index.npy", "puzzles.bin", "names.json"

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
    column_rules: bool = True
    """Whether rules may run along columns. Only data known to have none lets rows be swapped."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Store:
    """An index in memory over packed puzzles, which are in a folder or in memory themselves."""

    source: Path | bytes = field(repr=False)
    index: NDArray[np.void] = field(repr=False)
    task_names: tuple[str, ...]
    layouts: tuple[Layout, ...] = field(repr=False)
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
        # The last size is for the layout -1, of a puzzle without symbols.
        sizes = np.array([*(math.prod(layout.entities_shape) for layout in self.layouts), 0])
        entries = self._read(index["entities_offset"], sizes[index["layout"]].tolist())
        for row, raw in zip(index, entries, strict=True):
            if not raw:
                yield None
                continue
            task = self.layouts[row["layout"]]
            entities, groups = np.frombuffer(raw, np.int8).reshape(16, -1, 4), task.rule_groups
            symbols = Symbols(task, entities, row["rules"][:groups], row["uniform"][:groups])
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
        self._index = np.zeros(1024, ROW_WITH_MESH)
        self._layouts: dict[Layout, int] = {}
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
            NO_RULE,
            -1,
            -1,
            0,
        )
        self._file.write(record.frame)
        self.names.append(record.name)
        if record.rules is not None:
            self._index[row]["rules"][: len(record.rules)] = record.rules
        if record.symbols:
            self.describe(row, record.symbols)
        return row

    def describe(self, row: int, symbols: Symbols) -> None:
        entry = self._index[row]
        entry["rules"][: len(symbols.rules)] = symbols.rules
        entry["uniform"][: len(symbols.uniform)] = symbols.uniform
        entry["layout"] = self._layouts.setdefault(symbols.task, len(self._layouts))
        entry["entities_offset"] = self._file.tell()
        self._file.write(symbols.entities.tobytes())

    def finish(
        self, *, sort: bool = False
    ) -> tuple[NDArray[np.void], tuple[str, ...], tuple[Layout, ...]]:
        """The index, the task names and the layouts. `sort` is by task, number and file name.

        RAVEN's tasks come first, then the others in natural order: task2 before task10.
        """
        plain = ravens_first(self._tasks)
        index = without_unused_mesh(self._index[: len(self)])

        def places_in(names: list[str]) -> Rows:
            places = {name: place for place, name in enumerate(names)}
            return np.array([places[name] for name in self._tasks], int)[index["task"]]

        if sort:
            # Rows go by plain order of names, since a fingerprint depends on their order.
            order = np.array(sorted(range(len(self)), key=lambda row: self.names[row] or ""), int)
            order = order[np.lexsort((index["number"][order], places_in(plain)[order]))]
            index, self.names = index[order], [self.names[row] for row in order]
        ravens = len(self._tasks.keys() & TASK_NAMES)
        index["task"] = places_in(names := plain[:ravens] + natsorted(plain[ravens:]))
        return index, tuple(names), tuple(self._layouts)


def write_store(folder: Path, fill: Callable[[Writer], None], *, sort: bool = False) -> None:
    """Write what `fill` adds. The manifest comes last: without it a folder is not a store."""
    with replacing(folder / DATA) as file:
        writer = Writer(file)
        fill(writer)
        size = file.tell()
    index, task_names, layouts = writer.finish(sort=sort)
    with replacing(folder / INDEX) as file:
        np.save(file, index)
    write_whole(folder / NAMES, json.dumps(writer.names))
    manifest = {
        "format": FORMAT,
        "puzzles": len(index),
        "bytes": size,
        "index_sha256": hashlib.sha256(index.data).hexdigest(),
        "tasks": task_names,
        "layouts": list(map(layout_as_json, layouts)),
        **vars(writer.facts),
    }
    write_whole(folder / MANIFEST, json.dumps(manifest, indent=2) + "\n")


def is_store(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def open_store(folder: Path) -> Store:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] not in (1, FORMAT):
            raise InputError(
                f"{folder} is a store of format {manifest['format']}, and this version reads "
                f"formats 1 and {FORMAT}. Upgrade ravenstream."
            )
        index = np.array(np.load(folder / INDEX, mmap_mode="r"))
        if hashlib.sha256(index.data).hexdigest() != manifest["index_sha256"]:
            raise ValueError(f"{INDEX} fails its checksum")
        if (size := (folder / DATA).stat().st_size) != manifest["bytes"]:
            raise ValueError(f"{DATA} has {size:,} bytes of {manifest['bytes']:,}")
        if manifest["format"] == 1:
            index, manifest = from_format_1(index, manifest)
        if index.dtype not in (ROW, ROW_WITH_MESH):
            raise ValueError(f"{INDEX} has other columns")
        facts = Facts(manifest["answers"], manifest["column_rules"], manifest["notes"])
        layouts = tuple(map(layout_from_json, manifest["layouts"]))
        return Store(folder.resolve(), index, tuple(manifest["tasks"]), layouts, facts)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, EOFError, FileNotFoundError) as error:
        raise _damaged(folder, str(error)) from error


def _damaged(source: Path | bytes, cause: str) -> InputError:
    place = "in memory" if isinstance(source, bytes) else source
    return InputError(
        f"The store {place} is damaged ({cause}). Delete it, then copy or make it again."
    )
