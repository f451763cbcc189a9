"""One entry of a stream: where its puzzles come from, how many, and what is done to them."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, StrictInt, model_validator

from ravenstream.errors import InputError
from ravenstream.raven.orders import PuzzleOptions, as_list, read_layout
from ravenstream.raven.own_layouts import LayoutTable
from ravenstream.raven.tasks import canonical_task

MOST_PUZZLES = 1_000_000
Count = Annotated[StrictInt, Field(ge=1, le=MOST_PUZZLES)]
EVERY_LAYOUT = "all"
PER_VISIT = {"train", "share", "wrong_targets"}
"""What may differ each time that a task comes."""


def _read_layouts(layouts: Any) -> Any:
    return list(map(read_layout, as_list(layouts)))


class TaskOptions(PuzzleOptions):
    """What a task can say for itself, and a stream for all of its tasks."""

    other_spellings: ClassVar = {"layout": "layouts", "rule": "rules", "attribute": "attributes"}

    layouts: Annotated[tuple[str | LayoutTable, ...], BeforeValidator(_read_layouts)] = ()
    train: Count | None = None
    """Training puzzles. Without it, `share` times the run's number for each task."""
    share: Annotated[float, Field(gt=0, le=1000)] = 1
    test: Count | None = None
    wrong_targets: Annotated[float, Field(ge=0, le=1)] = 0
    """The share of the training puzzles whose target is replaced by a distractor."""

    @model_validator(mode="after")
    def _has_one_size(self) -> Self:
        if self.train and self.share != 1:
            raise InputError("Both train and share give the size. Keep one.")
        return self

    def given(self) -> dict[str, Any]:
        """The keys that were given, as plain values."""
        return self.model_dump(mode="json", exclude_unset=True, exclude_none=True)


class Task(TaskOptions):
    name: str = ""
    test_only: bool = False

    @classmethod
    def of_entry(cls, entry: object) -> "Task":
        """A name alone stands for a layout, or for a task that comes again."""
        if isinstance(entry, Task):
            return entry
        if isinstance(entry, Mapping):
            return cls.of_table(entry)
        return cls.of_table({"layouts" if str(entry).endswith(".toml") else "name": entry})

    @property
    def label(self) -> str:
        """Its name, or else what it is about."""
        if self.name:
            return canonical_task(self.name)
        layouts = [
            canonical_task(one) if isinstance(one, str) else one.name for one in self.layouts
        ]
        parts = ["+".join(layouts), "+".join(self.attributes or ()), _in_words(self.rules)]
        if not any(parts):
            raise InputError("It has no name, layouts, rules or attributes. Give it a name.")
        return " ".join(filter(None, parts))

    def layouts_among(self, known: Collection[str]) -> tuple[str | LayoutTable, ...]:
        """Its layouts. A task that names none has the one of its name, or all if it has rules."""
        is_about_rules = self.rules is not None or self.attributes is not None
        if self.layouts == (EVERY_LAYOUT,) or (
            not self.layouts and is_about_rules and self.name not in known
        ):
            return tuple(known)
        return self.layouts or (self.name,)


def _in_words(rules: Any) -> str:
    if isinstance(rules, Mapping):
        return " ".join(f"{name}={_in_words(kinds)}" for name, kinds in rules.items())
    return "+".join(as_list(rules or []))
