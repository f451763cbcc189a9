"""The files of a source, be it a folder, one file or an archive read in place."""

import hashlib
import os
import shutil
import stat
import tarfile
import tempfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO

from ravenstream.data.readers.catalogue import files_with, is_wanted, is_whole_source
from ravenstream.data.readers.entries import (
    MEGABYTE,
    SMALL_FILE,
    Entry,
    MachineLacks,
    check_bytes,
    open_zip,
    reading,
)
from ravenstream.data.store import MANIFEST
from ravenstream.errors import InputError
from ravenstream.files import cache_root
from ravenstream.text import printable

_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_MOST_SKIPPED = 1024 * MEGABYTE
_LITTER = ("._", "__MACOSX", ".DS_Store")

_Listed = tuple[Entry, tuple[int, ...]]
"""A file on disk, and numbers that change when it does."""


def _is_litter(name: str) -> bool:
    return any(part.startswith(_LITTER) for part in name.split("/"))


def _on_disk(root: Path, name: str) -> _Listed:
    try:
        status = os.stat(f"{root}/{name}")  # noqa: PTH116 (a third of the time of a Path)
    except OSError:
        return Entry(root, name, 0), ()  # Reading it will say what is wrong.
    entry = Entry(root, name, status.st_size)
    if not stat.S_ISREG(status.st_mode) and is_wanted(name):
        raise InputError(printable(f"{entry} is not a regular file. Save its content to one."))
    return entry, (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


def _walk(
    root: Path, cache: Path, prefix: str = "", above: tuple[Path, ...] = ()
) -> Iterator[_Listed]:
    folder = (root / prefix).resolve()
    if folder in above:
        return
    with reading(root / prefix, "a folder"), os.scandir(folder) as listing:
        children = sorted((child.is_dir(), child.name) for child in listing)
    if prefix and ((False, MANIFEST) in children or folder == cache):
        # Our own files are no part of a source, which would otherwise change with each import.
        yield Entry(root, prefix, 0), ()
        return
    for is_folder, name in children:
        if is_folder and not name.startswith("."):
            yield from _walk(root, cache, f"{prefix}{name}/", (*above, folder))
        else:
            yield _on_disk(root, prefix + name)


def _member_name(name: str) -> str:
    return str(PurePosixPath(name.replace("\\", "/")))


class Source:
    """Lists a path. `stamp` changes when its files do; `fraction` follows `entries`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.fraction = 0.0
        name = "" if path.is_dir() else path.name.lower()
        self._is_zip, self._is_tar = name.endswith(".zip"), name.endswith(_TAR_SUFFIXES)
        if name and not (self._is_zip or self._is_tar or is_whole_source(path)):
            raise InputError(
                f"{path} is not a kind of file that holds puzzles. Give a folder, or a file ending "
                f"in .npz, .npy, .h5, .parquet, .zip or {', '.join(_TAR_SUFFIXES)}."
            )
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    def _listing(self) -> Iterator[_Listed]:
        if self.path.is_dir():
            return _walk(self.path, cache_root().resolve())
        return (_on_disk(self.path.parent, name) for name in files_with(self.path))

    @cached_property
    def _survey(self) -> tuple[str, int]:
        """The stamp and the number of files, from a pass that keeps none of them in memory."""
        stamp, count = hashlib.sha256(), 0
        for entry, state in self._listing():
            count += 1
            if self._is_zip or self._is_tar or is_wanted(entry.name):
                stamp.update(ascii((entry.root.name, entry.name, state)).encode())
        return stamp.hexdigest(), count

    @property
    def stamp(self) -> str:
        return self._survey[0]

    def entries(self) -> Iterator[Entry]:
        """Every file but macOS's litter. Except in a tar, those of one folder come together."""
        if self._is_tar:
            yield from self._stream_tar()
            return
        listed, count = (entry for entry, _ in self._listing()), self._survey[1]
        if self._is_zip:
            open_zip.cache_clear()
            with reading(self.path, "a zip archive"):
                members = open_zip(self.path, os.getpid()).infolist()
            files = (member for member in members if not member.filename.endswith(("/", "\\")))
            inside = (Entry(self.path, _member_name(m.filename), m.file_size, m) for m in files)
            listed, count = (e for e in sorted(inside, key=lambda e: e.folder)), len(members)
        for done, entry in enumerate(listed):
            self.fraction = min(done / max(count, 1), 1)
            if not _is_litter(entry.name):
                yield entry

    def _stream_tar(self) -> Iterator[Entry]:
        """One pass in the archive's own order, as a compressed tar has no other."""
        total = self.path.stat().st_size
        with (
            reading(self.path, "a tar archive"),
            self.path.open("rb") as raw,
            tarfile.open(fileobj=raw) as archive,
        ):
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # It would keep them all.
                self.fraction = raw.tell() / total
                entry = Entry(self.path, _member_name(member.name), member.size, b"")
                if member.isdir():
                    continue
                if is_wanted(entry.name) and not _is_litter(entry.name):
                    if not member.isreg() or not (file := archive.extractfile(member)):
                        raise InputError(f"Its entry {entry.name} is a link. Unpack the archive.")
                    small = member.size <= SMALL_FILE
                    yield entry._replace(content=file.read() if small else self._copy(entry, file))
                    continue
                # Even skipping it means unpacking it.
                remedy = "Remove it from the archive."
                check_bytes(f"Its entry {entry.name}", member.size, _MOST_SKIPPED, remedy)
                if not _is_litter(entry.name):
                    yield entry
            # tarfile takes a cut or a bad header for the end, so look for the real end's zeros.
            tail = archive.fileobj.read(16 * MEGABYTE)
            if not tail or tail.strip(b"\0"):
                raise EOFError("it has no proper end")

    def on_disk(self, entry: Entry) -> Entry:
        """The entry as a file, which costs no memory and can be read in any order."""
        if entry.content is None or isinstance(entry.content, Path):
            return entry
        with reading(entry, "an archive's entry"), entry.open() as file:
            return entry._replace(content=self._copy(entry, file))

    def _copy(self, entry: Entry, file: IO[bytes]) -> Path:
        self._scratch = self._scratch or tempfile.TemporaryDirectory(
            prefix="ravenstream-", ignore_cleanup_errors=True
        )
        if entry.size > shutil.disk_usage(self._scratch.name).free:
            raise MachineLacks(
                f"{entry.name} has {entry.size // MEGABYTE:,} MB, for which there is no room in "
                f"{tempfile.gettempdir()}. Unpack the archive, or set TMPDIR."
            )
        with tempfile.NamedTemporaryFile(dir=self._scratch.name, delete=False) as copy:
            shutil.copyfileobj(file, copy, MEGABYTE)
        return Path(copy.name)

    def close(self) -> None:
        open_zip.cache_clear()
        if self._scratch:
            self._scratch.cleanup()
            self._scratch = None
