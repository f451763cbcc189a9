"""What a reader is: it takes a source's files, and gives steps that any process can run."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ravenstream.data.pixels import Changes
from ravenstream.data.readers.entries import Entry
from ravenstream.data.readers.naming import Place
from ravenstream.data.store import Record
from ravenstream.errors import InputError
from ravenstream.raven.symbols import Symbols

NO_TARGET = -1


class Puzzle(NamedTuple):
    record: Record
    place: Place
    side: int = 0
    """Of its panels before they were resized."""
    changes: Changes | tuple[()] = ()
    answers: str | None = None
    is_raven: bool = False
    """Whether its file is of RAVEN's family, whose rules run only along rows."""
    foreign_xml: bool = False


class Description(NamedTuple):
    """An XML file, which belongs to the puzzle of the same name."""

    name: str
    symbols: Symbols | None


class Postponed(NamedTuple):
    """A file that proved to hold many puzzles. It is handed to its reader's `postpone`."""

    entry: Entry


class LeftOut(NamedTuple):
    """Files that hold no whole puzzle. If nothing else does either, `why` is the error."""

    names: list[str]
    why: InputError | None = None


Finding = Puzzle | Description | Postponed | LeftOut | InputError


class Step(NamedTuple):
    run: Callable[[], Finding]
    """It is pickled for a worker."""
    size: int = 0
    """How many bytes it carries."""


Work = Iterator[Step | Finding]


@dataclass
class Context:
    """What the readers of one source share."""

    on_disk: Callable[[Entry], Entry]
    needs_targets: bool = True
    through: float = 0.0
    """How far a reader is through the file of many puzzles that it is reading."""
    _counts: dict[str, int] = field(default_factory=dict)

    def next_number(self, task: str) -> int:
        """Rows without a number of their own are counted, through all the files of their task."""
        number = self._counts[task] = self._counts.get(task, -1) + 1
        return number


class Reader:
    """Reads one form of data. By default, files wait on disk until all have been seen."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.postponed: list[Entry] = []

    @staticmethod
    def companions(file: Path) -> Iterable[str]:
        """The names of the files beside `file` that are read when it is given alone."""
        return ()

    def take(self, entry: Entry) -> Work:
        """Called for each of its files, in the source's order."""
        self.postpone(entry)
        yield from ()

    def postpone(self, entry: Entry) -> None:
        self.postponed.append(self.context.on_disk(entry))

    def read(self, entry: Entry) -> Work:
        """Called for each postponed file: training files first, then in natural order."""
        yield from ()

    def finish(self) -> Work:
        """Called last, for what it still holds."""
        yield from ()
