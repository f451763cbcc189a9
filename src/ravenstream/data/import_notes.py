"""What an import has to say about a data set that it could read."""

from collections import defaultdict
from pathlib import Path

from ravenstream.data.pixels import CONVERSIONS
from ravenstream.data.readers.naming import some
from ravenstream.data.readers.reader import LeftOut, Puzzle
from ravenstream.data.splits import NO_SPLIT, SPLITS
from ravenstream.errors import InputError
from ravenstream.text import printable


class Names:
    """Counts names, and keeps only those that a message shows."""

    def __init__(self) -> None:
        self._first: list[str] = []
        self._count = 0

    def add(self, name: str) -> None:
        self._first = sorted([*self._first, name])[:3]
        self._count += 1

    def __bool__(self) -> bool:
        return bool(self._count)

    def __str__(self) -> str:
        return some(self._first, self._count)


class Notes:
    def __init__(self) -> None:
        self.left_out, self.foreign_xml, self.repeated = Names(), Names(), Names()
        self._converted: defaultdict[str, Names] = defaultdict(Names)
        self._folders: defaultdict[str, set[str]] = defaultdict(set)
        self._files: defaultdict[tuple[str, int], set[str]] = defaultdict(set)
        self._no_split, self._misplaced, self._held_out = Names(), Names(), Names()
        self._splits: set[int] = set()
        self._folder_splits: set[int] = set()
        self._why: InputError | None = None

    def leave_out(self, files: LeftOut) -> None:
        self._why = self._why or files.why
        for name in files.names:
            self.left_out.add(name)

    def nothing_found(self, source: Path) -> InputError:
        found = f"only {self.left_out}" if self.left_out else "it is empty"
        return self._why or InputError(
            f"{source} holds no puzzles: {found}. Give a folder or an archive of .npz, .npy, .h5 "
            "or .parquet files or of folders of pictures, or a store's own folder, unpacked."
        )

    def add(self, puzzle: Puzzle) -> None:
        record, place = puzzle.record, puzzle.place
        name, folder_split = record.name or place.stem, place.folder_split
        # The split is no reason to speak of a join, wherever in the path it is named.
        self._folders[record.task].add(place.without_splits or ".")
        if place.file:
            self._files[record.task, record.split].add(place.file)
        for kind in puzzle.changes:
            self._converted[kind].add(name)
        if puzzle.foreign_xml:
            self.foreign_xml.add(name)
        if record.split == NO_SPLIT:
            self._no_split.add(name)
        elif record.name and folder_split not in (NO_SPLIT, record.split):
            (self._held_out if SPLITS[record.split] == "train" else self._misplaced).add(name)
        self._splits.add(record.split)
        self._folder_splits.add(folder_split)

    def conflict(self) -> InputError | None:
        """A folder that holds every puzzle may be called anything; others must be believed."""
        if self._held_out and len(self._folder_splits) > 1:
            return InputError(
                "These are named as training puzzles, but lie in a folder of another split: "
                f"{self._held_out}. Rename or move them."
            )
        return None

    def sentences(self) -> list[str]:
        joins = [(task, "folders", names) for task, names in sorted(self._folders.items())]
        joins += [(task, "files", names) for (task, _), names in sorted(self._files.items())]
        notes = [
            f"Task {printable(task)} joins the puzzles of several {kind}: {some(names)}."
            for task, kind, names in joins
            if len(names) > 1
        ]
        listed = {
            "Left out, as hidden or not puzzles": self.left_out,
            "Left out, as second copies of other files": self.repeated,
            "Read without symbols, as the XML is not RAVEN's": self.foreign_xml,
            **{CONVERSIONS[kind]: self._converted[kind] for kind in sorted(self._converted)},
        }
        if len(self._splits) > 1:
            listed["In no split, unlike the rest, so a run does not use them"] = self._no_split
        if len(self._folder_splits) > 1:
            listed["In the split that their name gives, not their folder's"] = self._misplaced
        return notes + [f"{what}: {names}." for what, names in listed.items() if names]
