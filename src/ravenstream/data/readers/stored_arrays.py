"""Arrays in files, read without unpickling and without trusting the sizes that they declare."""

import io
import math
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import IO, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ravenstream.data.readers.entries import MEGABYTE, check_bytes
from ravenstream.errors import InputError

MOST_AT_ONCE = 256 * MEGABYTE
_BEFORE_HEADER = 12  # Magic, version and length, in which any byte may look like a newline.
_MOST_HEADER = 10_000

_Header = tuple[tuple[int, ...], bool, np.dtype[Any]]


class StoredArray(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...

    def whole(self) -> NDArray[Any]: ...

    def rows(self) -> Iterator[NDArray[Any]]:
        """Its parts along the first axis, few of which are in memory at a time."""


def checked_bytes(
    name: str, shape: tuple[int, ...], dtype: np.dtype[Any], limit: int = MOST_AT_ONCE
) -> int:
    """The size of what is about to be read in one piece."""
    size = abs(math.prod(shape)) * dtype.itemsize
    remedy = "Make it smaller; save many puzzles in C order, which is read row by row."
    check_bytes(f"One piece of its array {name!r}", size, limit, remedy)
    return size


@lru_cache(maxsize=32)
def _header(start: bytes) -> _Header:
    """Shape, Fortran order and type. A data set has only a few headers, and parsing is slow."""
    stream, npy = io.BytesIO(start), np.lib.format
    if npy.read_magic(stream) == (1, 0):
        return npy.read_array_header_1_0(stream)
    return npy.read_array_header_2_0(stream)


def _read_header(file: IO[bytes]) -> _Header:
    return _header(file.read(_BEFORE_HEADER) + file.readline(_MOST_HEADER))


class NpyArray:
    """An array in NumPy's own format, as a file or inside an `.npz`."""

    def __init__(self, name: str, opener: Callable[[], IO[bytes]], limit: int = MOST_AT_ONCE):
        self._name, self._open, self._limit = name, opener, limit

    @cached_property
    def _known(self) -> _Header:
        with self._open() as file:
            return _read_header(file)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._known[0]

    def _parts(self, *, by_row: bool) -> Iterator[NDArray[Any]]:
        with self._open() as file:
            shape, fortran, dtype = _read_header(file)
            count, shape = (shape[0], shape[1:]) if by_row else (1, shape)
            if dtype.hasobject:
                raise InputError(
                    f"Its array {self._name!r} is an object array, which would have to be "
                    "unpickled. Save it as an array of numbers or of strings."
                )
            size = checked_bytes(self._name, shape, dtype, self._limit)
            for _ in range(count):
                if len(content := file.read(size)) < size:
                    raise InputError(f"The array {self._name!r} is cut short. Copy it again.")
                values = np.frombuffer(content, dtype, math.prod(shape))
                yield values.reshape(shape, order="F" if fortran else "C")
            file.read(1)  # A zip member's checksum is tested at its end.

    def whole(self) -> NDArray[Any]:
        (values,) = self._parts(by_row=False)
        return values

    def rows(self) -> Iterator[NDArray[Any]]:
        # In Fortran order a row is scattered over the whole file.
        return iter(self.whole()) if self._known[1] else self._parts(by_row=True)
