"""Which puzzles are exact or near copies of one another."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

import numpy as np

from ravenstream.data import likeness
from ravenstream.data.folders import data_code, short_hash
from ravenstream.data.store import Rows, Store
from ravenstream.files import cache_folder, write_whole
from ravenstream.progress import Progress, silent
from ravenstream.raven.rules import NO_RULE
from ravenstream.raven.symbols import Grey

_BLOCK = 64
_WORTH_CACHING = 1000


class View(Protocol):
    """Some rows of a store, as `Puzzles` is."""

    store: Store
    rows: Rows


def copy_groups(views: Sequence[View], progress: Progress = silent) -> list[Rows]:
    """For each view, a label for each puzzle, which it shares with its copies and no others.

    The views' whole stores are searched, so one search in the cache serves every selection.
    """
    stores = list(dict.fromkeys(view.store for view in views))
    starts = np.cumsum([0, *(len(store.index) for store in stores)])
    digests = np.concatenate([store.index["digest"] for store in stores])
    _, firsts, labels = np.unique(digests, return_index=True, return_inverse=True)
    if not all(map(_is_drawn, stores)):
        key = hashlib.sha256(digests[firsts].tobytes()).hexdigest()
        file = cache_folder("copies") / f"{short_hash(data_code(), key)}.json"
        try:
            links = json.loads(file.read_bytes())
        except (OSError, ValueError):
            links = _Search(stores, starts, firsts).links(progress)
            if len(firsts) >= _WORTH_CACHING:
                with suppress(OSError):  # The cache may be read-only.
                    write_whole(file, json.dumps(links))
        merged = np.arange(len(firsts))
        for copy, original in links:
            merged[copy] = original
        labels = merged[labels]
    return [labels[starts[stores.index(view.store)] + view.rows] for view in views]


def _is_drawn(store: Store) -> bool:
    """Puzzles that we drew from symbols met no other resizing, so their copies are exact."""
    has_rules = (store.index["rules"] != NO_RULE).any(axis=(1, 2, 3))
    return bool(has_rules.all()) and not any(store.file_names())


class _Search:
    """A search among distinct puzzles, which lie at `places` of the stores laid end to end."""

    def __init__(self, stores: list[Store], starts: Rows, places: Rows) -> None:
        self._stores = stores
        self._homes = np.searchsorted(starts, places, side="right") - 1
        self._rows = places - starts[self._homes]
        self._originals: dict[int, int] = {}

    def _sketches(self, progress: Progress) -> likeness.Floats:
        sketches = np.empty((len(self._rows), likeness.SKETCH_SIZE), np.float32)
        done = 0
        for home, store in enumerate(self._stores):
            own = np.flatnonzero(self._homes == home)
            own = own[np.argsort(self._rows[own])]  # In the order in which they lie on disk.
            for start in range(0, len(own), _BLOCK):
                block = own[start : start + _BLOCK]
                sketches[block] = likeness.sketches(store.panels(self._rows[block]))
                progress("Looking for copies", done := done + len(block), len(sketches))
        return sketches

    def _panels(self, puzzle: int) -> Grey:
        return self._stores[self._homes[puzzle]].panels(self._rows[[puzzle]])[0]

    def _original(self, puzzle: int) -> int:
        while puzzle in self._originals:
            puzzle = self._originals[puzzle]
        return puzzle

    def links(self, progress: Progress) -> list[tuple[int, int]]:
        """Each near copy, with the puzzle that stands for its group."""
        pairs = likeness.likely_pairs(self._sketches(progress))
        for done, pair in enumerate(pairs, 1):
            progress("Comparing likely copies", done, len(pairs))
            low, high = sorted(map(self._original, pair))
            if low != high and likeness.is_near_copy(*map(self._panels, pair)):
                self._originals[high] = low
        return [(copy, self._original(copy)) for copy in self._originals]
