"""Picture files as grey levels."""

import io
from collections.abc import Iterable
from functools import cache

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from ravenstream.data.panels import MOST_SIDE, check_size, from_grey
from ravenstream.data.pixels import Changes, as_bytes, without_colour
from ravenstream.errors import InputError
from ravenstream.raven.symbols import Grey

KIND = "a picture"
# Pillow only recognises these, or has another program run them.
_NOT_DECODED = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"}


@cache
def picture_suffixes() -> dict[str, str]:
    """Each suffix of a picture that Pillow reads, with its format."""
    known = Image.registered_extensions().items()
    return {suffix: kind for suffix, kind in known if kind in Image.OPEN.keys() - _NOT_DECODED}


@cache
def _formats() -> list[str]:
    return list(dict.fromkeys(["PNG", "JPEG", *picture_suffixes().values()]))


def decode(content: bytes, changes: Changes) -> Grey:
    """One picture, upright and at its own size, which is tested before any pixel is decoded."""
    try:
        image = Image.open(io.BytesIO(content), formats=_formats())
    except Image.DecompressionBombError as error:
        raise InputError(f"{error} A panel's sides must be at most {MOST_SIDE:,}.") from error
    except UnidentifiedImageError as error:
        raise ValueError("its format is unknown") from error
    with image:
        check_size(image.height, image.width)
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I") or image.mode == "F":
            return as_bytes(np.asarray(image), changes)
        return without_colour(image, changes)


def as_puzzle(pictures: Iterable[Grey], changes: Changes) -> tuple[Grey, int]:
    """Sixteen decoded pictures as a puzzle, and the first one's longer side."""
    panels = list(pictures)
    if all(panel.max() <= 1 for panel in panels):
        changes.add("unit")
        panels = [panel * np.uint8(255) for panel in panels]
    return from_grey(panels, changes), max(panels[0].shape)
