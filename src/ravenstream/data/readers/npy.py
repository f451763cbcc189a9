"""`.npy` files: panels in one, and their targets in another beside it."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from ravenstream.data.readers import named_arrays
from ravenstream.data.readers.array_names import Group, grouped, other_words, role_in
from ravenstream.data.readers.entries import Entry, reading
from ravenstream.data.readers.naming import reading_order
from ravenstream.data.readers.reader import Context, LeftOut, Reader, Work
from ravenstream.data.readers.stored_arrays import NpyArray
from ravenstream.errors import InputError
from ravenstream.text import printable

KIND = "a NumPy .npy file"


def _array(entry: Entry) -> NpyArray:
    array = NpyArray(entry.stem, entry.open)
    with reading(entry, KIND):
        _ = array.shape  # Read now, so that a bad header is blamed on its own file.
    return array


class NpyReader(Reader):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._folders: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
        self._without_targets: list[tuple[str, InputError]] = []
        self._found = False

    @staticmethod
    def companions(file: Path) -> Iterable[str]:
        own = other_words(file.stem, "image")
        for other in file.parent.glob("[!.]*.[nN][pP][yY]"):
            role = role_in(other.stem)
            if role and role != "image" and other_words(other.stem, role) == own:
                yield other.name

    def take(self, entry: Entry) -> Work:
        self._folders[entry.folder][entry.stem] = self.context.on_disk(entry)
        yield from ()

    def finish(self) -> Work:
        for folder in sorted(self._folders, key=reading_order):
            yield from self._read_folder(self._folders.pop(folder))
        # Beside data of another form, an array with no targets is just some other file.
        for name, error in self._without_targets:
            yield error if self._found else LeftOut([name], error)

    def _read_folder(self, entries: dict[str, Entry]) -> Work:
        arrays = {}
        for stem, entry in entries.items():
            try:
                arrays[stem] = _array(entry)
            except InputError as damage:
                yield damage
        with reading(entry.root / entry.folder, "a folder"):
            groups = grouped(arrays)
        for group in groups:
            try:
                yield from self._read_group(entries[group.names["image"]], arrays, group)
            except InputError as damage:
                yield damage
        for stem in named_arrays.unused(arrays, groups):
            cause = f"An array of shape {arrays[stem].shape} is not a puzzle, which is (16, S, S)."
            yield LeftOut([entries[stem].name], InputError(printable(f"{entries[stem]}: {cause}")))

    def _read_group(self, entry: Entry, arrays: dict[str, NpyArray], group: Group) -> Work:
        if self.context.needs_targets and "target" not in group.names:
            wanted = "_".join([*group.others, "target.npy"])
            cause = f"{entry}: It has no targets. Save them beside it as {wanted}, from 0 to 7."
            self._without_targets.append((entry.name, InputError(printable(cause))))
            return
        self._found = True
        with reading(entry, KIND):
            names, place = (entry.name, str(entry)), entry.place
            if named_arrays.holds_many(arrays[entry.stem]):  # The other words may name a task.
                place = place._replace(stem=" ".join(group.others))
            yield from named_arrays.steps(arrays, group, place, *names, self.context)
