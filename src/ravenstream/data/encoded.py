"""Puzzles as a network's fixed front end describes them: made once, in parallel, and cached."""

import hashlib
import pickle
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from filelock import FileLock
from numpy.typing import ArrayLike, NDArray

from ravenstream.data.folders import short_hash
from ravenstream.data.packing import unpack
from ravenstream.data.puzzles import Puzzles
from ravenstream.data.store import Rows, Store
from ravenstream.data.workers import batched, in_order
from ravenstream.files import cache_folder, replacing
from ravenstream.plugins.built_in import built_in_digest
from ravenstream.plugins.by_value import pickled
from ravenstream.plugins.code import live_digest
from ravenstream.plugins.live_digest import LiveDigest
from ravenstream.progress import Progress
from ravenstream.raven.symbols import Grey

FrontEnd = Callable[[Grey], NDArray[Any]]
"""From one puzzle's (16, 80, 80) grey levels to an array (16, ...) with a row for each panel."""

_OUTPUTS, _DONE = "outputs.npy", "done.npy"
_JOB = 100
_JOBS_BETWEEN_SAVES = 50


class EncodedPuzzles(Puzzles):
    """Its `panels` are the front end's output."""

    def __init__(self, puzzles: Puzzles, outputs: NDArray[Any]) -> None:
        vars(self).update(vars(puzzles))
        self._outputs = outputs

    def panels(self, indices: ArrayLike | slice) -> NDArray[Any]:
        return np.asarray(self._outputs[self.rows[indices]])  # type: ignore[index]


def _encode(packed_front_end: bytes, frames: list[bytes]) -> NDArray[Any]:
    front_end = pickle.loads(packed_front_end)
    return np.stack([front_end(unpack(frame)) for frame in frames])


def _missing(folder: Path, count: int, rows: Rows) -> tuple[NDArray[np.bool_], Rows]:
    is_begun = (folder / _DONE).exists() and (folder / _OUTPUTS).exists()
    done = np.load(folder / _DONE) if is_begun else np.zeros(count, bool)
    return done, rows[~done[rows]]


def _fill(
    folder: Path, front_end: FrontEnd, store: Store, rows: Rows, progress: Progress, workers: int
) -> None:
    """A row is marked as done only once it is on disk, so a killed process leaves no gap."""
    done, missing = _missing(folder, len(store.index), rows)
    if not done.any():
        sample = front_end(store.panels(rows[:1])[0])
        folder.mkdir(parents=True, exist_ok=True)
        np.lib.format.open_memmap(folder / _OUTPUTS, "w+", sample.dtype, (len(done), *sample.shape))
    outputs = np.load(folder / _OUTPUTS, mmap_mode="r+")
    work = partial(_encode, pickled(front_end, LiveDigest([front_end]).modules))
    jobs = in_order(
        work, batched(store.frames(missing), _JOB), workers if len(missing) > 1000 else 1
    )
    for job, found in enumerate(jobs):
        own, end = missing[job * _JOB :][:_JOB], job * _JOB + len(found)
        outputs[own], done[own] = found, True
        if end == len(missing) or not job % _JOBS_BETWEEN_SAVES:
            outputs.flush()
            with replacing(folder / _DONE) as file:
                np.save(file, done)
        progress("Running the front end", end, len(missing))


def _outputs(
    front_end: FrontEnd, store: Store, rows: Rows, progress: Progress, workers: int
) -> NDArray[Any]:
    """A row for each of the store's puzzles, of which at least `rows` are filled."""
    code = live_digest(front_end), built_in_digest(), cv2.__version__
    pixels = hashlib.sha256(store.index["digest"].tobytes()).hexdigest()
    folder = cache_folder("encoded") / short_hash(code, pixels)
    if len(_missing(folder, len(store.index), rows)[1]):
        with FileLock(folder.with_suffix(".lock")):
            _fill(folder, front_end, store, rows, progress, workers)
    return np.load(folder / _OUTPUTS, mmap_mode="r")


def encoded(
    front_end: FrontEnd, views: Sequence[Puzzles], progress: Progress, workers: int
) -> list[Puzzles]:
    outputs = {}
    for store in dict.fromkeys(view.store for view in views):
        rows = np.unique(np.concatenate([view.rows for view in views if view.store is store]))
        outputs[store] = _outputs(front_end, store, rows, progress, workers)
    return [EncodedPuzzles(view, outputs[view.store]) for view in views]
