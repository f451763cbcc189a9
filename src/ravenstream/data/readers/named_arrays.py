"""One puzzle or many as named arrays: in an `.npz`, in an `.h5`, or as `.npy` files."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ravenstream.data.panels import as_target, converted, puzzle_axes
from ravenstream.data.pixels import Changes
from ravenstream.data.readers.array_names import Group
from ravenstream.data.readers.entries import reading
from ravenstream.data.readers.naming import Place
from ravenstream.data.readers.reader import NO_TARGET, Context, Puzzle, Step
from ravenstream.data.readers.stored_arrays import StoredArray
from ravenstream.data.splits import as_split
from ravenstream.data.store import Record
from ravenstream.errors import InputError
from ravenstream.raven.tasks import canonical_task

KIND = "an array of puzzles"
Label = TypeVar("Label")


class Labels(NamedTuple):
    task: str
    split: int
    target: int
    number: int
    name: str


def as_puzzle(image: NDArray[Any], place: Place, labels: Labels) -> Puzzle:
    changes: Changes = set()
    record = Record.of(converted(image, changes), *labels)
    return Puzzle(record, place, image.shape[2], changes, is_raven=place.is_raven)


def _convert(shown: str, image: NDArray[Any], place: Place, labels: Labels) -> Puzzle:
    with reading(shown, KIND):
        return as_puzzle(image, place, labels)


def holds_many(image: StoredArray) -> bool:
    extra = len(image.shape) - puzzle_axes(image.shape)
    if extra > 1:
        raise InputError(f"The panels have shape {image.shape}. Give one axis for the puzzles.")
    return bool(extra)


def no_array(key: str, names: list[str]) -> InputError:
    return InputError(
        f"The file has no array {key!r}, only {names[:10]}. Add it, or remove the file."
    )


def no_targets(group: Group) -> InputError:
    wanted = "_".join([*group.others, "target"])
    return InputError(
        f"There is no array {wanted!r} for the panels {group.names['image']!r}. Add one with the "
        "place of each puzzle's right candidate, from 0 to 7."
    )


def _column(
    name: str, array: StoredArray, count: int, convert: Callable[[Any], Label]
) -> list[Label]:
    if array.shape not in ((), (count,), (count, 1)):
        raise InputError(
            f"There are {count:,} puzzles, but the array {name!r} has shape {array.shape}. "
            "Give one value for each."
        )
    values = [v.decode() if isinstance(v, bytes) else v for v in array.whole().ravel().tolist()]
    known: dict[Any, Label] = {}
    for row, value in enumerate(values):
        try:
            if value not in known:
                known[value] = convert(value)
        except InputError as error:
            raise InputError(f"Row {row} of {name!r}: {error}") from error
    return [known[value] for value in values] * (1 if array.shape else count)


def _as_number(value: Any) -> int | None:
    """An id that is not a whole number, such as a file name, gives no order."""
    return value if isinstance(value, int) and abs(value) <= np.iinfo(np.int64).max else None


def steps(
    arrays: Mapping[str, StoredArray],
    group: Group,
    place: Place,
    name: str,
    shown: str,
    context: Context,
) -> Iterator[Step]:
    """A step for each puzzle. `name` is the group's within the source, and `shown` its path."""
    image = arrays[group.names["image"]]
    many = holds_many(image)
    count = image.shape[0] if many else 1
    if context.needs_targets and "target" not in group.names:
        raise no_targets(group)
    if not count:
        raise InputError("The file holds no puzzles. Remove it.")
    if count > 1 and "target" in group.names and not arrays[group.names["target"]].shape:
        raise InputError(f"There are {count:,} puzzles but one target. Give one for each.")
    place = place._replace(file=name) if many else place

    def column(role: str, convert: Callable[[Any], Label], usual: Label) -> Iterator[Label]:
        if not (key := group.names.get(role)):
            return (usual for _ in range(count))
        return iter(_column(key, arrays[key], count, convert))

    targets = column("target", as_target, NO_TARGET)
    tasks = column("task", lambda task: canonical_task(str(task)), place.task)
    splits = column("split", as_split, place.split)
    numbers = column("id", _as_number, None if many else place.number)
    images = image.rows() if many else [image.whole()]
    rows = zip(images, tasks, splits, targets, numbers, strict=True)
    for row, (panels, task, split, target, number) in enumerate(rows):
        context.through = row / count
        number = context.next_number(task) if number is None else number
        suffix = f" row {row}" * many
        labels = Labels(task, split, target, number, name + suffix)
        yield Step(partial(_convert, shown + suffix, panels, place, labels), panels.nbytes)


def unused(arrays: Mapping[str, StoredArray], groups: list[Group]) -> list[str]:
    used = {name for group in groups for name in group.names.values()}
    return [name for name in arrays if name not in used]


def place_of(group: Group, file: Place) -> tuple[Place, str]:
    """A group's place in a file, and what tells it from the file's other groups."""
    mark = "".join(f" {word}" for word in group.others)
    return file._replace(stem=file.stem + mark), mark
