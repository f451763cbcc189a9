"""How a folder is written so that it is whole or absent, even with several writers."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import cv2
from filelock import FileLock

from ravenstream.data.store import is_store
from ravenstream.errors import InputError
from ravenstream.files import cache_folder

_PARTIAL = ".partial"


def short_hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@cache
def data_code() -> str:
    """Changes with the code that reads and draws puzzles, and with the library that resizes."""
    package = Path(__file__).parents[1]
    files = sorted(file for part in ("data", "raven") for file in (package / part).rglob("*.py"))
    return short_hash(cv2.__version__, [file.read_bytes() for file in files])


def is_unfinished(folder: Path) -> bool:
    return folder.name.startswith(".") and folder.name.endswith(_PARTIAL)


def unfinished_name(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}{_PARTIAL}")


def is_cached(folder: Path) -> bool:
    return folder.resolve().parent == cache_folder("data").resolve()


def lock_file(folder: Path) -> Path:
    """What the writer of a folder holds. An unfinished folder has that of the one it becomes."""
    if is_unfinished(folder):
        folder = folder.with_name(folder.name[1:].removesuffix(_PARTIAL))
    return cache_folder("locks") / short_hash(str(folder.resolve()))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for other writers of a folder. A read-only cache has no locks to take."""
    with ExitStack() as held:
        with suppress(OSError):
            held.enter_context(FileLock(lock_file(folder)))
        yield


def write_folder(
    folder: Path, fill: Callable[[Path], None], *, is_done: Callable[[Path], bool] | None = None
) -> None:
    """Have `fill` write into a hidden folder, which becomes `folder` once it is complete.

    A folder that holds anything is accepted if `is_done`, else refused. Only the remains of a
    store in the cache are replaced.
    """
    folder = folder.expanduser().resolve()
    with locked(folder):
        if is_done and is_cached(folder) and not is_store(folder):
            shutil.rmtree(folder, ignore_errors=True)
        existed = folder.exists()
        # An empty folder may be a mount point or someone's working directory, so it has to stay.
        partial = folder / _PARTIAL if existed else unfinished_name(folder)
        if existed and (not folder.is_dir() or set(folder.iterdir()) - {partial}):
            if is_done and is_done(folder):
                return
            raise InputError(f"{folder} exists and is not an empty folder. Choose a new name.")
        shutil.rmtree(partial, ignore_errors=True)
        try:
            partial.mkdir(parents=True)
            fill(partial)
            if existed:
                for name in sorted(os.listdir(partial)):  # noqa: PTH208
                    (partial / name).rename(folder / name)
            else:
                partial.rename(folder)
        except OSError as error:
            error.filename = error.filename or str(folder)
            raise
        finally:
            shutil.rmtree(partial, ignore_errors=True)
