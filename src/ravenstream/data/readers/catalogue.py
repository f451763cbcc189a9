"""Which reader takes which file. A new form of data is a `Reader` and a line here."""

from functools import cache
from pathlib import Path

from ravenstream.data.images import picture_suffixes
from ravenstream.data.readers.annotations import XmlReader
from ravenstream.data.readers.entries import suffix_of
from ravenstream.data.readers.hdf5 import Hdf5Reader
from ravenstream.data.readers.npy import NpyReader
from ravenstream.data.readers.npz_reader import NpzReader
from ravenstream.data.readers.parquet import ParquetReader
from ravenstream.data.readers.picture_folders import ANSWER_FILE, PictureReader, not_a_panel
from ravenstream.data.readers.reader import Reader


@cache
def readers() -> dict[str, type[Reader]]:
    """By suffix, or by a file's whole name."""
    return {
        ".npz": NpzReader,
        ".xml": XmlReader,
        ".npy": NpyReader,
        **dict.fromkeys((".h5", ".hdf5"), Hdf5Reader),
        ".parquet": ParquetReader,
        **dict.fromkeys((*picture_suffixes(), ANSWER_FILE), PictureReader),
    }


def reader_of(name: str) -> type[Reader] | None:
    """The reader of the file at this path within its source. Hidden files have none."""
    parts = name.split("/")
    if any(part[:1] == "." and part not in (".", "..") for part in parts):
        return None
    return readers().get(suffix_of(name)) or readers().get(parts[-1].lower())


def is_wanted(name: str) -> bool:
    return reader_of(name) is not None


def is_whole_source(file: Path) -> bool:
    """Whether a file can hold puzzles without the rest of its folder."""
    if reader_of(file.name) is PictureReader:
        raise not_a_panel(file)
    return is_wanted(file.name)


def files_with(file: Path) -> list[str]:
    """The names of a file and of those beside it that belong to it."""
    reader = reader_of(file.name)
    return sorted({file.name, *(reader.companions(file) if reader else ())})
