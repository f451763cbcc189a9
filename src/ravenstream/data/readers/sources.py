"""The files of a source, be it a folder, one file or an archive read in place."""

import os
import stat
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ravenstream.data.splits import SPELLINGS
from ravenstream.errors import InputError
from ravenstream.raven.tasks import TASKS, canonical_task

MEGABYTE = 1 << 20
PUZZLE_LIMIT = 32 * MEGABYTE
TABLE_LIMIT = 1024 * MEGABYTE
_SUFFIXES = (".npz", ".xml", ".parquet")
_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_LITTER = ("._", "__MACOSX", ".DS_Store")


class MissingExtra(InputError):
    """A library is not installed. The file is not at fault, so this is never kept as damage."""


@contextmanager
def reading(place: object, kind: str) -> Iterator[None]:
    """Turn any failure to read a user's file into one message that names it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from error
    except MemoryError:
        raise
    # Decoders raise a great many types of error on bad bytes, and document few of them.
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"{place}: {error.strerror}.") from error
        raise InputError(
            f"{place}: The file is cut short, damaged or not {kind} ({error}). "
            "Copy or download it again, or remove it."
        ) from error


@lru_cache(maxsize=1)
def _open_zip(path: Path, process: int) -> zipfile.ZipFile:
    """Each process reads a large archive's directory once, and has its own place in the file."""
    return zipfile.ZipFile(path)


def close_archives() -> None:
    _open_zip.cache_clear()


class Entry(NamedTuple):
    root: Path
    """The folder or the archive that holds it."""
    name: str
    """Its path from there."""
    size: int
    content: bytes | zipfile.ZipInfo | None = None
    """The bytes if they had to be read already; else where they are in a zip, if in one."""
    stamp: object = None
    """Something that changes when the file does."""

    def __str__(self) -> str:
        return str(self.root / self.name.lstrip("/"))

    @property
    def stem(self) -> str:
        return self.name.rpartition("/")[2].rpartition(".")[0]

    @property
    def suffix(self) -> str:
        return "." + self.name.rpartition(".")[2].lower()

    @property
    def is_table(self) -> bool:
        """Whether its name is that of a file of many puzzles."""
        is_symbols = self.suffix == ".npz" and canonical_task(self.stem) in TASKS
        return is_symbols or self.suffix == ".parquet"

    @property
    def is_wanted(self) -> bool:
        hidden = any(part[:1] == "." and part not in (".", "..") for part in self.name.split("/"))
        return self.suffix in _SUFFIXES and not hidden

    @property
    def is_litter(self) -> bool:
        return any(part.startswith(_LITTER) for part in self.name.split("/"))

    @property
    def limit(self) -> int:
        return TABLE_LIMIT if self.is_table else PUZZLE_LIMIT

    @property
    def folder(self) -> str:
        """Its folder within the source, or the one above if that is only named after a split."""
        folder = self.name.rpartition("/")[0]
        above, _, last = folder.rpartition("/")
        return above if last.lower() in SPELLINGS else folder

    @property
    def task(self) -> str:
        top = self.root.name if self.content is None else _archive_stem(self.root)
        return canonical_task(self.folder.rpartition("/")[2] or top)

    def read(self) -> bytes:
        if self.size > self.limit:
            raise InputError(
                f"The file has {self.size // MEGABYTE:,} MB, and the limit for its kind is "
                f"{self.limit // MEGABYTE:,} MB. Remove it, or split it up."
            )
        if isinstance(self.content, zipfile.ZipInfo):
            with _open_zip(self.root, os.getpid()).open(self.content) as file:
                return file.read(self.size)
        return (self.root / self.name).read_bytes() if self.content is None else self.content


def _archive_stem(path: Path) -> str:
    return Path(path.stem).stem if path.stem.lower().endswith(".tar") else path.stem


