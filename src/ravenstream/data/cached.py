"""Stores in the cache: where each came from, and whether a process is still reading it."""

import json
import os
import shutil
import uuid
import weakref
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from ravenstream.data.folders import is_cached, lock_file, locked, unfinished_name, write_folder
from ravenstream.data.puzzles import Puzzles
from ravenstream.data.store import Store, is_store, open_store
from ravenstream.files import cache_folder, write_whole

_ORIGIN = "origin.json"


class Origin(NamedTuple):
    """What a store can be made again from: a seed, unless it names a source."""

    source: str | None = None
    stamp: str | None = None
    """Of the source's files when they were imported."""


GENERATED = Origin()


def origin_of(folder: Path) -> Origin | None:
    try:
        return Origin(**json.loads((folder / _ORIGIN).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def cached_store(name: str, fill: Callable[[Path], None], origin: Origin = GENERATED) -> Store:
    """The cache's store of this name, which `fill` writes if it is not there."""
    folder = cache_folder("data") / name
    with ExitStack() as lease:
        lease.callback(_lease(folder))
        write_folder(folder, fill, is_done=is_store)
        if origin_of(folder) != origin:  # It is new, or its source has moved.
            with suppress(OSError):
                write_whole(folder / _ORIGIN, json.dumps(origin._asdict()))
        return open_for_reading(folder)


def open_for_reading(folder: Path) -> Store:
    """Open a store. One in the cache is not removed for as long as the result lives."""
    store = open_store(folder)
    if is_cached(folder):
        weakref.finalize(store, _lease(folder))
    return store


def saved_copy(puzzles: Puzzles) -> Path:
    """Save puzzles from Python in the cache, so that a run's configuration can name them."""
    folder = cache_folder("data") / puzzles.fingerprint
    if is_store(folder) and open_store(folder).facts.column_rules != puzzles.column_rules:
        folder = folder.with_name(f"{folder.name}-{'columns' if puzzles.column_rules else 'rows'}")
    puzzles.save(folder)
    return folder


def _lease(folder: Path) -> Callable[[], None]:
    """Hold a lock of this reader's own, until the process ends or the result is called."""
    file = lock_file(folder).with_suffix(f".{uuid.uuid4().hex}")
    lock, process = FileLock(file, thread_local=False), os.getpid()
    with locked(folder), suppress(OSError):
        lock.acquire()

    def release() -> None:
        if os.getpid() == process:  # A forked child shares the lock, and must leave it alone.
            with suppress(OSError):
                lock.release()
                file.unlink()

    return release


def is_held(file: Path) -> bool:
    try:
        with FileLock(file, blocking=False):
            return False
    except TimeoutError:
        return True
    except OSError:  # A read-only cache, from which nothing can be removed anyway.
        return False


def _is_read(folder: Path) -> bool:
    file = lock_file(folder)
    return any(map(is_held, file.parent.glob(f"{file.name}.*")))


def is_in_use(folder: Path) -> bool:
    """Whether a process is writing or reading a store."""
    return (lock_file(folder).exists() and is_held(lock_file(folder))) or _is_read(folder)


def remove_store(folder: Path) -> bool:
    """Remove a store from the cache unless it is in use, and say whether it is gone."""
    try:
        with FileLock(lock_file(folder), blocking=False):
            if _is_read(folder):
                return False
            # Renamed first, so that a removal cut short leaves nothing that looks like a store.
            if is_store(folder) and not unfinished_name(folder).exists():
                folder = folder.rename(unfinished_name(folder))
            shutil.rmtree(folder)
    except TimeoutError:
        return False
    return True


def imports_of(source: str) -> list[Path]:
    folders = cache_folder("data").glob("[!.]*")
    return [folder for folder in folders if (origin_of(folder) or GENERATED).source == source]
