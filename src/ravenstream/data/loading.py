"""`load`: from any supported path to `Puzzles`, importing once."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ravenstream.data.cached import Origin, cached_store, imports_of, open_for_reading, remove_store
from ravenstream.data.findings import Findings
from ravenstream.data.folders import data_code, is_unfinished, short_hash
from ravenstream.data.import_notes import Notes
from ravenstream.data.importing import import_into
from ravenstream.data.packing import unpack
from ravenstream.data.panels import warn_once
from ravenstream.data.puzzles import Puzzles
from ravenstream.data.readers.reader import NO_TARGET, LeftOut, Puzzle
from ravenstream.data.readers.sources import Source
from ravenstream.data.store import DATA, MANIFEST, is_store
from ravenstream.errors import InputError
from ravenstream.files import cache_folder, write_whole
from ravenstream.progress import Progress, silent
from ravenstream.raven.symbols import Grey
from ravenstream.text import printable

_DAMAGED = "damaged.json"


def load(path: str | os.PathLike[str], *, progress: Progress = silent) -> Puzzles:
    """Open a store, or a folder, file or archive of puzzles in any form that docs/data.md lists.

    All but a store is imported into the cache on first use, and again when it has changed.
    """
    puzzles, _ = load_what_is_whole(path, progress=progress, tolerant=False)
    for note in puzzles.notes:
        logging.getLogger("ravenstream").warning("%s", printable(f"{path}: {note}"))
    return puzzles


def load_what_is_whole(
    path: str | os.PathLike[str], *, progress: Progress = silent, tolerant: bool = True
) -> tuple[Puzzles, list[str]]:
    """The puzzles that can be read, and a message for each file that cannot."""
    path = _existing(path)
    if is_unfinished(path) or ((path / DATA).exists() and not is_store(path)):
        raise InputError(f"{path} is unfinished or lacks {MANIFEST}. Copy or generate it again.")
    if is_store(path):
        folder, store = path, open_for_reading(path)
    else:
        source = Source(path)

        def fill(into: Path) -> None:
            if damaged := import_into(into, source, progress, tolerant=tolerant):
                write_whole(into / _DAMAGED, json.dumps(damaged))

        folder = cache_folder("data") / short_hash(data_code(), source.stamp)
        store = cached_store(folder.name, fill, Origin(str(path), source.stamp))
        _remove_earlier_imports(path, folder)
    damaged = json.loads((folder / _DAMAGED).read_bytes()) if _is_damaged(folder) else []
    if damaged and not tolerant:
        raise InputError(damaged[0])
    return Puzzles(store), damaged


def _is_damaged(folder: Path) -> bool:
    return (folder / _DAMAGED).exists()


def _remove_earlier_imports(source: Path, latest: Path) -> None:
    """A whole import outlives a damaged one, as it may be the only copy of what was lost."""
    for folder in imports_of(str(source)):
        if folder != latest and (_is_damaged(folder) or not _is_damaged(latest)):
            with suppress(OSError):  # The cache may be read-only.
                remove_store(folder)


def read_puzzle(path: str | os.PathLike[str]) -> tuple[Grey, int | None]:
    """The grey (16,80,80) panels of one puzzle in any form, and its target if it has one."""
    path = _existing(path)
    if is_store(path):
        puzzles = load(path)
        _refuse_many(path, len(puzzles))
        return puzzles.panels([0])[0], int(puzzles.targets[0])
    source = Source(path)
    found = list(islice(_puzzles_in(source), 2))
    _refuse_many(path, len(found))
    warn_once(set(found[0].changes))
    record = found[0].record
    return unpack(record.frame), None if record.target == NO_TARGET else record.target


def _puzzles_in(source: Source) -> Iterator[Puzzle]:
    notes, is_empty = Notes(), True
    for finding in Findings(source, silent, needs_targets=False):
        if isinstance(finding, InputError):
            raise finding
        if isinstance(finding, LeftOut):
            notes.leave_out(finding)
        elif isinstance(finding, Puzzle):
            is_empty = False
            yield finding
    if is_empty:
        raise notes.nothing_found(source.path)


def _refuse_many(path: Path, count: int) -> None:
    if count != 1:
        raise InputError(
            f"{path} holds a data set, not one puzzle. Give one puzzle's file or folder, or test "
            "on them all with `ravenstream evaluate`."
        )


def _existing(path: str | os.PathLike[str]) -> Path:
    # Links are not followed, as the name that the user sees may be the name of a task.
    given = Path(path).expanduser()
    if not os.fspath(path) or not given.exists():
        raise InputError(f"{os.fspath(path) or repr('')} does not exist. Check the path.")
    return given.resolve() if ".." in given.parts else given.absolute()
