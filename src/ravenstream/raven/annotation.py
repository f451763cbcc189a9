"""The original generator's descriptions of a puzzle: its XML and its `meta_*` arrays."""

import json
import math
from functools import cache
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from ravenstream.raven import drawing
from ravenstream.raven.checker import with_parameters
from ravenstream.raven.rules import COLOR, LAYOUT, NO_RULE, NUMBER, POSITION, SIZE, TYPE
from ravenstream.raven.symbols import (
    CIRCLE,
    EMPTY,
    ENTITIES_SHAPE,
    RULES_SHAPE,
    Codes,
    Symbols,
)
from ravenstream.raven.tasks import TASKS, Slot

_KINDS = ("Constant", "Progression", "Arithmetic", "Distribute_Three")
_ATTRIBUTES = ("Number/Position", "Number", "Position", "Type", "Size", "Color")
_LEVELS = ("Type", "Size", "Color", "Angle")
_UNIFORM = "3"  # Uniformity has four levels, of which only the last means yes.
_BY_LAYOUTS = {tuple(c.layout for c in task.components): task for task in TASKS.values()}
_STRUCTURE_COLUMNS = (
    *("Singleton", "Left_Right", "Up_Down", "Out_In"),
    *("Left", "Right", "Up", "Down", "Out", "In", "Grid"),
    *dict.fromkeys(layout for layouts in _BY_LAYOUTS for layout in layouts),
)


def _meta_row(kind: int, attribute: int) -> tuple[int, ...]:
    marked = (NUMBER, POSITION) if attribute == LAYOUT else (attribute,)
    return (*(int(k == kind) for k in range(4)), *(int(a in marked) for a in range(1, 6)))


_RULE_OF_ROW = {_meta_row(k, a): (k, a, 0) for k in range(4) for a in range(6)}
_RULE_OF_ROW[(0,) * 9] = (NO_RULE,) * 3


def meta_arrays(symbols: Symbols) -> dict[str, NDArray[Any]]:
    """The keys of an original `.npz` that describe rules and structure."""
    matrix = np.array([_meta_row(k, a) for k, a, _ in symbols.rules.reshape(-1, 3)], np.uint8)
    structure = ["Scene", symbols.task.structure]
    for component in symbols.task.components:
        structure += [component.name, component.layout, "/", "/"]
    return {
        "meta_matrix": matrix,
        "meta_target": matrix.max(axis=0),
        "structure": np.array([*structure, "/", "/"], "S"),
        "meta_structure": np.array([name in structure for name in _STRUCTURE_COLUMNS], np.uint8),
    }


def rules_from_meta_matrix(matrix: NDArray[Any]) -> Codes | None:
    """Rules with unknown parameters, or None for a variant whose rules are not RAVEN's."""
    if matrix.ndim != 2 or len(matrix) < 8 or matrix[8:].any():
        return None
    rows = [_RULE_OF_ROW.get(tuple(row), (NO_RULE, -1, 0)) for row in matrix[:8].tolist()]
    governed = [
        max(attribute, POSITION) if attribute >= 0 else attribute for _, attribute, _ in rows
    ]
    usual = [POSITION, TYPE, SIZE, COLOR]
    if governed not in (usual * 2, usual + [NO_RULE] * 4):
        return None
    return np.array(rows, np.int8).reshape(RULES_SHAPE)


def _box(slot: Slot) -> str:
    return str([*slot, slot.side])


