"""One file of a source, wherever it lies, and what is said when it cannot be read."""

import io
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

from ravenstream.data.readers.naming import Place
from ravenstream.errors import InputError
from ravenstream.text import printable

MEGABYTE = 1 << 20
SMALL_FILE = 32 * MEGABYTE
"""Up to this size a file is read whole. Larger ones are read from disk in pieces."""


class MachineLacks(InputError):
    """A library or disk space is missing. The file is sound, so this is never kept as damage."""


@contextmanager
def reading(place: object, kind: str) -> Iterator[None]:
    """Turn any failure to read a user's file into one message that names it."""
    try:
        yield
    except InputError as error:
        raise type(error)(printable(f"{place}: {error}")) from error
    except MemoryError:
        raise
    # Decoders raise a great many types of error on bad bytes, and document few of them.
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise InputError(printable(f"{place}: {error.strerror}.")) from error
        cause = f"{place}: The file is cut short, damaged or not {kind} ({error})."
        raise InputError(f"{printable(cause)} Copy or download it again, or remove it.") from error


def check_bytes(what: str, size: int, limit: int, remedy: str) -> None:
    if size > limit:
        raise InputError(
            f"{what} has {size // MEGABYTE:,} MB, and the limit is {limit // MEGABYTE:,} MB. "
            f"{remedy}"
        )


@lru_cache(maxsize=1)
def open_zip(path: Path, process: int) -> zipfile.ZipFile:
    """Each process reads a large archive's directory once, and has its own place in the file."""
    return zipfile.ZipFile(path)


def suffix_of(name: str) -> str:
    return "." + name.rpartition(".")[2].lower()


class Entry(NamedTuple):
    root: Path
    """The folder or the archive that holds it."""
    name: str
    """Its path from there."""
    size: int
    content: bytes | zipfile.ZipInfo | Path | None = None
    """For an archive's file: its bytes, its place in the zip, or a temporary copy."""

    def __str__(self) -> str:
        return str(self.root / self.name.lstrip("/"))

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    @property
    def file_name(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def stem(self) -> str:
        return self.file_name.rpartition(".")[0]

    @property
    def suffix(self) -> str:
        return suffix_of(self.name)

    @property
    def top(self) -> str:
        """The name of the folder or the archive that holds it."""
        if self.content is None:
            return self.root.name
        stem = self.root.stem
        return Path(stem).stem if stem.lower().endswith(".tar") else stem

    @property
    def path(self) -> Path:
        """Where it is, if it is on disk."""
        return self.content if isinstance(self.content, Path) else self.root / self.name

    @property
    def place(self) -> Place:
        return Place(self.top, self.folder, self.stem)

    def open(self) -> IO[bytes]:
        if isinstance(self.content, bytes):
            return io.BytesIO(self.content)
        if isinstance(self.content, zipfile.ZipInfo):
            return open_zip(self.root, os.getpid()).open(self.content)
        return self.path.open("rb")

    def read(self, limit: int = SMALL_FILE) -> bytes:
        check_bytes("The file", self.size, limit, "Remove it, or make it smaller.")
        with self.open() as file:
            return file.read(self.size)
