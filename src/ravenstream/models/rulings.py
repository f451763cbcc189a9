"""Finds level and upright lines that are drawn across a puzzle's panels, and rubs them out.

An outline never stops, so a straight line that does is a ruling. Where such lines lie and end in
the context gives a lattice, the same along both axes. A panel has some of its edges.
"""

from itertools import pairwise, product

import cv2
import numpy as np
from numpy.typing import NDArray

from ravenstream.raven.symbols import Grey

_DARK = 170
_SHORTEST = 18
_BORDER = 4
_LONGEST_TOUCH = 9
# Around the end of a line that points right: the line itself, and where there must be none.
_LINE = np.pad(np.ones((1, _SHORTEST), np.uint8), ((0, 0), (0, _SHORTEST - 1)))
_AROUND = np.ones((7, 9), np.uint8)
_AROUND[2:5, :6] = 0


def _free_ends(ink: Grey) -> list[tuple[float, float, float]]:
    """Of level lines: the row of each, the column at which it stops, and its darkness."""
    side = ink.shape[1]
    sheet = np.pad(ink, ((0, 0), (_BORDER,) * 2, (_BORDER,) * 2)).reshape(-1, side + 2 * _BORDER)
    dark, found = (sheet > _DARK).view(np.uint8), []
    for way in (1, -1):
        line, around = (np.ascontiguousarray(kernel[:, ::way]) for kernel in (_LINE, _AROUND))
        is_end = cv2.erode(dark, line) > cv2.dilate(dark, around)
        for row, column in np.argwhere(is_end).tolist():
            if not dark[row, column + way] and _BORDER < column < side + _BORDER - 1:
                across = sheet[row - 2 : row + 3, column - 3 * way].astype(float)
                across -= across.min()
                middle = row % sheet.shape[1] + across @ np.arange(-2, 3) / (across.sum() + 1)
                end = column - 0.25 * way
                found.append((middle - _BORDER, end - _BORDER, float(sheet[row, column - 3 * way])))
    return found


def _lattice(context: Grey) -> tuple[list[float], float]:
    """Where its lines lie, and how dark they are."""
    ends = np.array([*_free_ends(context), *_free_ends(context.transpose(0, 2, 1))])
    if len(ends) < 2:
        return [], 0
    places = np.sort(ends[:, :2], axis=None)
    lines = []
    for cluster in np.split(places, np.flatnonzero(np.diff(places) > 2) + 1):
        # A line's own row is known more exactly than its end.
        rows = np.intersect1d(cluster, ends[:, 0])
        lines.append(float(np.median(rows if len(rows) else cluster)))
    is_regular = np.diff(lines).min(initial=_SHORTEST) >= _SHORTEST
    return lines if is_regular else [], float(np.median(ends[:, 2]))


def _along(operation: int, rows: Grey, length: int) -> Grey:
    kernel = np.ones((1, length), np.uint8)
    return np.asarray(cv2.morphologyEx(rows, operation, kernel, borderValue=(0,)))


def _bridged(above: Grey, below: Grey) -> Grey:
    """(panels, 2, columns): the two rows between these, as the shapes that cross them would be."""
    reach, width = 4, above.shape[1]
    padded = [np.pad(row, ((0, 0), (reach, reach))) for row in (above, below)]
    rows = np.zeros((len(above), 2, width), np.uint8)
    for drift, row in product(range(-reach, reach + 1), range(2)):
        left = reach - round(drift * (row + 1) / 3)
        both = np.minimum(padded[0][:, left:][:, :width], padded[1][:, left + drift :][:, :width])
        np.maximum(rows[:, row], both, out=rows[:, row])
    # An outline with none opposite to it runs along the line for a while, or turns within it.
    upper, lower = ((row > 2 * _DARK // 3).view(np.uint8) for row in (above, below))
    alone = (upper > _along(cv2.MORPH_DILATE, lower, 5)) | (
        lower > _along(cv2.MORPH_DILATE, upper, 5)
    )
    touching = _along(cv2.MORPH_CLOSE, alone.view(np.uint8), _LONGEST_TOUCH)
    return np.maximum(rows, 255 * touching[:, None])


def without_rulings(panels: Grey) -> tuple[Grey, NDArray[np.float64]]:
    """The panels with no rulings, and (16, edges): 1 for an edge that is there, ½ if hidden."""
    drawn = 255 - panels
    lattice, darkness = _lattice(drawn[:8])
    if len(lattice) < 2:
        return panels, np.zeros((len(panels), 0))
    ink, edges, presence = drawn.copy(), [], []
    for axes, line in product([(0, 1, 2), (0, 2, 1)], lattice):
        top = min(max(int(line), 1), panels.shape[1] - 3)
        for start, end in pairwise(map(round, lattice)):
            band = (
                drawn.transpose(axes)[:, top - 1 : top + 3, start + 2 : end - 1] > 0.92 * darkness
            )
            present, hidden = band[:, 1:3].max(1).all(1), band.all((1, 2))
            presence.append(present - hidden / 2)
            edge = present, slice(top, top + 2), slice(max(start - 2, 0), end + 3)
            ink.transpose(axes)[edge] = 0
            edges.append((axes, edge))
    # Only now, so that one ruling is not taken for an outline that crosses another.
    for axes, (present, rows, columns) in edges:
        view, edge = ink.transpose(axes), (present, rows, columns)
        bridged = _bridged(view[:, rows.start - 1].copy(), view[:, rows.stop].copy())
        view[edge] = np.minimum(bridged[present, :, columns], drawn.transpose(axes)[edge])
    return 255 - ink, np.stack(presence, 1)
