"""From what the readers find in a source to a store."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from ravenstream.data.copies import copy_groups
from ravenstream.data.findings import Findings
from ravenstream.data.import_notes import Notes
from ravenstream.data.puzzles import Puzzles
from ravenstream.data.readers.reader import Description, LeftOut, Puzzle
from ravenstream.data.readers.sources import Source
from ravenstream.data.splits import NO_SPLIT
from ravenstream.data.store import Writer, open_store, write_store
from ravenstream.errors import InputError
from ravenstream.progress import Progress


def import_into(folder: Path, source: Source, progress: Progress, *, tolerant: bool) -> list[str]:
    """Write a source's store. A damaged file stops that, unless it is `tolerant` and lists them."""
    importer = _Importer(source, progress, tolerant)
    write_store(folder, importer.fill, sort=True)
    if repeats := importer.second_copies(folder):
        importer = _Importer(source, progress, tolerant, repeats)
        write_store(folder, importer.fill, sort=True)
    return importer.damaged


class _Importer:
    def __init__(
        self, source: Source, progress: Progress, tolerant: bool, repeats: Collection[str] = ()
    ) -> None:
        self._source, self._progress = source, progress
        self._tolerant, self._repeats = tolerant, repeats
        self.damaged: list[str] = []
        self._notes = Notes()
        self._descriptions: dict[str, Description] = {}
        self._styles: set[str | None] = set()
        self._rowwise = bytearray()
        """For each row, whether its rules are known to run only along rows."""
        self._homes: defaultdict[tuple[str, str, int], list[str]] = defaultdict(list)
        """The names of the puzzles, by task, by folder or file of many, and by panel size."""

    def _on_damage(self, damage: InputError) -> None:
        if not self._tolerant:
            raise damage
        self.damaged.append(str(damage))

    def fill(self, writer: Writer) -> None:
        for finding in Findings(self._source, self._progress):
            if isinstance(finding, InputError):
                self._on_damage(finding)
            elif isinstance(finding, LeftOut):
                self._notes.leave_out(finding)
            elif isinstance(finding, Description):
                self._descriptions[finding.name.rpartition(".")[0]] = finding
                if len(writer):  # It usually follows its puzzle, and then need not be kept.
                    self._describe(writer, len(writer) - 1)
            elif isinstance(finding, Puzzle):
                self._add(writer, finding)
        # A tar may hold a puzzle's XML anywhere.
        for row in range(len(writer)):
            self._describe(writer, row)
        for description in self._descriptions.values():
            self._notes.left_out.add(description.name)
        if not len(writer) and not self.damaged:
            raise self._notes.nothing_found(self._source.path)
        if conflict := self._notes.conflict():
            self._on_damage(conflict)
        writer.facts.answers = self._styles.pop() if len(self._styles) == 1 else None
        writer.facts.column_rules = not all(self._rowwise)
        writer.facts.notes = self._notes.sentences()

    def _add(self, writer: Writer, puzzle: Puzzle) -> None:
        record, place = puzzle.record, puzzle.place
        if record.name in self._repeats:
            self._notes.repeated.add(str(record.name))
            return
        writer.add(record)
        self._notes.add(puzzle)
        self._styles.add(puzzle.answers)
        self._rowwise.append(puzzle.is_raven or bool(record.symbols) or record.rules is not None)
        if record.name:
            home = place.file or place.folder
            self._homes[record.task, home, puzzle.side].append(record.name)

    def _describe(self, writer: Writer, row: int) -> None:
        name = writer.names[row] or ""
        if not name.lower().endswith(".npz"):
            return
        if description := self._descriptions.pop(name.rpartition(".")[0], None):
            if description.symbols:
                writer.describe(row, description.symbols)
                self._rowwise[row] = True
            else:
                self._notes.foreign_xml.add(description.name)

    def second_copies(self, folder: Path) -> set[str]:
        """The puzzles of a folder or file that mostly repeats another, as a resized cache does.

        A copy in another task or another split is not one of them: `check` reports those.
        """
        puzzles = Puzzles(open_store(folder))
        rows = {name: row for row, name in enumerate(puzzles.store.file_names())}
        splits = puzzles.splits.tolist()
        homes = {home: [rows[name] for name in names] for home, names in self._homes.items()}
        if not _may_repeat({home: {splits[row] for row in own} for home, own in homes.items()}):
            return set()
        (groups,) = copy_groups([puzzles], self._progress)
        has_symbols = puzzles.store.index["layout"] >= 0

        def worth(home: tuple[str, str, int]) -> tuple[bool, int, bool, int, str]:
            row = homes[home][0]
            return splits[row] == NO_SPLIT, -home[2], not has_symbols[row], len(home[1]), home[1]

        kept: set[tuple[str, int, int]] = set()
        repeats: set[str] = set()
        for home in sorted(homes, key=worth):
            keys = [(home[0], int(groups[row]), splits[row]) for row in homes[home]]
            again = [name for name, key in zip(self._homes[home], keys, strict=True) if key in kept]
            if 2 * len(again) > len(keys):
                repeats.update(again)
            kept.update(keys, [(task, group, NO_SPLIT) for task, group, _ in keys])
        return repeats


def _may_repeat(splits_of: dict[tuple[str, str, int], set[int]]) -> bool:
    """Whether two folders or files have puzzles of one task, and are not just its splits."""
    seen: defaultdict[str, set[int]] = defaultdict(set)
    for (task, _, _), splits in splits_of.items():
        if seen[task] and (splits & seen[task] or NO_SPLIT in splits | seen[task]):
            return True
        seen[task] |= splits
    return False
