"""The parquet files of Hugging Face's RAVEN: a row a puzzle, with encoded images and the XML."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image

from ravenstream.data.panels import ACCEPTED_SHAPES, as_panels, as_target
from ravenstream.data.readers.npz import split_in_name
from ravenstream.data.readers.sources import Entry, MissingExtra
from ravenstream.data.store import Record
from ravenstream.errors import InputError
from ravenstream.raven.annotation import from_xml
from ravenstream.raven.symbols import Grey

KIND = "a parquet file of puzzles"
_NEEDED = ("panels", "choices", "target", "id")
Row = dict[str, Any]


def read_rows(entry: Entry) -> Iterator[Row]:
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError as error:
        raise MissingExtra("Parquet needs pyarrow: pip install 'ravenstream[parquet]'.") from error
    table = ParquetFile(pyarrow.BufferReader(entry.read()))
    present = table.schema_arrow.names
    if missing := [column for column in _NEEDED if column not in present]:
        raise InputError(f"The table has no column {missing[0]!r}. It needs {', '.join(_NEEDED)}.")
    if not table.metadata.num_rows:
        raise InputError("The table holds no puzzles. Remove it.")
    columns = [
        column for column in (*_NEEDED, "metadata", "relation_structure") if column in present
    ]
    for batch in table.iter_batches(100, columns=columns):
        yield from batch.to_pylist()


def _decode(cell: dict[str, bytes] | bytes) -> Grey:
    with Image.open(io.BytesIO(cell["bytes"] if isinstance(cell, dict) else cell)) as image:
        if (16, *image.size) not in ACCEPTED_SHAPES:
            raise InputError(f"A panel has shape {image.size}. It must be 160×160 or 80×80.")
        return np.asarray(image.convert("L"))


def read_record(entry: Entry, row: Row) -> Record:
    context, candidates, number = row["panels"], row["choices"], np.int64(row["id"]).item()
    if (len(context), len(candidates)) != (8, 8):
        raise InputError(
            f"It has {len(context)} panels and {len(candidates)} choices, not 8 and 8."
        )
    return Record.of(
        as_panels([_decode(cell) for cell in context + candidates]),
        "pgm" if "relation_structure" in row else entry.task,
        split_in_name(entry.stem),
        as_target(row["target"]),
        number,
        f"{entry.name} id {number}",
        from_xml(row["metadata"])
        if row.get("metadata") and "relation_structure" not in row
        else None,
    )
