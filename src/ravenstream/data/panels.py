"""The one place where pixels are validated and brought to the grey 80×80 that models see."""

import warnings
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from ravenstream.data.pixels import CONVERSIONS, PAPER, Changes, as_bytes, without_colour
from ravenstream.errors import InputError
from ravenstream.raven.symbols import Grey

SIDE = 80
PUZZLE_SHAPE = (16, SIDE, SIDE)
LEAST_SIDE, MOST_SIDE = 20, 4096

_CHANNELS = range(1, 5)  # Grey, grey and alpha, RGB, RGBA.
# Along the diagonals, near enough to the corners to miss RAVEN's entities, but inside a frame.
_INSETS = np.array([1.5, 2.5, 3.5, 4.5]) / SIDE
_warned: Changes = set()


def as_panels(array: ArrayLike) -> Grey:
    """Puzzles (...,16,S,S) as uint8 (...,16,80,80), where 255 is paper.

    Panels may have a channel axis before or after S,S, and any range that docs/data.md lists.
    Each kind of conversion gives one warning in a process.
    """
    changes: Changes = set()
    panels = converted(array, changes)
    warn_once(changes)
    return panels


def warn_once(changes: Changes) -> None:
    for kind in sorted(changes - _warned):
        _warned.add(kind)
        warnings.warn(f"{CONVERSIONS[kind]}.", stacklevel=3)


def puzzle_axes(shape: tuple[int, ...]) -> int:
    """How many of the last axes make one puzzle: 3, or 4 with a channel axis."""
    if len(shape) > 3 and shape[-4] == 16 and shape[-1] in _CHANNELS:
        axes, (height, width) = 4, shape[-3:-1]
    elif len(shape) > 3 and shape[-4] == 16 and shape[-3] in _CHANNELS:
        axes, (height, width) = 4, shape[-2:]
    elif len(shape) > 2 and shape[-3] == 16:
        axes, (height, width) = 3, shape[-2:]
    else:
        axes, height, width = 0, 0, 0
    if not axes or height != width:
        raise InputError(
            f"The panels have shape {shape}. A puzzle is (16, S, S), (16, S, S, C) or "
            "(16, C, S, S): eight context panels, then eight candidates, all square."
        )
    check_size(height, width)
    return axes


def check_size(height: int, width: int) -> None:
    if min(height, width) < LEAST_SIDE or max(height, width) > MOST_SIDE:
        raise InputError(
            f"A panel has {width:,}×{height:,} pixels. Its sides must be from {LEAST_SIDE} to "
            f"{MOST_SIDE:,}."
        )


def converted(array: ArrayLike, changes: Changes) -> Grey:
    """`as_panels`, which adds to `changes` and does not warn."""
    try:
        values = np.asarray(array)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"The panels are not one array of numbers: {error}") from error
    axes = puzzle_axes(values.shape)
    if values.dtype.kind not in "buif":
        raise InputError(f"The panels have type {values.dtype}. Give grey levels from 0 to 255.")
    if axes == 3 and _is_clean(values):
        return np.array(values, order="C") if values.shape[-1] == SIDE else _cubic(values)
    small = np.empty((*values.shape[:-axes], *PUZZLE_SHAPE), np.uint8)
    for place in np.ndindex(values.shape[:-axes]):
        puzzle = as_bytes(values[place], changes)
        small[place] = from_grey(puzzle if axes == 3 else _one_channel(puzzle, changes), changes)
    return small


def _is_clean(values: NDArray[Any]) -> bool:
    """Whether these are bytes of a usual size on light paper, which need no further look."""
    side = values.shape[-1]
    if values.dtype != np.uint8 or side not in (SIDE, 2 * SIDE):
        return False
    inset = 5 * side // (2 * SIDE)
    return bool(values[..., inset, inset].min(initial=PAPER) > 127)


def _one_channel(puzzle: Grey, changes: Changes) -> Grey:
    if puzzle.shape[-1] not in _CHANNELS:
        puzzle = np.moveaxis(puzzle, 1, -1)
    _, side, _, channels = puzzle.shape
    if channels == 1:
        return puzzle[..., 0]
    tall = Image.fromarray(puzzle.reshape(-1, side, channels))
    return without_colour(tall, changes).reshape(16, side, side)


def from_grey(panels: Grey | Sequence[Grey], changes: Changes) -> Grey:
    """Sixteen grey panels, of any sizes, as a puzzle."""
    # Inverting comes before resizing, which rounds, so that a negative gives the very same pixels.
    if _is_ink(panels):
        changes.add("ink")
        panels = [np.invert(panel) for panel in panels]
    return np.array([_resized(_squared(panel, changes), changes) for panel in panels])


def _corners(panel: Grey) -> Grey:
    rows, columns = ((_INSETS * side).astype(int) for side in panel.shape[-2:])
    return panel[..., [rows, rows, ~rows, ~rows], [columns, ~columns, columns, ~columns]]


def _is_ink(panels: Grey | Sequence[Grey]) -> bool:
    """Whether the background is dark, with something lighter on it."""
    corners = _corners(panels) if isinstance(panels, np.ndarray) else [*map(_corners, panels)]
    is_dark = np.mean(np.less(corners, 80)) > 0.6
    return bool(is_dark) and any(panel.max() > 127 for panel in panels)


def _squared(panel: Grey, changes: Changes) -> Grey:
    if panel.shape[0] == panel.shape[1]:
        return panel
    changes.add("padded")
    lacking = [max(panel.shape) - side for side in panel.shape]
    paper = int(np.median(_corners(panel)))
    return np.pad(panel, [(gap // 2, gap - gap // 2) for gap in lacking], constant_values=paper)


def _resized(panel: Grey, changes: Changes) -> Grey:
    if len(panel) not in (SIDE, 2 * SIDE):
        changes.add("resized")
    if len(panel) > 2 * SIDE:  # Cubic resizing alone would skip over thin lines.
        larger = cv2.resize(panel, (2 * SIDE, 2 * SIDE), interpolation=cv2.INTER_AREA)
        panel = np.asarray(larger, np.uint8)
    return panel if len(panel) == SIDE else _cubic(panel)


def _cubic(panels: Grey) -> Grey:
    small = np.empty((*panels.shape[:-2], SIDE, SIDE), np.uint8)
    large = panels.reshape(-1, *panels.shape[-2:])
    for source, into in zip(large, small.reshape(-1, SIDE, SIDE), strict=True):
        cv2.resize(source, (SIDE, SIDE), into, interpolation=cv2.INTER_CUBIC)
    return small


def as_target(value: ArrayLike) -> int:
    """The place of the right candidate, from a scalar or a one-element array."""
    target = np.asarray(value)
    if target.size != 1 or target.dtype.kind not in "uif" or target.item() not in range(8):
        shown = repr(target.item()) if target.size == 1 else f"an array of shape {target.shape}"
        raise InputError(f"The target is {shown}. It must be one whole number from 0 to 7.")
    return int(target.item())
