"""`load`: from any supported path to `Puzzles`, importing once."""

import hashlib
import json
import logging
import os
from functools import cache
from pathlib import Path

import cv2

from ravenstream.data.folders import is_unfinished, short_hash, write_folder
from ravenstream.data.importing import Importer
from ravenstream.data.panels import as_target
from ravenstream.data.puzzles import Puzzles
from ravenstream.data.readers import npz
from ravenstream.data.readers.sources import Source, on_disk, reading
from ravenstream.data.store import DATA, MANIFEST, is_store, open_store, write_store
from ravenstream.errors import InputError
from ravenstream.files import cache_folder, write_whole
from ravenstream.progress import Progress, silent
from ravenstream.raven.symbols import Grey

_DAMAGED = "damaged.json"


def load(path: str | os.PathLike[str], *, progress: Progress = silent) -> Puzzles:
    """Open a store, or a folder, file or archive of puzzles in any form that docs/data.md lists.

    All but a store is imported into the cache on first use, and again when it has changed.
    """
    puzzles, _ = load_what_is_whole(path, progress=progress, tolerant=False)
    for note in puzzles.notes:
        logging.getLogger("ravenstream").warning("%s: %s", path, note)
    return puzzles


def load_what_is_whole(
    path: str | os.PathLike[str], *, progress: Progress = silent, tolerant: bool = True
) -> tuple[Puzzles, list[str]]:
    """The puzzles that can be read, and a message for each file that cannot."""
    folder = path = _existing(path)
    if is_unfinished(path) or ((path / DATA).exists() and not is_store(path)):
        raise InputError(f"{path} is unfinished or lacks {MANIFEST}. Copy or generate it again.")
    if not is_store(path):
        source = Source(path)
        importer = Importer(source, progress, tolerant=tolerant)

        def fill(into: Path) -> None:
            write_store(into, importer.fill, sort=True)
            if importer.damaged:
                write_whole(into / _DAMAGED, json.dumps(importer.damaged))

        folder = cache_folder("data") / _cache_name(source)
        write_folder(folder, fill, is_done=is_store)
    damaged = json.loads((folder / _DAMAGED).read_bytes()) if (folder / _DAMAGED).exists() else []
    if damaged and not tolerant:
        raise InputError(damaged[0])
    return Puzzles(open_store(folder)), damaged


def read_puzzle(path: str | os.PathLike[str]) -> tuple[Grey, int | None]:
    """One `.npz` file's grey (16,80,80) panels, and its target if it has one."""
    path = _existing(path)
    entry = on_disk(path.parent, path.name)
    with reading(path, npz.KIND):
        arrays = npz.Arrays(entry)
        target = as_target(arrays["target"]) if "target" in arrays.keys else None
        return npz.read_panels(entry, arrays), target


def _existing(path: str | os.PathLike[str]) -> Path:
    # Links are not followed, as the name that the user sees may be the name of a task.
    given = Path(path).expanduser()
    if not os.fspath(path) or not given.exists():
        raise InputError(f"{os.fspath(path) or repr('')} does not exist. Check the path.")
    return given.resolve() if ".." in given.parts else given.absolute()


def _cache_name(source: Source) -> str:
    """Symbols are small enough to be known by their content, wherever they are moved."""
    wanted = [entry for entry in source.listed or () if entry.is_wanted]
    if wanted and all(e.is_table and e.suffix == ".npz" and 0 < e.size < e.limit for e in wanted):
        contents = []
        for entry in wanted:
            with reading(entry, npz.KIND):
                contents.append((entry.name, hashlib.sha256(entry.read()).hexdigest()))
        return short_hash(_reading_code(), contents)
    return short_hash(_reading_code(), source.stamp)


@cache
def _reading_code() -> str:
    """Changes with the code that reads and draws puzzles, and with the library that resizes."""
    package = Path(__file__).parents[1]
    files = sorted(file for part in ("data", "raven") for file in (package / part).rglob("*.py"))
    return short_hash(cv2.__version__, [file.read_bytes() for file in files])
