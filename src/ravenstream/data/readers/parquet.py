"""The parquet files of Hugging Face's RAVEN and PGM: a row a puzzle, with encoded images."""

from functools import partial
from typing import Any

import numpy as np

from ravenstream.data import images
from ravenstream.data.panels import as_target
from ravenstream.data.pixels import Changes
from ravenstream.data.readers.entries import Entry, MachineLacks, reading
from ravenstream.data.readers.naming import Place
from ravenstream.data.readers.reader import Puzzle, Reader, Step, Work
from ravenstream.data.store import Record
from ravenstream.errors import InputError
from ravenstream.raven.annotation import from_xml

KIND = "a parquet file of puzzles"
_NEEDED = ("panels", "choices", "target", "id")
_Cell = dict[str, bytes] | bytes


def _content(cell: _Cell) -> bytes:
    return cell["bytes"] if isinstance(cell, dict) else cell


def _pgm_task(place: Place) -> str:
    """PGM's regime is the folder's name, if that says anything."""
    regime = place.task_folder.rpartition("/")[2].lower().removeprefix("pgm").lstrip("-_")
    return "pgm" if regime in ("", "data", "default") else f"pgm-{regime}"


def _read_row(entry: Entry, task: str, row: dict[str, Any]) -> Puzzle:
    with reading(f"{entry}, id {row['id']}", KIND):
        context, candidates, number = row["panels"], row["choices"], np.int64(row["id"]).item()
        if (len(context), len(candidates)) != (8, 8):
            raise InputError(
                f"It has {len(context)} panels and {len(candidates)} choices, not 8 and 8."
            )
        changes: Changes = set()
        pictures = (images.decode(_content(cell), changes) for cell in context + candidates)
        panels, side = images.as_puzzle(pictures, changes)
        symbols = from_xml(row["metadata"]) if row.get("metadata") else None
        place, name = entry.place, f"{entry.name} id {number}"
        record = Record.of(
            panels, task, place.split, as_target(row["target"]), number, name, symbols
        )
    foreign_xml = bool(row.get("metadata")) and not symbols
    return Puzzle(record, place, side, changes, foreign_xml=foreign_xml)


class ParquetReader(Reader):
    def read(self, entry: Entry) -> Work:
        with reading(entry, KIND):
            try:
                from pyarrow.parquet import ParquetFile
            except ImportError as error:
                remedy = "pip install 'ravenstream[parquet]'"
                raise MachineLacks(f"Parquet needs pyarrow: {remedy}.") from error
            with entry.open() as file:
                yield from self._rows(entry, ParquetFile(file))

    def _rows(self, entry: Entry, table: Any) -> Work:
        present, count = table.schema_arrow.names, table.metadata.num_rows
        if missing := [column for column in _NEEDED if column not in present]:
            raise InputError(
                f"The table has no column {missing[0]!r}. It needs {', '.join(_NEEDED)}."
            )
        if not count:
            raise InputError("The table holds no puzzles. Remove it.")
        is_pgm = "relation_structure" in present
        task = _pgm_task(entry.place) if is_pgm else entry.place.task
        columns = [*_NEEDED, *["metadata"] * ("metadata" in present and not is_pgm)]
        done = 0
        for batch in table.iter_batches(100, columns=columns):
            for row in batch.to_pylist():
                self.context.through = (done := done + 1) / count
                yield Step(partial(_read_row, entry, task, row), batch.nbytes // len(batch))
