"""The `meta_*` arrays of the original generators' `.npz` files."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ravenstream.raven.layouts import MESH_ROW
from ravenstream.raven.rules import COLOR, LAYOUT, NO_RULE, NUMBER, POSITION, SIZE, TYPE
from ravenstream.raven.symbols import EMPTY, RULES_SHAPE, Codes, Symbols
from ravenstream.raven.tasks import TASKS

_STRUCTURE_COLUMNS = (
    *("Singleton", "Left_Right", "Up_Down", "Out_In"),
    *("Left", "Right", "Up", "Down", "Out", "In", "Grid"),
    *dict.fromkeys(component.layout for task in TASKS.values() for component in task.components),
)
_RULES_WITH_MESH = 4 * (MESH_ROW + 1)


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


def successors_meta_arrays(symbols: Symbols, target: int) -> dict[str, NDArray[Any]]:
    """The same as A-I-RAVEN and I-RAVEN-Mesh have them, with rows for a mesh even without one."""
    arrays = meta_arrays(symbols)
    missing = _RULES_WITH_MESH - len(arrays["meta_matrix"])
    return arrays | {
        "meta_matrix": np.pad(arrays["meta_matrix"], ((0, missing), (0, 0))),
        "structure": arrays["structure"].astype(str),
        "meta_answer_mods": changed_attributes(symbols, target).reshape(-1, 5).astype(np.uint8),
    }


def changed_attributes(symbols: Symbols, target: int) -> NDArray[np.bool_]:
    """By candidate and component: whether number, position, type, size and color are changed.

    This is read from the panels, so a change of position does not show beside one of number.
    """
    changed = np.zeros((8, symbols.task.rule_groups, 5), bool)
    for row, span in zip(symbols.task.rows, symbols.task.spans, strict=True):
        panels = symbols.entities[8:, span]
        held = panels[..., 0] != EMPTY
        answer = panels[target, held[target], :3].T.tolist()
        for candidate, (panel, slots) in enumerate(zip(panels, held, strict=True)):
            levels = zip(panel[slots, :3].T.tolist(), answer, strict=True)
            if slots.sum() != held[target].sum():
                found = [True, False, *(not set(new) <= set(old) for new, old in levels)]
            elif (slots != held[target]).any():
                found = [False, True, *(sorted(new) != sorted(old) for new, old in levels)]
            else:
                found = [False, False, *(new != old for new, old in levels)]
            changed[candidate, row] = found
    return changed


def rules_from_meta_matrix(matrix: NDArray[Any]) -> Codes | None:
    """Rules with unknown parameters, or None for a variant whose rules are not RAVEN's."""
    if matrix.ndim != 2 or len(matrix) < 8 or matrix[_RULES_WITH_MESH:].any():
        return None
    used = matrix[: _RULES_WITH_MESH if matrix[8:].any() else 8]
    rows = [_RULE_OF_ROW.get(tuple(row), (NO_RULE, -1, 0)) for row in used.tolist()]
    governed = [
        max(attribute, POSITION) if attribute >= 0 else attribute for _, attribute, _ in rows
    ]
    usual = [POSITION, TYPE, SIZE, COLOR]
    if governed[:8] not in (usual * 2, usual + [NO_RULE] * 4) or governed[8:] not in ([], usual):
        return None
    return np.array(rows, np.int8).reshape(-1, *RULES_SHAPE[1:])
