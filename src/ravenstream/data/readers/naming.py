"""The task, the split and the number that a puzzle's path gives it."""

import re
from collections.abc import Collection
from typing import NamedTuple

from natsort import natsort_key
from natsort.utils import NatsortOutType

from ravenstream.data.splits import NO_SPLIT, SPELLINGS
from ravenstream.raven.tasks import TASKS, canonical_task
from ravenstream.text import printable

_RAVEN_NAME = re.compile(r"RAVEN_\d+_(?:train|val|test)")


def some(names: Collection[str], count: int | None = None) -> str:
    """The first three names in sorted order, and how many more there are of `count` in all."""
    shown = sorted(names)[:3]
    more = (len(names) if count is None else count) - len(shown)
    return printable(", ".join(shown)) + (f" and {more:,} more" if more else "")


def words(name: str) -> list[str]:
    """Runs of letters and runs of digits, in lower case."""
    return re.findall(r"[^\W\d_]+|[0-9]+", name.lower())


def split_in_name(stem: str) -> int:
    found = re.findall(r"[a-z]+", stem.lower())
    return next((SPELLINGS[word] for word in reversed(found) if word in SPELLINGS), NO_SPLIT)


def reading_order(name: str) -> tuple[int, NatsortOutType, str]:
    """A sort key for paths: training files first, then natural order."""
    return split_in_name(name), natsort_key(name), name


class Place(NamedTuple):
    """Where a puzzle, or a file of many, lies in its source."""

    top: str
    """The name of the source."""
    folder: str
    """The path of its folder below the source."""
    stem: str
    """Its own name."""
    file: str | None = None
    """The path of its file, if that holds other puzzles too."""

    @property
    def task_folder(self) -> str:
        """Its folder, or the one above if that is only named after a split."""
        above, _, last = self.folder.rpartition("/")
        return above if last.lower() in SPELLINGS else self.folder

    @property
    def without_splits(self) -> str:
        return "/".join(name for name in self.folder.split("/") if name.lower() not in SPELLINGS)

    @property
    def task(self) -> str:
        """Its folder's name, unless it is a file of many that is named after a task of RAVEN."""
        if self.file:
            named = canonical_task("".join(w for w in words(self.stem) if w not in SPELLINGS))
            if named in TASKS:
                return named
        return canonical_task(self.task_folder.rpartition("/")[2] or self.top)

    @property
    def folder_split(self) -> int:
        """That of the nearest folder below the source that is named after one."""
        folders = reversed(self.folder.lower().split("/"))
        return next((SPELLINGS[name] for name in folders if name in SPELLINGS), NO_SPLIT)

    @property
    def split(self) -> int:
        named = split_in_name(self.stem)
        return self.folder_split if named == NO_SPLIT else named

    @property
    def number(self) -> int:
        stem = self.stem
        numbers = re.findall(r"RAVEN_([0-9]{1,18})", stem) or re.findall(r"[0-9]{1,18}", stem)
        return int(numbers[-1]) if numbers else 0

    @property
    def is_raven(self) -> bool:
        return bool(_RAVEN_NAME.fullmatch(self.stem))