@cache
def _geometry(slot: Slot, shape: int, size: int, angle: int) -> str:
    """The XML attributes that give an entity's tight box and its run-length mask."""
    radius, turn = drawing.extent(slot.side, shape, size), math.radians(drawing.ANGLES[angle])
    if shape == CIRCLE:
        corners = np.array([(-radius, -radius), (radius, radius)], float)
    else:
        to_rows_and_columns = [(-math.sin(turn), math.cos(turn)), (math.cos(turn), math.sin(turn))]
        corners = np.array(drawing.vertices(shape, radius)) @ to_rows_and_columns
    low, high = corners.min(axis=0), corners.max(axis=0)
    outline = 3
    box = np.append(drawing.centre(slot) + (low + high) / 2, high - low + outline) / drawing.SIDE

    covered = drawing.silhouette(slot, shape, size, angle).reshape(-1)
    runs = np.flatnonzero(np.diff(covered, prepend=False, append=False)) + 1
    runs[1::2] -= runs[::2]
    return f'real_bbox="{box.round(4).tolist()}" mask="[{",".join(map(str, runs.tolist()))}]"'


def to_xml(symbols: Symbols) -> str:
    task = symbols.task
    parts = ["<Data><Panels>"]
    for panel in symbols.entities.tolist():
        parts.append(f'<Panel><Struct name="{task.structure}">')
        for place, (component, span) in enumerate(zip(task.components, task.spans, strict=True)):
            held = [
                pair
                for pair in zip(component.slots, panel[span], strict=True)
                if pair[1][0] != EMPTY
            ]
            parts.append(
                f'<Component id="{place}" name="{component.name}">'
                f'<Layout name="{component.layout}" Number="{len(held) - 1}" '
                f'Position="[{", ".join(map(_box, component.slots))}]" '
                f'Uniformity="{_UNIFORM if symbols.uniform[place] else 0}">'
            )
            parts += [
                f'<Entity bbox="{_box(slot)}" {_geometry(slot, shape, size, angle)} '
                f'Type="{shape}" Size="{size}" Color="{color}" Angle="{angle}" />'
                for slot, (shape, size, color, angle) in held
            ]
            parts.append("</Layout></Component>")
        parts.append("</Struct></Panel>")
    parts.append("</Panels><Rules>")
    for place, rules in enumerate(symbols.rules[: len(task.components)].tolist()):
        lines = (
            f'<Rule name="{_KINDS[kind]}" attr="{_ATTRIBUTES[attribute]}" value="{parameter}" />'
            for kind, attribute, parameter in rules
        )
        parts.append(f'<Rule_Group id="{place}">{"".join(lines)}</Rule_Group>')
    return "".join([*parts, "</Rules></Data>"])


def from_xml(text: bytes | str) -> Symbols | None:
    """The symbols, or None if the XML is outside RAVEN's grammar, as later variants' is.

    Raises `ElementTree.ParseError` if it is not XML.
    """
    root = ElementTree.fromstring(text)
    try:
        symbols = _parse(root)
    except (LookupError, ValueError, TypeError, OverflowError):
        return None
    return symbols._replace(rules=with_parameters(symbols)) if symbols.is_in_grammar() else None


@cache
def _slot_of(task: str, box: str) -> int:
    return TASKS[task].slots.index(Slot(*json.loads(box)[:3]))


def _parse(root: ElementTree.Element) -> Symbols:
    panels = root.findall("Panels/Panel")
    layouts = list(panels[0].iter("Layout"))
    task = _BY_LAYOUTS[tuple(layout.attrib["name"] for layout in layouts)]
    entities = np.full(ENTITIES_SHAPE, EMPTY, np.int8)
    for panel, slots in zip(panels, entities, strict=True):
        for entity in panel.iter("Entity"):
            found = entity.attrib
            slots[_slot_of(task.name, found["bbox"])] = [int(found[name]) for name in _LEVELS]
    rules, uniform = np.full(RULES_SHAPE, NO_RULE, np.int8), np.full(2, -1, np.int8)
    for place, (layout, group) in enumerate(zip(layouts, root.findall("Rules/*"), strict=True)):
        uniform[place] = layout.attrib["Uniformity"] == _UNIFORM
        rules[place] = [
            (_KINDS.index(rule["name"]), _ATTRIBUTES.index(rule["attr"]), int(rule.get("value", 0)))
            for rule in (element.attrib for element in group)
        ]
    return Symbols(task, entities, rules, uniform)
