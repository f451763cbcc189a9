"""What a stream file says: tasks in order of arrival, and a budget."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import tomli_w
from pydantic import BeforeValidator, Field, StrictInt, model_validator

from ravenstream.errors import InputError, unknown_name
from ravenstream.raven.orders import as_list
from ravenstream.streams import BUILT_IN
from ravenstream.streams.task import EVERY_LAYOUT, PER_VISIT, Count, Task, TaskOptions
from ravenstream.toml_tables import Table, read_toml

_FOLDER = Path(__file__).with_name("builtin")
MOST_TASKS = 1024


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Say where an `InputError` arose."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


class Budget(Table):
    """The run options at which a stream is part of the suite. A plain run ignores them."""

    train_per_task: Count | None = None
    test_per_task: Count | None = None
    replay: Annotated[StrictInt, Field(ge=0)] | None = None
    buffer: Count | None = None
    base_epochs: Annotated[StrictInt, Field(ge=0)] | None = None
    epochs: Count | None = None


def _read_entries(entries: Any) -> list[Task]:
    if not 0 < len(entries := as_list(entries)) <= MOST_TASKS:
        raise InputError(f"It lists {len(entries):,} tasks. A stream has 1 to {MOST_TASKS:,}.")
    tasks = []
    for number, entry in enumerate(entries, 1):
        with blaming(f"Task {number}"):
            tasks.append(Task.of_entry(entry))
    return tasks


class StreamTable(TaskOptions):
    other_spellings: ClassVar = {**TaskOptions.other_spellings, "task": "tasks"}

    name: Annotated[str, Field(min_length=1, max_length=100)] = "own"
    tasks: Annotated[tuple[Task, ...], BeforeValidator(_read_entries)] = ()
    """Without any, a task for each layout, or for each task of the user's data."""
    budget: Budget = Budget()

    def __init__(self, source: str | os.PathLike[str] | None = None, /, **keys: Any) -> None:
        if source is None:
            super().__init__(**keys)
            return
        path = _file_of(source)
        table = read_toml(path)
        with blaming(path):
            if not table:
                raise InputError("The file is empty. List its tasks, each under [[task]].")
            table = {"name": path.stem} | self.by_field(_anchored(table, path.parent))
            super().__init__(**table | self.by_field(keys))

    @model_validator(mode="after")
    def _tasks_agree(self) -> Self:
        if (visits := self.visits()) and all(task.test_only for task in visits):
            raise InputError("Every task is test_only. Train on at least one.")
        return self

    def visits(self, default_tasks: Sequence[str] = ()) -> list[Task]:
        """Each entry with its name, and with what it leaves to the stream or to its first visit."""
        shared = {
            key: value for key, value in self.given().items() if key in TaskOptions.model_fields
        }
        entries = self.tasks
        if not entries and shared.pop("layouts", [EVERY_LAYOUT]) == [EVERY_LAYOUT]:
            entries = tuple(Task(name=name) for name in default_tasks)
        elif not entries:
            entries = tuple(Task(layouts=(layout,)) for layout in self.layouts)
        first: dict[str, Task] = {}
        visits = []
        for number, entry in enumerate(entries, 1):
            with blaming(f"Task {number}"):
                name, own = entry.label, entry.given()
                inherited = first[name].given() if name in first else dict(shared)
                if own.keys() & {"train", "share"}:
                    inherited = {k: v for k, v in inherited.items() if k not in ("train", "share")}
                visits.append(Task.of_table(inherited | own | {"name": name}))
                if first.setdefault(name, visits[-1]) is not visits[-1]:
                    _check_return(first[name], visits[-1])
        return visits

    def __repr__(self) -> str:
        tasks = ", ".join(task.name for task in self.visits())
        return f"<stream {self.name}: {tasks or 'every layout'}>"

    def __str__(self) -> str:
        return self.name

    @property
    def is_plain(self) -> bool:
        """Whether it is just every layout in turn."""
        return self.given().keys() <= {"name", "budget"}

    def recorded(self) -> str | dict[str, Any]:
        """What a run keeps of it: a built-in stream's name, or all that decides its puzzles."""
        if self.name in BUILT_IN and self.given() == StreamTable(self.name).given():
            return self.name
        return {key: value for key, value in self.given().items() if key != "budget"}

    def to_toml(self) -> str:
        """A file that gives this stream anywhere, with any layout files written into it."""
        return tomli_w.dumps(self.given())


def as_stream(stream: str | Mapping[str, Any] | StreamTable) -> StreamTable:
    """From a name, a file, or a file's table."""
    if isinstance(stream, Mapping):
        with blaming("The stream"):
            return StreamTable.of_table(stream)
    return stream if isinstance(stream, StreamTable) else StreamTable(stream)


def anchored_stream(stream: str | Mapping[str, Any], folder: Path) -> str | Mapping[str, Any]:
    """With a name in its one spelling, and with files found from `folder`."""
    if isinstance(stream, Mapping):
        return _anchored(stream, folder)
    file = _file_of(stream)
    return file.stem if file.parent == _FOLDER else str((folder / file).absolute())


def _check_return(first: Task, again: Task) -> None:
    if first.test_only:
        raise InputError(f"{first.name} is test_only, so it cannot come again. Remove this one.")
    for key in Task.model_fields.keys() - PER_VISIT:
        if getattr(first, key) != getattr(again, key):
            raise InputError(
                f"{first.name} comes again with another {key}. Give it a name of its own, or "
                "change only train, share or wrong_targets."
            )


def _file_of(source: str | os.PathLike[str]) -> Path:
    if isinstance(source, os.PathLike) or str(source).lower().endswith(".toml"):
        return Path(source).expanduser()
    if str(source).lower() not in BUILT_IN:
        raise unknown_name("stream", str(source), [*BUILT_IN, "FILE.toml"])
    return _FOLDER / f"{source.lower()}.toml"


def _anchored(value: Any, folder: Path, key: str = "") -> Any:
    """The table with its layout files found from the stream file's own folder."""
    if isinstance(value, Mapping):
        return {name: _anchored(part, folder, name) for name, part in value.items()}
    if isinstance(value, list):
        return [_anchored(part, folder, key) for part in value]
    if key.lower().startswith(("layout", "task")) and ".toml" in str(value).lower():
        files = [
            str((folder / Path(one).expanduser()).absolute())
            if one.lower().endswith(".toml")
            else one
            for one in as_list(value)
        ]
        return files if len(files) > 1 else files[0]
    return value
