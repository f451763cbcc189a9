"""The arrays of an `.npz` file."""

import io
import zipfile
from functools import partial
from typing import Any

from numpy.typing import NDArray

from ravenstream.data.readers import named_arrays
from ravenstream.data.readers.entries import MEGABYTE, SMALL_FILE, Entry
from ravenstream.data.readers.stored_arrays import MOST_AT_ONCE, NpyArray
from ravenstream.raven.candidates import STYLES

_MOST_SYMBOLS = 1024 * MEGABYTE


class Arrays:
    """The arrays of one file, each unpacked when it is asked for."""

    def __init__(self, entry: Entry) -> None:
        small = entry.size <= SMALL_FILE
        self._archive = zipfile.ZipFile(io.BytesIO(entry.read()) if small else entry.path)
        files = [name for name in self._archive.namelist() if name.endswith(".npy")]
        self.keys = [name.removesuffix(".npy") for name in files]
        self.are_symbols = "entities" in self.keys and "image" not in self.keys
        limit = _MOST_SYMBOLS if self.are_symbols else MOST_AT_ONCE
        self.stored = {
            key: NpyArray(key, partial(self._archive.open, file), limit)
            for key, file in zip(self.keys, files, strict=True)
        }

    def __getitem__(self, key: str) -> NDArray[Any]:
        if key not in self.keys:
            raise named_arrays.no_array(key, self.keys)
        return self.stored[key].whole()

    @property
    def answers(self) -> str | None:
        """The style of the candidates, which our own exports record."""
        named = "answers" in self.keys and not self.stored["answers"].shape
        return style if named and (style := str(self["answers"])) in STYLES else None

    def close(self) -> None:
        self._archive.close()
