"""`.npz` files, read without unpickling and without trusting the sizes that they declare."""

import io
import math
import re
import zipfile
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ravenstream.data.panels import as_panels, as_target
from ravenstream.data.readers.sources import MEGABYTE, Entry
from ravenstream.data.splits import NO_SPLIT, SPELLINGS
from ravenstream.data.store import Record
from ravenstream.errors import InputError
from ravenstream.raven.annotation import rules_from_meta_matrix
from ravenstream.raven.candidates import STYLES
from ravenstream.raven.symbols import Grey

KIND = "a NumPy .npz file"
_BEFORE_HEADER = 12  # Magic, version and length, in which any byte may look like a newline.
_RAVEN_NAME = re.compile(r"RAVEN_\d+_(?:train|val|test)")
_PGM_NAME = re.compile(r"PGM_(.+)_(?:train|val|test)_\d+", re.IGNORECASE)


@lru_cache(maxsize=32)
def _header(start: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """Shape, Fortran order and type. A data set has only a few headers, and parsing is slow."""
    stream, npy = io.BytesIO(start), np.lib.format
    if npy.read_magic(stream) == (1, 0):
        return npy.read_array_header_1_0(stream)
    return npy.read_array_header_2_0(stream)


class Arrays:
    """The arrays of one file, each unpacked when it is asked for."""

    def __init__(self, entry: Entry) -> None:
        self._limit = entry.limit
        self._archive = zipfile.ZipFile(io.BytesIO(entry.read()))
        self.keys = [name.removesuffix(".npy") for name in self._archive.namelist()]

    def __getitem__(self, key: str) -> NDArray[Any]:
        if key not in self.keys:
            hint = " A file of symbols must be named after its task." * ("entities" in self.keys)
            raise InputError(
                f"The file has no array {key!r}, only {self.keys[:10]}. Add it, or remove the "
                f"file.{hint}"
            )
        member = self._archive.getinfo(f"{key}.npy")
        if member.file_size > self._limit:
            raise InputError(
                f"Its array {key!r} has {member.file_size // MEGABYTE:,} MB, and the limit is "
                f"{self._limit // MEGABYTE:,} MB. Save one puzzle a file."
            )
        with self._archive.open(member) as file:
            content = file.read(member.file_size)
        start = content.index(b"\n", _BEFORE_HEADER) + 1
        shape, fortran, dtype = _header(content[:start])
        if dtype.hasobject:
            raise InputError(
                f"Its array {key!r} is an object array, which would have to be unpickled. "
                "Save it as an array of numbers."
            )
        values = np.frombuffer(content, dtype, math.prod(shape), start)
        return values.reshape(shape, order="F" if fortran else "C")

    @property
    def answers(self) -> str | None:
        """The style of the candidates, which our own exports record."""
        style = str(self["answers"]) if "answers" in self.keys else None
        return style if style in STYLES else None


def split_in_name(stem: str) -> int:
    words = re.findall(r"[a-z]+", stem.lower())
    return next((SPELLINGS[word] for word in reversed(words) if word in SPELLINGS), NO_SPLIT)


def _number_in_name(stem: str) -> int:
    numbers = re.findall(r"RAVEN_([0-9]{1,18})", stem) or re.findall(r"[0-9]{1,18}", stem)
    return int(numbers[-1]) if numbers else 0


def is_pgm(entry: Entry, arrays: Arrays) -> bool:
    return bool(_PGM_NAME.match(entry.stem)) or "relation_structure" in arrays.keys


def is_raven(entry: Entry, arrays: Arrays) -> bool:
    """Whether it is of RAVEN's family, whose rules run only along rows."""
    marked = "meta_structure" in arrays.keys or bool(_RAVEN_NAME.fullmatch(entry.stem))
    return marked and not is_pgm(entry, arrays)


def read_panels(entry: Entry, arrays: Arrays) -> Grey:
    image = arrays["image"]
    if image.shape == (160, 160, 16) and is_pgm(entry, arrays):
        image = image.reshape(16, 160, 160)  # PGM declares this shape, but stores panel by panel.
    if image.ndim > 3:
        raise InputError(f"The panels have shape {image.shape}. Save one puzzle a file.")
    return as_panels(image)


def read_record(entry: Entry, arrays: Arrays) -> Record:
    regime = _PGM_NAME.match(entry.stem)
    has_rules = "meta_matrix" in arrays.keys
    return Record.of(
        read_panels(entry, arrays),
        f"pgm-{regime[1]}" if regime else entry.task,
        split_in_name(entry.stem),
        as_target(arrays["target"]),
        _number_in_name(entry.stem),
        entry.name,
        rules=rules_from_meta_matrix(arrays["meta_matrix"]) if has_rules else None,
    )
