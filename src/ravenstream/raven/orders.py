"""From users' options to an order for the generator, which has been checked and can be met."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, StrictInt, model_validator

from ravenstream.errors import InputError
from ravenstream.raven.allowed import AllowedRules
from ravenstream.raven.drawing import shows_color
from ravenstream.raven.layouts import Layout
from ravenstream.raven.own_layouts import LayoutTable, NuisanceTable
from ravenstream.raven.random_layouts import random_layout
from ravenstream.raven.sampler import check_possible, sample
from ravenstream.raven.successors import MESH_BENCHMARK, benchmark_rules, canonical_benchmark
from ravenstream.raven.symbols import TEST, Symbols, place_in_split, split_of
from ravenstream.raven.tasks import raven_task


def as_list(value: Any) -> Any:
    """Lets one value, or names with commas between them, stand for a list."""
    if isinstance(value, str):
        return [name.strip() for name in value.split(",")]
    is_several = isinstance(value, Iterable) and not isinstance(value, Mapping | BaseModel)
    return list(value) if is_several else [value]


Names = Annotated[tuple[str, ...], BeforeValidator(as_list)]


def read_layout(layout: object) -> str | LayoutTable:
    """A layout's name as it is, or the table that is given or that a file holds."""
    if isinstance(layout, os.PathLike) or str(layout).lower().endswith(".toml"):
        return LayoutTable.load(Path(str(layout)).expanduser())
    if isinstance(layout, Mapping):
        return LayoutTable(**layout)
    if not isinstance(layout, str | LayoutTable):
        raise InputError(f"{layout!r} is not a layout. Give a name, a .toml file or a table.")
    return layout


def find_layout(layout: str | LayoutTable) -> Layout:
    """A user's, or RAVEN's by any spelling. `center@3` is `center` moved by seed 3."""
    if isinstance(layout, LayoutTable):
        return layout.layout()
    if seeded := re.fullmatch(r"(.+)@(\d{1,10})", layout):
        return random_layout(raven_task(seeded[1]), int(seeded[2]))
    return raven_task(layout)


class Variant(NamedTuple):
    layout: Layout
    rules: AllowedRules
    test_rules: AllowedRules


class TaskOrder(NamedTuple):
    """Puzzles 0 to `size` - 1 of one task. Within each split its variants take turns."""

    name: str
    size: int
    variants: tuple[Variant, ...]

    def check(self, answers: str) -> None:
        for layout, *rules in self.variants:
            for allowed in dict.fromkeys(rules):
                check_possible(layout, allowed, answers, self.size // len(self.variants))

    def sample(self, number: int, answers: str, seed: int) -> tuple[Symbols, int]:
        layout, rules, test_rules = self.variants[place_in_split(number) % len(self.variants)]
        allowed = test_rules if split_of(number) == TEST else rules
        return sample(layout, number, answers, seed, allowed, self.name)


class PuzzleOptions(NuisanceTable):
    """What `generate` and a stream's tasks can ask for. docs/generator.md explains each."""

    rules: Any = None
    attributes: Names | None = None
    benchmark: Annotated[str, AfterValidator(canonical_benchmark)] | None = None
    mesh: bool = False
    layout_seed: Annotated[StrictInt, Field(ge=0, lt=2**32)] | None = None

    @model_validator(mode="after")
    def _rules_can_be_read(self) -> Self:
        is_restricted = self.allowed_rules != AllowedRules()
        if is_restricted and self.benchmark not in (None, MESH_BENCHMARK):
            raise InputError(
                f"The benchmark {self.benchmark} chooses its own rules. Leave it out, or else "
                "leave out rules and attributes."
            )
        return self

    @property
    def allowed_rules(self) -> AllowedRules:
        return AllowedRules.of(self.rules, self.attributes)

    def variant(self, layout: Layout) -> Variant:
        if self.layout_seed is not None:
            layout = random_layout(layout, self.layout_seed)
        for component in layout.components:
            if not shows_color(component, self.line_width[1]):
                raise InputError(
                    f"In {layout.name}, outlines of {self.line_width[1]} pixels would hide the "
                    "color of the smallest objects. Use thinner lines, or larger slots or sizes."
                )
        layout = layout._replace(nuisances=self.nuisances)
        if self.mesh or self.benchmark == MESH_BENCHMARK:
            layout = layout.with_mesh()
        if self.benchmark in (None, MESH_BENCHMARK):
            return Variant(layout, self.allowed_rules, self.allowed_rules)
        return Variant(layout, *benchmark_rules(self.benchmark, layout))
