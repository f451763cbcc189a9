"""The original generators' XML for a puzzle."""

import json
import math
from collections.abc import Callable
from functools import cache, lru_cache
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

import numpy as np
from numpy.typing import NDArray

from ravenstream.raven import drawing
from ravenstream.raven.checker import with_parameters
from ravenstream.raven.layouts import LINE, MESH, MESH_LINES, Component, Layout, Slot
from ravenstream.raven.meta_arrays import changed_attributes
from ravenstream.raven.own_layouts import layout_as_json, layout_from_json
from ravenstream.raven.rules import NO_RULE, NUMBER
from ravenstream.raven.symbols import CIRCLE, EMPTY, RULES_SHAPE, Symbols
from ravenstream.raven.tasks import TASKS

_KINDS = ("Constant", "Progression", "Arithmetic", "Distribute_Three")
_ATTRIBUTES = ("Number/Position", "Number", "Position", "Type", "Size", "Color")
_LEVELS = ("Type", "Size", "Color", "Angle")
_UNIFORM = "3"  # Uniformity has four levels, of which only the last means yes.
_BY_LAYOUT_NAMES = {
    tuple(component.layout for component in task.components): task
    for plain in TASKS.values()
    for task in (plain, plain.with_mesh())
}


@cache
def _boxes(component: Component) -> list[list[float]]:
    """A shape's slot is its centre, height and width; a line's is its two ends."""
    if component == MESH:
        return [list(line) for line in MESH_LINES]
    return [[*slot, slot.side] for slot in component.slots]


@cache
def _geometry(slot: Slot, shape: int, size: int, angle: int) -> str:
    """The XML attributes that give an entity's tight box and its run-length mask."""
    covered = drawing.silhouette(slot, shape, size, angle)
    if shape == LINE:
        lengths = [covered.any(axis=axis).sum() / drawing.SIDE for axis in (1, 0)]
        return _box_and_mask(np.array([slot.y, slot.x, *lengths]), covered)
    radius, turn = drawing.extent(slot.side, shape, size), math.radians(drawing.ANGLES[angle])
    if shape == CIRCLE:
        corners = np.array([(-radius, -radius), (radius, radius)], float)
    else:
        to_rows_and_columns = [(-math.sin(turn), math.cos(turn)), (math.cos(turn), math.sin(turn))]
        corners = np.array(drawing.vertices(shape, radius)) @ to_rows_and_columns
    low, high = corners.min(axis=0), corners.max(axis=0)
    outline = 3
    box = np.append(drawing.centre(slot) + (low + high) / 2, high - low + outline) / drawing.SIDE
    return _box_and_mask(box, covered)


def _box_and_mask(box: NDArray[np.float64], covered: NDArray[np.bool_]) -> str:
    runs = np.flatnonzero(np.diff(covered.reshape(-1), prepend=False, append=False)) + 1
    runs[1::2] -= runs[::2]
    return f'real_bbox="{box.round(4).tolist()}" mask="[{",".join(map(str, runs.tolist()))}]"'


def to_xml(symbols: Symbols, changes_from: int | None = None) -> str:
    """With `changes_from`, the target, it also lists how each candidate differs from that one."""
    task = symbols.task
    is_original = task in _BY_LAYOUT_NAMES.values()
    layout = "" if is_original else f" layout={quoteattr(json.dumps(layout_as_json(task)))}"
    parts = [f"<Data{layout}><Panels>"]
    for panel in symbols.entities.tolist():
        parts.append(f'<Panel><Struct name="{task.structure}">')
        for place, (component, span, row) in enumerate(
            zip(task.components, task.spans, task.rows, strict=True)
        ):
            boxes = _boxes(component)
            held = [
                one
                for one in zip(panel[span], component.slots, boxes, strict=True)
                if one[0][0] != EMPTY
            ]
            parts.append(
                f'<Component id="{place}" name="{component.name}">'
                f'<Layout name="{component.layout}" Number="{len(held) - 1}" Position="{boxes}" '
                f'Uniformity="{_UNIFORM if symbols.uniform[row] else 0}">'
            )
            parts += [
                f'<Entity bbox="{box}" {_geometry(slot, shape, size, angle)} '
                f'Type="{shape}" Size="{size}" Color="{color}" Angle="{angle}" />'
                for (shape, size, color, angle), slot, box in held
            ]
            parts.append("</Layout></Component>")
        parts.append("</Struct></Panel>")
    parts.append("</Panels><Rules>")
    for place, rules in enumerate(symbols.rules[task.rows].tolist()):
        lines = (
            f'<Rule name="{_KINDS[kind]}" attr="{_ATTRIBUTES[attribute]}" value="{parameter}" />'
            for kind, attribute, parameter in rules
        )
        parts.append(f'<Rule_Group id="{place}">{"".join(lines)}</Rule_Group>')
    parts.append("</Rules>")
    if changes_from is not None:
        parts.append(_modified_attributes(symbols, changes_from))
    return "".join([*parts, "</Data>"])


def _modified_attributes(symbols: Symbols, target: int) -> str:
    section = ElementTree.Element("Modified_attributes")
    for number, changed in enumerate(changed_attributes(symbols, target)):
        candidate = ElementTree.SubElement(section, "Candidate", id=str(number))
        for place, column in np.argwhere(changed[symbols.task.rows]).tolist():
            name = _ATTRIBUTES[NUMBER + column]
            ElementTree.SubElement(candidate, "Attribute", component_id=str(place), name=name)
    return ElementTree.tostring(section, encoding="unicode")


def from_xml(text: bytes | str) -> Symbols | None:
    """The symbols, or None if the XML is outside the grammar of RAVEN and its mesh.

    Raises `ElementTree.ParseError` if it is not XML.
    """
    root = ElementTree.fromstring(text)
    try:
        symbols = _parse(root)
    except (LookupError, ValueError, TypeError, OverflowError):
        return None
    return symbols._replace(rules=with_parameters(symbols)) if symbols.is_in_grammar() else None


@lru_cache(256)
def _layout(described: str) -> Layout:
    return layout_from_json(json.loads(described))


@lru_cache(256)
def _slots_by_box(task: Layout) -> Callable[[str], int]:
    boxes = [box for component in task.components for box in _boxes(component)]
    return lru_cache(64)(lambda box: boxes.index(json.loads(box)))


def _parse(root: ElementTree.Element) -> Symbols:
    panels = root.findall("Panels/Panel")
    layouts = list(panels[0].iter("Layout"))
    names = tuple(layout.attrib["name"] for layout in layouts)
    task = _layout(root.attrib["layout"]) if "layout" in root.attrib else _BY_LAYOUT_NAMES[names]
    entities, slot_of = np.full(task.entities_shape, EMPTY, np.int8), _slots_by_box(task)
    for panel, slots in zip(panels, entities, strict=True):
        for entity in panel.iter("Entity"):
            found = entity.attrib
            slots[slot_of(found["bbox"])] = [int(found[name]) for name in _LEVELS]
    rules = np.full((task.rule_groups, *RULES_SHAPE[1:]), NO_RULE, np.int8)
    uniform = np.full(task.rule_groups, -1, np.int8)
    for row, layout, group in zip(task.rows, layouts, root.findall("Rules/*"), strict=True):
        uniform[row] = layout.attrib["Uniformity"] == _UNIFORM
        rules[row] = [
            (_KINDS.index(rule["name"]), _ATTRIBUTES.index(rule["attr"]), int(rule.get("value", 0)))
            for rule in (element.attrib for element in group)
        ]
    return Symbols(task, entities, rules, uniform)
