"""Layouts as users write them, which is also how files of puzzles record them."""

import math
import re
from collections.abc import Iterable, Mapping
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt, model_validator

from ravenstream.errors import InputError
from ravenstream.raven.drawing import MOST_SHIFT, SIZES
from ravenstream.raven.layouts import Component, Layout, Nuisances, Slot
from ravenstream.raven.tasks import TASKS, canonical_task
from ravenstream.toml_tables import Table, read_toml

REACH = SIZES[-1] / 2
"""The radius of the largest object, in sides of its slot."""
GAP = 0.015
"""Room for two outlines, in sides of the panel."""
_OVERHANG = 1.05  # RAVEN's inner grid reaches 3% beyond its smallest outer triangle.


def _as_pair(value: Any) -> Any:
    values = tuple(value) if isinstance(value, list | tuple) else (value,)
    return values * 2 if len(values) == 1 else values


def _ascending(pair: tuple[int, int]) -> tuple[int, int]:
    if pair[0] > pair[1]:
        raise InputError(f"The range {list(pair)} runs backwards. Write [least, most].")
    return pair


RANGE = BeforeValidator(_as_pair), AfterValidator(_ascending)
"""Marks a pair as [least, most], for which one number may stand."""
_Size = Annotated[StrictInt, Field(ge=0, le=5)]
_Color = Annotated[StrictInt, Field(ge=0, le=9)]


class ComponentTable(Table):
    other_spellings: ClassVar = {"colours": "colors"}

    slots: Annotated[tuple[tuple[float, float], ...], Field(min_length=1, max_length=16)]
    side: Annotated[float, Field(ge=0.125, le=1)]
    sizes: Annotated[tuple[_Size, _Size], *RANGE] = (0, 5)
    colors: Annotated[tuple[_Color, _Color], *RANGE] = (0, 9)

    def component(self, name: str) -> Component:
        slots = tuple(Slot(y, x, self.side) for y, x in self.slots)
        sizes, colors = (range(least, most + 1) for least, most in (self.sizes, self.colors))
        return Component(name, f"{name}_Layout", slots, sizes, colors)


class LayoutTable(Table):
    other_spellings: ClassVar = {"component": "components"}

    name: str
    components: Annotated[tuple[ComponentTable, ...], Field(min_length=1, max_length=2)]

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        # The name becomes a folder, from which the task is read again.
        if not re.fullmatch(r"\w[\w@ -]{0,59}", self.name) or canonical_task(self.name) in TASKS:
            raise InputError(
                f"A layout cannot be named {self.name!r}. Use up to 60 letters, digits and "
                "hyphens, and none of RAVEN's names."
            )
        _check_slots(self.name, self.layout().components)
        return self

    @classmethod
    def load(cls, path: Path) -> Self:
        table = read_toml(path)
        try:
            return cls.of_table({"name": path.stem} | cls.by_field(table))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    @classmethod
    def of(cls, name: str, components: Iterable[Component]) -> Self:
        tables = [
            {
                "slots": [slot[:2] for slot in component.slots],
                "side": component.slots[0].side,
                "sizes": (component.sizes[0], component.sizes[-1]),
                "colors": (component.colors[0], component.colors[-1]),
            }
            for component in components
        ]
        return cls.of_table({"name": name, "components": tables})

    def layout(self) -> Layout:
        components = tuple(map(ComponentTable.component, self.components, ("First", "Second")))
        return Layout(self.name, self.name, self.name, "Own", components)


def has_frame(components: tuple[Component, ...]) -> bool:
    """Whether the first component is one white shape that always surrounds the second."""
    outer, *inner = (slot for component in components for slot in component.slots)
    # The least room is inside the smallest triangle.
    room = _OVERHANG * outer.side * SIZES[components[0].sizes[0]] / 4
    return (len(components), len(components[0].slots), components[0].colors) == (
        2,
        1,
        range(1),
    ) and all(math.dist(slot[:2], outer[:2]) + REACH * slot.side <= room for slot in inner)


def _check_slots(name: str, components: tuple[Component, ...]) -> None:
    slots = [slot for component in components for slot in component.slots]
    for y, x, side in slots:
        if max(abs(y - 0.5), abs(x - 0.5)) + REACH * side > 0.5:
            raise InputError(
                f"In the layout {name}, the slot {[y, x]} reaches beyond the panel. With side "
                f"{side}, keep centres from {REACH * side:.3f} to {1 - REACH * side:.3f}."
            )
    for one, other in combinations(slots[has_frame(components) :], 2):
        if math.dist(one[:2], other[:2]) < (needed := REACH * (one.side + other.side) + GAP):
            raise InputError(
                f"In the layout {name}, the slots {list(one[:2])} and {list(other[:2])} overlap. "
                f"Put them {needed:.3f} apart, or make their sides smaller."
            )


def layout_as_json(layout: Layout) -> dict[str, Any]:
    """Only what differs from RAVEN's layout of that name, if there is one."""
    described: dict[str, Any] = {"name": layout.name}
    if layout.name not in TASKS:
        shapes = [component for component in layout.components if not component.is_mesh]
        described = LayoutTable.of(layout.name, shapes).model_dump()
    if layout.has_mesh:
        described["mesh"] = True
    if layout.nuisances != Nuisances():
        described["nuisances"] = layout.nuisances._asdict()
    return described


def layout_from_json(described: Mapping[str, Any]) -> Layout:
    table = dict(described)
    has_mesh, nuisances = table.pop("mesh", False), NuisanceTable(**table.pop("nuisances", {}))
    layout = LayoutTable(**table).layout() if "components" in table else TASKS[table["name"]]
    layout = layout._replace(nuisances=nuisances.nuisances)
    return layout.with_mesh() if has_mesh else layout


def _odd(width: int) -> int:
    if width not in (1, 3, 5):
        raise InputError(f"line_width has {width}. It must be 1, 3 (as in RAVEN) or 5.")
    return width


_Margin = Annotated[StrictInt, Field(ge=0, le=40)]
_Width = Annotated[int, AfterValidator(_odd)]


class NuisanceTable(Table):
    shift: Annotated[StrictInt, Field(ge=0, le=MOST_SHIFT)] = 0
    margin: Annotated[tuple[_Margin, _Margin], *RANGE] = Nuisances().margin
    line_width: Annotated[tuple[_Width, _Width], *RANGE] = Nuisances().line_width

    @property
    def nuisances(self) -> Nuisances:
        return Nuisances(self.shift, self.margin, self.line_width)
