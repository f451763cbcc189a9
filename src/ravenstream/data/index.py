"""The columns of a store's index, and the migration of format 1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ravenstream.raven.rules import NO_RULE
from ravenstream.raven.symbols import RULES_SHAPE
from ravenstream.raven.tasks import TASK_NAMES

Index = NDArray[np.void]


def _row(components: int) -> np.dtype[np.void]:
    return np.dtype(
        [
            ("offset", "<i8"),
            ("size", "<i4"),
            ("digest", "V16"),
            ("task", "<i4"),
            ("split", "i1"),
            ("target", "i1"),
            ("number", "<i8"),
            ("rules", "i1", (components, *RULES_SHAPE[1:])),
            ("uniform", "i1", (components,)),
            ("layout", "<i4"),  # A place in the store's layouts, or -1 without symbols.
            ("entities_offset", "<i8"),
        ]
    )


ROW, ROW_WITH_MESH = _row(2), _row(3)


def without_unused_mesh(index: Index) -> Index:
    """A copy, with the third component's columns only if some puzzle has a mesh."""
    if (index["rules"][:, 2] != NO_RULE).any():
        return index.copy()
    narrow = np.empty(len(index), ROW)
    for name in ROW.names or ():
        narrow[name] = index[name][:, :2] if name in ("rules", "uniform") else index[name]
    return narrow


def from_format_1(index: Index, manifest: dict[str, Any]) -> tuple[Index, dict[str, Any]]:
    """Format 1 knew RAVEN's layouts only, and took any data but PGM to have no column rules."""
    index = index.astype(ROW)  # The same columns in the same order; the layout had one byte.
    rules_known = (index["rules"] != NO_RULE).any(axis=(1, 2, 3)).all()
    is_raven = bool(rules_known) or set(manifest["tasks"]) <= set(TASK_NAMES)
    return index, manifest | {
        "layouts": [{"name": name} for name in TASK_NAMES],
        "column_rules": manifest["column_rules"] or not is_raven,
    }
