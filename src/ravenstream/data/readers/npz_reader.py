"""`.npz` files: one puzzle, as RAVEN's and PGM's are, or many, or a task's symbols."""

import re
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from pathlib import Path

from ravenstream.data.drawn import drawn_record
from ravenstream.data.panels import as_target
from ravenstream.data.readers import named_arrays
from ravenstream.data.readers.annotations import XmlReader
from ravenstream.data.readers.array_names import grouped
from ravenstream.data.readers.entries import SMALL_FILE, Entry, reading
from ravenstream.data.readers.naming import Place
from ravenstream.data.readers.npz import Arrays
from ravenstream.data.readers.reader import (
    NO_TARGET,
    LeftOut,
    Postponed,
    Puzzle,
    Reader,
    Step,
    Work,
)
from ravenstream.data.readers.symbol_files import read_symbols
from ravenstream.raven.meta_arrays import rules_from_meta_matrix
from ravenstream.raven.symbols import Symbols

KIND = "a NumPy .npz file"
_PGM_NAME = re.compile(r"PGM_(.+)_(?:train|val|test)_\d+", re.IGNORECASE)


def _read_one(entry: Entry, *, needs_target: bool) -> Puzzle | Postponed:
    """A file as RAVEN's and PGM's are. Any other is read later, in order."""
    with reading(entry, KIND):
        arrays, place = Arrays(entry), entry.place
        if "image" not in arrays.keys:
            return Postponed(entry)
        regime = _PGM_NAME.match(place.stem)
        is_pgm = bool(regime) or "relation_structure" in arrays.keys
        if is_pgm and arrays.stored["image"].shape == (160, 160, 16):
            # PGM declares this shape, but stores panel by panel.
            image = arrays["image"].reshape(16, 160, 160)
        elif "target" not in arrays.keys or named_arrays.holds_many(arrays.stored["image"]):
            return Postponed(entry)
        else:
            image = arrays["image"]
        task = f"pgm-{regime[1]}" if regime else place.task
        has_target = needs_target or "target" in arrays.keys
        target = as_target(arrays["target"]) if has_target else NO_TARGET
        labels = named_arrays.Labels(task, place.split, target, place.number, entry.name)
        puzzle = named_arrays.as_puzzle(image, place, labels)
        has_rules = "meta_matrix" in arrays.keys
        rules = rules_from_meta_matrix(arrays["meta_matrix"]) if has_rules else None
        return puzzle._replace(
            record=puzzle.record._replace(rules=rules),
            answers=arrays.answers,
            is_raven=(place.is_raven or "meta_structure" in arrays.keys) and not is_pgm,
        )


def _draw(place: Place, answers: str | None, symbols: Symbols, target: int, number: int) -> Puzzle:
    return Puzzle(drawn_record(symbols, target, number), place, answers=answers)


class NpzReader(Reader):
    @staticmethod
    def companions(file: Path) -> Iterable[str]:
        return XmlReader.companions(file)

    def take(self, entry: Entry) -> Work:
        if entry.size > SMALL_FILE:
            self.postpone(entry)
        else:
            read = partial(_read_one, entry, needs_target=self.context.needs_targets)
            yield Step(read, entry.size if isinstance(entry.content, bytes) else 0)

    def read(self, entry: Entry) -> Work:
        with reading(entry, KIND), closing(Arrays(entry)) as arrays:
            if arrays.are_symbols:
                yield from self._read_symbols(entry, arrays)
                return
            stored = {**arrays.stored}
            if arrays.answers:
                del stored["answers"]
            if not (groups := grouped(stored)):
                raise named_arrays.no_array("image", arrays.keys)
            for group in groups:
                place, mark = named_arrays.place_of(group, entry.place)
                names = entry.name + mark, f"{entry}{mark}"
                yield from named_arrays.steps(stored, group, place, *names, self.context)
            yield LeftOut([f"{entry.name} {key}" for key in named_arrays.unused(stored, groups)])

    def _read_symbols(self, entry: Entry, arrays: Arrays) -> Work:
        draw = partial(_draw, entry.place, arrays.answers)
        for symbols, target, number in read_symbols(entry.stem, arrays):
            self.context.through = number / arrays.stored["target"].shape[0]
            yield Step(partial(draw, symbols, target, number))
