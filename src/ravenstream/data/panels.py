"""The one place where pixels are validated and brought to the 80×80 that models see."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ravenstream.errors import InputError
from ravenstream.raven.symbols import Grey

SIDE = 80
PUZZLE_SHAPE = (16, SIDE, SIDE)
ACCEPTED_SHAPES = (PUZZLE_SHAPE, (16, 2 * SIDE, 2 * SIDE))


def as_panels(array: ArrayLike) -> Grey:
    """Grey levels (...,16,160,160) or (...,16,80,80) of any numeric type to uint8 (...,16,80,80).

    Large panels are shrunk with `INTER_CUBIC`; 255 is paper.
    """
    grey = _as_grey(array)
    if grey.shape[-1] == SIDE:
        return np.array(grey, order="C")
    small = np.empty((*grey.shape[:-2], SIDE, SIDE), np.uint8)
    large = grey.reshape(-1, 2 * SIDE, 2 * SIDE)
    for source, into in zip(large, small.reshape(-1, SIDE, SIDE), strict=True):
        cv2.resize(source, (SIDE, SIDE), into, interpolation=cv2.INTER_CUBIC)
    return small


def _as_grey(array: ArrayLike) -> Grey:
    try:
        values = np.asarray(array)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"The panels are not one array of numbers: {error}") from error
    if values.shape[-3:] not in ACCEPTED_SHAPES:
        raise InputError(
            f"The panels have shape {values.shape}. A puzzle is (16, 160, 160) or (16, 80, 80): "
            "eight context panels, then eight candidates."
        )
    if values.dtype.kind not in "uif":
        raise InputError(f"The panels have type {values.dtype}. Give grey levels from 0 to 255.")
    if values.dtype == np.uint8 or not values.size:
        return values.astype(np.uint8, copy=False)
    if not np.isfinite(values).all():
        raise InputError("The panels have NaN or infinite pixels. Give grey levels from 0 to 255.")
    lightest = values.max(axis=(-3, -2, -1))
    if values.min() < 0 or lightest.max() > 255:
        raise InputError(
            f"The pixels run from {values.min():g} to {lightest.max():g}. "
            "Give grey levels from 0 to 255."
        )
    if lightest.min() <= 1:
        raise InputError(
            "A puzzle's pixels all lie between 0 and 1, which would be black. Give grey levels "
            "from 0 to 255, with 255 for paper; for model input x, that is 255 * (1 - x)."
        )
    return np.rint(values).astype(np.uint8)


def as_target(value: ArrayLike) -> int:
    """The place of the right candidate, from a scalar or a one-element array."""
    target = np.asarray(value)
    if target.size != 1 or target.dtype.kind not in "uif" or target.item() not in range(8):
        shown = repr(target.item()) if target.size == 1 else f"an array of shape {target.shape}"
        raise InputError(f"The target is {shown}. It must be one whole number from 0 to 7.")
    return int(target.item())
