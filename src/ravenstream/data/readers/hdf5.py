"""HDF5 files. Their data sets are named as the arrays of an `.npz`, and groups act as folders."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ravenstream.data.readers import named_arrays
from ravenstream.data.readers.array_names import grouped
from ravenstream.data.readers.entries import MEGABYTE, Entry, MachineLacks, reading
from ravenstream.data.readers.naming import reading_order
from ravenstream.data.readers.reader import LeftOut, Reader, Work
from ravenstream.data.readers.stored_arrays import MOST_AT_ONCE, checked_bytes
from ravenstream.errors import InputError
from ravenstream.text import printable

KIND = "an HDF5 file"
_BLOCK = 8 * MEGABYTE


class _Dataset:
    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset
        self.shape: tuple[int, ...] = dataset.shape or ()

    def _bytes(self, shape: tuple[int, ...]) -> int:
        return checked_bytes(self._dataset.name, shape, self._dataset.dtype)

    def whole(self) -> NDArray[Any]:
        self._bytes(self.shape)
        return np.asarray(self._dataset[()])

    def rows(self) -> Iterator[NDArray[Any]]:
        # A chunk is unpacked whole each time that it is touched, so read as many rows as it spans.
        each, spanned = self._bytes(self.shape[1:]), (self._dataset.chunks or (1,))[0]
        step = min(spanned * max(1, _BLOCK // (spanned * each)), MOST_AT_ONCE // each)
        for start in range(0, self.shape[0], step):
            # Copies, as a view that waits for a worker would keep its whole block alive.
            yield from map(np.copy, self._dataset[start : start + step])


class Hdf5Reader(Reader):
    def read(self, entry: Entry) -> Work:
        with reading(entry, KIND):
            try:
                import h5py
            except ImportError as error:
                raise MachineLacks("HDF5 needs h5py: pip install 'ravenstream[hdf5]'.") from error
            with h5py.File(entry.path, "r", locking=False) as file:
                folders: defaultdict[str, list[str]] = defaultdict(list)

                def note(path: str, item: Any) -> None:
                    if isinstance(item, h5py.Dataset):
                        folder, _, name = path.rpartition("/")
                        folders[folder].append(name)

                file.visititems(note)
                for folder in sorted(folders, key=reading_order):
                    arrays = {name: _Dataset(file[f"{folder}/{name}"]) for name in folders[folder]}
                    yield from self._read_group(entry, folder, arrays)

    def _read_group(self, entry: Entry, folder: str, arrays: dict[str, _Dataset]) -> Work:
        inside, groups = f"/{folder}" * bool(folder), grouped(arrays)
        for group in groups:
            place = entry.place._replace(folder=f"{entry.folder}{inside}".lstrip("/"))
            if folder and not named_arrays.holds_many(arrays[group.names["image"]]):
                above, _, own = place.folder.rpartition("/")
                place = place._replace(folder=above, stem=f"{entry.stem} {own}")
            place, mark = named_arrays.place_of(group, place)
            names = f"{entry.name}{inside}{mark}", f"{entry}{inside}{mark}"
            yield from named_arrays.steps(arrays, group, place, *names, self.context)
        names_left = [f"{entry.name}{inside} {key}" for key in named_arrays.unused(arrays, groups)]
        why = InputError(printable(f"{entry}: {named_arrays.no_array('image', list(arrays))}"))
        yield LeftOut(names_left, why)
