"""Finds the objects in a puzzle's panels: compact shapes, filled or outlined, alone or nested.

An object is a peak of the distance to the paper, which parts shapes that touch and ignores lines.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ravenstream.models.silhouettes import LEAST_RADIUS, NEIGHBOURS, sample, silhouettes
from ravenstream.raven.symbols import Grey

Floats = NDArray[np.float32]

ZOOM = 2
"""Panels are enlarged first, so that a gap or a hole of under a pixel survives the threshold."""
ANGLES = 40
_GAP = 4
_MOST_PEAKS = 1024
_LEVELS_A_PIXEL = 3.1
_STEPS = 20
# A triangle's corners, the farthest of any regular shape, lie at twice its inscribed radius.
_STEP_RADII = np.linspace(0.55, 2.45, _STEPS, dtype=np.float32)
_RAYS = np.exp(2j * np.pi * np.arange(ANGLES) / ANGLES).astype(np.complex64)
_DIAGONALS = _RAYS[ANGLES // 8 :: ANGLES // 4]


class Objects(NamedTuple):
    """One row an object. Lengths are in enlarged pixels, and a place is x + iy."""

    panel: NDArray[np.int64]
    centre: NDArray[np.complex64]
    outline: Floats
    """The distance from its centre to its edge, along each of `ANGLES` rays."""
    fill: Floats
    """The ink inside it, from 0 to 1."""
    container: NDArray[np.int64]
    """The row of the object that it lies in, or −1."""


def _sheet(panels: Grey) -> Grey:
    """The panels' ink, enlarged, one below another with paper around each."""
    ink = np.pad(255 - panels, ((0, 0), (_GAP // 2, _GAP // 2), (_GAP // 2, _GAP // 2)))
    sheet = ink.reshape(-1, ink.shape[-1])
    return np.asarray(cv2.resize(sheet, None, fx=ZOOM, fy=ZOOM, interpolation=cv2.INTER_CUBIC))


def _peaks(silhouette: Grey) -> tuple[NDArray[np.complex64], Floats]:
    """The centres and radii of the largest inscribed circles, no two of which overlap much."""
    depth = cv2.distanceTransform(silhouette, cv2.DIST_L2, 5)
    # In bytes, which are several times faster to search.
    levels = cv2.convertScaleAbs(depth, alpha=_LEVELS_A_PIXEL)
    highest = cv2.dilate(levels, np.ones((7, 7), np.uint8))
    is_peak = (levels == highest) & (levels >= round(_LEVELS_A_PIXEL * LEAST_RADIUS))
    rows, columns = np.divmod(np.flatnonzero(is_peak), depth.shape[1])
    order = np.argsort(-depth[rows, columns], kind="stable")[:_MOST_PEAKS]
    centres, radii = (columns + 1j * rows)[order].astype(np.complex64), depth[rows, columns][order]
    covered = np.abs(centres[:, None] - centres) < 0.75 * (radii[:, None] + radii)
    kept = ~np.tril(covered, -1).any(1)
    return centres[kept], radii[kept]


def _stop_at_neighbours(outlines: Floats, centres: NDArray[np.complex64], radii: Floats) -> None:
    """Where two objects touch, a ray would run on through the other's inscribed circle."""
    offsets = centres - centres[:, None]
    is_near = np.abs(offsets) < 2 * radii[:, None] + radii
    own, other = np.nonzero(is_near & (offsets != 0) & (radii > 0.35 * radii[:, None]))
    along = offsets[own, other, None] * _RAYS.conj()
    half_chords = radii[other, None] ** 2 - along.imag**2
    entries = along.real - np.sqrt(half_chords.clip(0))
    entries[(half_chords < 0) | (along.real < 0)] = np.inf
    np.minimum.at(outlines, own, np.maximum(entries, radii[own, None]))


def _extent(outlines: Floats, rows: NDArray[np.int64], offsets: NDArray[np.complex64]) -> Floats:
    """How far these objects reach in the directions of `offsets`."""
    return outlines[rows, np.rint(np.angle(offsets) * ANGLES / (2 * np.pi)).astype(int) % ANGLES]


def _measure(ink: Grey, silhouette: Grey) -> tuple[NDArray[np.complex64], Floats]:
    """Each object's centre and outline, to a fraction of a pixel."""
    centres, radii = _peaks(silhouette)
    if not len(centres):
        return centres, np.zeros((0, ANGLES), np.float32)
    # Solid inside, and with the ink's own soft edge.
    solid = cv2.max(cv2.erode(silhouette, NEIGHBOURS) * 255, cv2.convertScaleAbs(ink, alpha=1.3))
    for is_last in (False, True):
        lengths = radii[:, None] * _STEP_RADII
        points = centres[:, None, None] + lengths[:, :, None] * _RAYS
        inside = np.minimum.accumulate(sample(solid, points), axis=1)
        step = lengths[:, 1:2] - lengths[:, :1]
        outlines = lengths[:, :1] + step * (inside.sum(1) - 0.5)
        _stop_at_neighbours(outlines, centres, radii)
        if not is_last:
            centres = centres + 2 * (outlines @ _RAYS) / ANGLES
    # A peak in a corner, on a thick line, or where two shapes touch is no object.
    offsets = centres[:, None] - centres
    on_a_larger = (
        np.abs(offsets) < _extent(outlines, np.arange(len(centres)), offsets) + 0.6 * radii[:, None]
    )
    is_lopsided = np.abs(np.fft.rfft(outlines)[:, 1:3]).sum(1) > 0.11 * outlines.sum(1)
    kept = ~np.tril(on_a_larger, -1).any(1) & ~is_lopsided
    return centres[kept], outlines[kept]


def find_objects(panels: Grey) -> Objects:
    ink = _sheet(panels)
    whole, innermost = silhouettes(ink)
    centres, outlines = _measure(ink, whole)
    container = np.full(len(centres), -1)
    if innermost is not None and len(centres):
        inner_centres, inner_outlines = _measure(ink, innermost)
        radii = outlines.mean(1)
        nearest = (np.abs(inner_centres[:, None] - centres) / radii).argmin(1)
        nested = inner_outlines.mean(1) < 0.75 * radii[nearest]
        offsets = inner_centres - centres[nearest]
        nested &= np.abs(offsets) < 0.8 * _extent(outlines, nearest, offsets)
        centres = np.concatenate([centres, inner_centres[nested]])
        outlines = np.concatenate([outlines, inner_outlines[nested]])
        container = np.concatenate([container, nearest[nested]])
    fill = np.zeros(len(centres), np.float32)
    if len(centres):
        # Off the middle and the axes, where a ruling may have been, yet clear of the outline.
        inscribed = outlines.min(1, keepdims=True)
        reach = np.maximum(0.15 * inscribed, 0.6 * inscribed - 3)
        fill = np.median(sample(ink, centres[:, None] + reach * _DIAGONALS), 1)
    # What lies at the middle of a container is its contents.
    fill[container[container >= 0]] = 0
    side = ink.shape[1]
    panel = (centres.imag // side).astype(np.int64).clip(0, len(panels) - 1)
    return Objects(
        panel, (centres - 1j * side * panel).astype(np.complex64), outlines, fill, container
    )