def on_disk(root: Path, name: str) -> Entry:
    try:
        status = (root / name).stat()
    except OSError:
        return Entry(root, name, 0)  # Reading it will say what is wrong.
    entry = Entry(root, name, status.st_size, None, _stamp(status))
    if entry.is_wanted and not stat.S_ISREG(status.st_mode):
        raise InputError(f"{entry} is not a regular file. Save its content to one.")
    return entry


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def _walk(root: Path, prefix: str = "", above: tuple[Path, ...] = ()) -> Iterator[Entry]:
    folder = (root / prefix).resolve()
    if folder in above:
        return
    with reading(root / prefix, "a folder"), os.scandir(folder) as listing:
        children = sorted((child.name, child.is_dir()) for child in listing)
    for name, is_folder in children:
        if is_folder and not name.startswith("."):
            yield from _walk(root, f"{prefix}{name}/", (*above, folder))
        else:
            yield on_disk(root, prefix + name)


def _member_name(name: str) -> str:
    return str(PurePosixPath(name.replace("\\", "/")))


class Source:
    """Lists a path. `stamp` changes when its files do; `fraction` follows `entries`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.fraction = 0.0
        self.listed: list[Entry] | None = None
        name = path.name.lower()
        if path.is_dir():
            self.listed = list(_walk(path))
        elif name.endswith(_SUFFIXES):
            pair = [path.with_suffix(".npz"), path.with_suffix(".xml")]
            files = {path, *(file for file in pair if file.exists())}
            self.listed = [on_disk(path.parent, file.name) for file in sorted(files)]
        elif not name.endswith((".zip", *_TAR_SUFFIXES)):
            raise InputError(
                f"{path} is not a kind of file that holds puzzles. Give a folder, or a file ending "
                f"in .npz, .parquet, .zip or {', '.join(_TAR_SUFFIXES)}."
            )
        if self.listed is None:
            self.stamp: object = (path.name, _stamp(path.stat()))
        else:
            top = [entry.root.name for entry in self.listed[:1]]
            self.stamp = (top, [(e.name, e.stamp) for e in self.listed if e.is_wanted])

    def entries(self) -> Iterator[Entry]:
        listed = self.listed
        if self.path.name.lower().endswith(_TAR_SUFFIXES) and listed is None:
            yield from self._stream_tar()
            return
        if listed is None:
            close_archives()
            with reading(self.path, "a zip archive"):
                members = _open_zip(self.path, os.getpid()).infolist()
            files = (member for member in members if not member.filename.endswith(("/", "\\")))
            listed = [Entry(self.path, _member_name(m.filename), m.file_size, m) for m in files]
        for done, entry in enumerate(listed):
            self.fraction = done / len(listed)
            yield entry

    def _stream_tar(self) -> Iterator[Entry]:
        """One pass in the archive's own order, as a compressed tar has no other."""
        total = self.path.stat().st_size
        with (
            reading(self.path, "a tar archive"),
            self.path.open("rb") as raw,
            tarfile.open(fileobj=raw) as archive,
        ):
            for member in archive:
                self.fraction = raw.tell() / total
                entry = Entry(self.path, _member_name(member.name), member.size, b"")
                if member.isdir():
                    continue
                if member.size > (entry.limit if entry.is_wanted else TABLE_LIMIT):
                    # Even skipping it would mean unpacking it.
                    raise InputError(
                        f"Its entry {entry.name} has {member.size // MEGABYTE:,} MB, which is "
                        "past the limit. Remove it from the archive."
                    )
                if entry.is_wanted and not entry.is_litter:
                    if not member.isreg() or not (file := archive.extractfile(member)):
                        raise InputError(f"Its entry {entry.name} is a link. Unpack the archive.")
                    entry = entry._replace(content=file.read())
                yield entry
            # tarfile takes a cut or a bad header for the end, so look for the real end's zeros.
            tail = archive.fileobj.read(16 * MEGABYTE)
            if not tail or tail.strip(b"\0"):
                raise EOFError("it has no proper end")
