"""Pixels of any range and colour as grey levels from 0 to 255."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ravenstream.errors import InputError
from ravenstream.raven.symbols import Grey

PAPER = 255

CONVERSIONS = {
    "colour": "Colour was turned to grey",
    "transparency": "Transparent pixels were taken for paper",
    "unit": "Pixels from 0 to 1 were scaled to 0 to 255",
    "16-bit": "Pixels of 16 bits were scaled to 0 to 255",
    "clipped": "Pixels a little outside their range, as resizing leaves them, were clipped",
    "ink": "Panels with a dark background were inverted, as the background is paper",
    "padded": "Panels that are not square were padded with paper",
    "resized": "Panels that are neither 160×160 nor 80×80 were resized",
}
Changes = set[str]
"""Keys of `CONVERSIONS`, to which a function adds what it does."""

_OVERSHOOT = 0.35  # The most that cubic and Lanczos resizing add at a sharp corner, of the range.


def as_bytes(values: NDArray[Any], changes: Changes) -> Grey:
    """One puzzle's levels from 0 to 255, whichever range they came in."""
    if values.dtype == np.uint8 and values.max() > 1:
        return values
    if values.dtype == np.float16:  # NumPy computes with it many times more slowly.
        values = values.astype(np.float32)
    least, most = float(values.min()), float(values.max())
    if not np.isfinite([least, most]).all():
        raise InputError("The panels have NaN or infinite pixels. Give grey levels from 0 to 255.")
    is_float = values.dtype.kind == "f"
    if not is_float and least >= 0 and 1 << 15 <= most < 1 << 16:
        changes.add("16-bit")
        return (values >> 8).astype(np.uint8)
    slack = _OVERSHOOT * is_float
    is_flat_bytes = values.dtype == np.uint8 and least == most
    top = 1 if most <= 1 + slack and not is_flat_bytes else PAPER
    # Overshoot leaves the lightest pixel near the top; subtracting a mean does not.
    floor = -slack * top if most > 0.95 * top else -0.5 * top / PAPER
    if least < floor or most > (1 + slack) * top:
        raise InputError(
            f"The pixels run from {least:g} to {most:g}. Give levels from 0 to 1, to 255 or, as "
            "integers, to 65,535, and undo any normalisation."
        )
    if top == 1:
        changes.add("unit")
        values = np.multiply(values, PAPER, dtype=np.float32)
    if is_float:
        values = np.rint(values)
        if min(least, top - most) * PAPER / top < -0.5:
            changes.add("clipped")
        values.clip(0, PAPER, out=values)
    return values.astype(np.uint8)


def without_colour(image: Image.Image, changes: Changes) -> Grey:
    """The grey levels of an 8-bit image, laid on paper where it is transparent."""
    if image.mode not in ("1", "L", "LA"):
        changes.add("colour")
    if not image.has_transparency_data:
        return np.asarray(image.convert("L"))
    grey, alpha = image.convert("RGBA").convert("LA").split()
    if np.asarray(alpha).min() == PAPER:
        return np.asarray(grey)
    changes.add("transparency")
    paper = Image.new("L", image.size, PAPER)
    paper.paste(grey, mask=alpha)
    laid = np.asarray(paper)
    # White ink on nothing would vanish on white paper. Its opacity is the drawing.
    return laid if laid.min() < PAPER else np.invert(np.asarray(alpha))
