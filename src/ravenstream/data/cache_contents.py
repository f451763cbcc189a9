"""What the cache holds, and which of it could be made again."""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from ravenstream.data.cached import is_held, is_in_use, origin_of, remove_store
from ravenstream.data.folders import is_cached, is_unfinished
from ravenstream.data.readers.sources import Source
from ravenstream.errors import InputError
from ravenstream.files import cache_root

_KINDS = ("base", "code", "copies", "data", "encoded", "locks", "sweep")
_HASHED = re.compile(r"\.?[0-9a-f]{24,32}\b.*")


class Item(NamedTuple):
    path: Path
    what: str
    only_copy: bool = False
    """Whether it is not known how to make it again."""
    foreign: bool = False
    """Whether something other than ravenstream may have put it there."""

    @property
    def name(self) -> str:
        return self.path.relative_to(cache_root()).as_posix()

    def size(self) -> int:
        total = 0
        for file in self.path.rglob("*") if _is_folder(self.path) else [self.path]:
            with suppress(OSError):  # A running process may rename it meanwhile.
                total += 0 if _is_folder(file) else file.lstat().st_size
        return total

    def in_use(self) -> bool:
        if self._is_store:
            return is_in_use(self.path)
        lock = self.path.with_suffix(".lock")
        return lock.exists() and is_held(lock)

    def remove(self) -> bool:
        """Remove it unless it is in use, and say whether it is gone."""
        if self._is_store:
            return remove_store(self.path)
        if self.in_use():
            return False
        if _is_folder(self.path):
            shutil.rmtree(self.path)
        else:
            self.path.unlink(missing_ok=True)
        return True

    @property
    def _is_store(self) -> bool:
        return _is_folder(self.path) and is_cached(self.path)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _store(folder: Path) -> Item:
    if is_unfinished(folder):
        return Item(folder, "unfinished puzzles")
    if re.match("[0-9a-f]{32}", folder.name):
        return Item(folder, "puzzles given from Python", only_copy=True)
    if (origin := origin_of(folder)) is None:
        return Item(folder, "puzzles of unknown origin", only_copy=True)
    if origin.source is None:
        return Item(folder, "generated puzzles")
    what, source = f"import of {origin.source}", Path(origin.source)
    with suppress(InputError, OSError):
        if Source(source).stamp == origin.stamp:
            return Item(folder, what)
    return Item(folder, f"{what}, which {'has changed' if source.exists() else 'is gone'}", True)


def _item(path: Path) -> Item:
    kind = path.parent.name if path.parent != cache_root() else None
    if kind == "sweep":
        return Item(path, "a Ray worker's puzzles or checkpoint", only_copy=True)
    if kind == "code":
        return Item(path, "copy of a plug-in that you have run", only_copy=True)
    if kind is None or not _HASHED.fullmatch(path.name):
        return Item(path, "other", only_copy=True, foreign=True)
    if kind == "data":
        return _store(path)
    names = {"base": "base initialisation", "encoded": "output of a network's front end"}
    return Item(path, names.get(kind, "list of near copies"))


def _is_lock(path: Path) -> bool:
    is_ours = _HASHED.fullmatch(path.name) and path.parent != cache_root()
    return bool(is_ours) and (path.parent.name == "locks" or path.suffix == ".lock")


def _paths() -> Iterator[Path]:
    for path in sorted(cache_root().glob("*")):
        yield from sorted(path.iterdir()) if path.name in _KINDS and path.is_dir() else [path]


def items() -> list[Item]:
    """Everything in the cache but its locks, which are empty files."""
    return [_item(path) for path in _paths() if not _is_lock(path)]


def locks() -> list[Path]:
    return list(filter(_is_lock, _paths()))


def remove_idle_locks() -> None:
    for file in locks():
        # Unix unlinks it while we hold it, so nobody takes it in between. Windows' release does.
        with suppress(OSError), FileLock(file, blocking=False):
            file.unlink()
