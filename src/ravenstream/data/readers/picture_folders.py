"""Puzzles as folders of pictures, each with the name of the right one in `answer.txt`."""

from collections.abc import Iterable
from functools import partial

from ravenstream.data import images
from ravenstream.data.pixels import Changes
from ravenstream.data.readers.entries import Entry, reading
from ravenstream.data.readers.naming import Place
from ravenstream.data.readers.picture_names import (
    NAMINGS,
    in_puzzle_order,
    named_candidate,
    wrong_count,
)
from ravenstream.data.readers.reader import (
    NO_TARGET,
    Context,
    LeftOut,
    Puzzle,
    Reader,
    Step,
    Work,
)
from ravenstream.data.store import Record
from ravenstream.errors import InputError
from ravenstream.text import printable

ANSWER_FILE = "answer.txt"
_MOST_FILES = 18  # The matrix with its empty cell, the candidates and the answer.
_ABOUT_A_PUZZLE = range(12, 21)


def not_a_panel(picture: object) -> InputError:
    return InputError(
        printable(f"{picture} is one picture, such as a whole sheet, and we do not cut those up. ")
        + f"Save its panels as a folder of pictures, and give that folder. {NAMINGS}"
    )


def _is_answer(entry: Entry) -> bool:
    return entry.file_name.lower() == ANSWER_FILE


def _place(entry: Entry) -> Place:
    """A puzzle's folder stands where its file would."""
    if not entry.folder:
        return Place(entry.top, "", entry.top)
    above, _, own = entry.folder.rpartition("/")
    return Place(entry.top, above, own)


def _read(entries: list[Entry]) -> Puzzle:
    first, target = entries[0], NO_TARGET
    pictures = [entry for entry in entries if not _is_answer(entry)]
    with reading(first.root / first.folder, "a folder"):
        by_stem = {entry.stem: entry for entry in pictures}
        pictures = [by_stem[stem] for stem in in_puzzle_order(*(entry.stem for entry in pictures))]
    for entry in filter(_is_answer, entries):
        with reading(entry, "UTF-8 text"):
            answer = entry.read().decode("utf-8-sig").strip()
            target = named_candidate(answer, [picture.file_name for picture in pictures[8:]])
    changes: Changes = set()
    decoded = []
    for entry in pictures:
        with reading(entry, images.KIND):
            decoded.append(images.decode(entry.read(), changes))
    panels, side = images.as_puzzle(decoded, changes)
    place = _place(first)
    labels = place.task, place.split, target, place.number, first.folder or place.stem
    return Puzzle(Record.of(panels, *labels), place, side, changes, is_raven=place.is_raven)


def _is_whole(entries: list[Entry]) -> bool:
    return len(entries) > 16 and any(map(_is_answer, entries))


class PictureReader(Reader):
    """A folder is read as soon as it is whole. The others wait, as a tar may hold more later."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._current: list[Entry] = []
        self._waiting: dict[str, list[Entry]] = {}
        self._done: set[str] = set()

    def take(self, entry: Entry) -> Work:
        if self._current and entry.folder != self._current[0].folder:
            yield from self._leave_folder()
        if entry.folder in self._done:
            cause = "It lies apart from the rest of its folder. Unpack the archive."
            yield InputError(printable(f"{entry}: {cause}"))
            return
        self._current = self._current or self._waiting.pop(entry.folder, [])
        self._current.append(entry if len(self._current) < _MOST_FILES else self._parked(entry))

    def _parked(self, entry: Entry) -> Entry:
        return self.context.on_disk(entry) if isinstance(entry.content, bytes) else entry

    def _leave_folder(self) -> Work:
        entries, self._current = self._current, []
        if _is_whole(entries):
            yield self._step(entries)
        else:
            self._waiting[entries[0].folder] = list(map(self._parked, entries))

    def _step(self, entries: list[Entry]) -> Step:
        self._done.add(entries[0].folder)
        return Step(partial(_read, entries), sum(entry.size for entry in entries))

    def finish(self) -> Work:
        if self._current:
            yield from self._leave_folder()
        # The likeliest puzzles come first, as the first cause is the one that is told.
        for entries in sorted(self._waiting.values(), key=lambda entries: abs(len(entries) - 16)):
            yield from self._judge(entries)

    def _judge(self, entries: list[Entry]) -> Iterable[Step | InputError | LeftOut]:
        """A folder that is not a whole puzzle is damaged only if it was meant to be one."""
        first, has_answer = entries[0], any(map(_is_answer, entries))
        pictures, folder = len(entries) - has_answer, first.root / first.folder
        is_meant = pictures in _ABOUT_A_PUZZLE
        if is_meant and (has_answer or not self.context.needs_targets):
            yield self._step(entries)
            return
        if pictures == 1:
            why = not_a_panel(next(entry for entry in entries if not _is_answer(entry)))
        elif pictures in (16, 17):
            remedy = "Write the name of the right candidate's picture in it. `solve` needs none."
            why = InputError(printable(f"{folder}: It has no {ANSWER_FILE}. {remedy}"))
        else:
            why = InputError(printable(f"{folder}: {wrong_count(pictures)}"))
        is_damaged = self._done and (is_meant or has_answer)
        yield why if is_damaged else LeftOut([entry.name for entry in entries], why)
