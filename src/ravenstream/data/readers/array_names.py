"""Which of a file's arrays are panels, and which are their targets, tasks, splits and ids.

One word of a name says what the array holds. Arrays whose other words agree belong together, as
`x_train` and `y_train` do.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from ravenstream.data.panels import puzzle_axes
from ravenstream.data.readers.naming import reading_order, some, words
from ravenstream.data.readers.stored_arrays import StoredArray
from ravenstream.errors import InputError

_WORDS = {
    "target": {"target", "targets", "label", "labels", "answer", "answers", "y"},
    "id": {"id", "ids"},
    "split": {"split", "splits"},
    "task": {"task", "tasks"},
    "image": {"image", "images", "panel", "panels", "puzzle", "puzzles", "x", "data", "inputs"},
}
_UNNAMED = {"arr_0": "image", "arr_1": "target"}  # What `np.savez(file, x, y)` calls them.
_TASK_COLUMN = re.compile(r"task[-_ ]?(?:id|label|name)s?", re.IGNORECASE)


class Group(NamedTuple):
    others: tuple[str, ...]
    """The words that its arrays' names share."""
    names: dict[str, str]
    """The array that has each role, among which is "image"."""


def _words(name: str) -> list[str]:
    return words(_TASK_COLUMN.sub("task", _UNNAMED.get(name, name)))


def role_in(name: str) -> str | None:
    found = _words(name)
    return next((role for role, spellings in _WORDS.items() if spellings & {*found}), None)


def other_words(name: str, role: str) -> tuple[str, ...]:
    return tuple(word for word in _words(name) if word not in _WORDS[role] | _WORDS["image"])


def _role(name: str, array: StoredArray) -> str | None:
    """Panels are known by their shape, so their name is free."""
    role = role_in(name)
    if len(array.shape) < 3:
        return role if role != "image" or name == "image" else None
    try:
        puzzle_axes(array.shape)
    except InputError:
        return role if role == "image" else None  # Reading it will say what is wrong.
    return "image"


def grouped(arrays: Mapping[str, StoredArray]) -> list[Group]:
    """A group for each array of panels."""
    found: defaultdict[tuple[str, ...], defaultdict[str, list[str]]]
    found = defaultdict(lambda: defaultdict(list))
    for name in sorted(arrays, key=reading_order):
        if role := _role(name, arrays[name]):
            found[other_words(name, role)][role].append(name)
    return [
        Group(others, {role: _only(role, names) for role, names in roles.items()})
        for others, roles in found.items()
        if "image" in roles
    ]


def _only(role: str, names: list[str]) -> str:
    if len(names) > 1 and role not in names:
        raise InputError(f"Each of {some(names)} could be the {role}. Name the right one {role!r}.")
    return names[0] if len(names) == 1 else role
