"""Files that hold a whole task as symbols, row k being puzzle k."""

import json
from collections.abc import Iterator

import numpy as np

from ravenstream.data.readers.npz import Arrays
from ravenstream.errors import InputError
from ravenstream.raven.layouts import Layout
from ravenstream.raven.own_layouts import layout_from_json
from ravenstream.raven.symbols import RULES_SHAPE, Symbols, first_fault
from ravenstream.raven.tasks import raven_task

_BLOCK = 10_000


def _layout(stem: str, arrays: Arrays) -> Layout:
    """The layout that the file records, or else RAVEN's that it is named after."""
    if "layout" not in arrays.keys:
        return raven_task(stem)
    try:
        return layout_from_json(json.loads(str(arrays["layout"])))
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"Its key 'layout' is not a layout ({error}). Generate it again."
        ) from error


def read_symbols(stem: str, arrays: Arrays) -> Iterator[tuple[Symbols, int, int]]:
    """Each puzzle with its target and number, once the whole file has proved sound."""
    task = _layout(stem, arrays)
    shapes = {
        "entities": task.entities_shape,
        "rules": (task.rule_groups, *RULES_SHAPE[1:]),
        "uniform": (task.rule_groups,),
        "target": (),
    }
    found = {key: arrays[key] for key in shapes}
    count = found["target"].size
    for key, array in found.items():
        if array.shape != (wanted := (count, *shapes[key])) or array.dtype.kind not in "iub":
            raise InputError(
                f"Its array {key!r} is {array.dtype} of shape {array.shape}. "
                f"Save it as integers of shape {wanted}."
            )
    entities, rules, uniform, targets = found.values()
    if not count:
        raise InputError("The file holds no puzzles. Remove it.")
    if (wrong := np.flatnonzero((targets < 0) | (targets > 7))).size:
        raise InputError(f"The target of row {wrong[0]} is {targets[wrong[0]]}. It must be 0 to 7.")
    for start in range(0, count, _BLOCK):
        if fault := first_fault(
            task, *(a[start : start + _BLOCK] for a in (entities, rules, uniform))
        ):
            raise InputError(
                f"Row {start + fault[0]} is not a puzzle of {task.name}: {fault[1]}. "
                "Check that the file is named after its task."
            )
    return (
        (Symbols(task, *(a[k].astype(np.int8) for a in (entities, rules, uniform))), int(target), k)
        for k, target in enumerate(targets)
    )
