"""From ink to solid shapes: outlines are closed and filled, and containers told from contents.

Lengths are in the pixels of the enlarged panels.
"""

from collections import defaultdict
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[Any]
Contour = NDArray[Any]

NEIGHBOURS = np.ones((3, 3), np.uint8)
LEAST_RADIUS = 3.5
"""An inscribed circle that is smaller lies on a line."""
_PAPER, _INK = 36, 96
_PAST_AN_OUTLINE = 7
# A hole with no more area than this is filled unexamined.
_SPECK = 24


def sample(image: Image, places: NDArray[Any]) -> NDArray[Any]:
    """The image, from 0 to 1, at places x + iy."""
    points = places.reshape(-1, places.shape[-1])
    x, y = (np.ascontiguousarray(axis, np.float32) for axis in (points.real, points.imag))
    found = cv2.remap(image, x, y, cv2.INTER_LINEAR)
    return found.reshape(places.shape).astype(np.float32) / 255


def _close_broken_outlines(mask: Image) -> None:
    """An outline that is cut by the panel's edge, or fades, still follows most of its hull."""
    for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        hull = cv2.convexHull(contour)
        if cv2.contourArea(contour) < 0.7 * cv2.contourArea(hull):
            sides = np.linalg.norm(hull - np.roll(hull, 1, 0), axis=2)[:, 0]
            middles = (hull + np.roll(hull, 1, 0))[:, 0] // 2
            box = _box(hull)
            near = cv2.dilate(mask[box], NEIGHBOURS)
            is_open = near[middles[:, 1] - box[0].start, middles[:, 0] - box[1].start] == 0
            if sides[is_open].sum() < 0.3 * sides.sum():
                cv2.polylines(mask, [hull], True, 1)


def _box(contour: Contour) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(contour)
    return slice(top, top + height), slice(left, left + width)


def _is_convex(hole: Contour, area: float) -> bool:
    hull = cv2.convexHull(hole)
    if cv2.contourArea(hull) - area < 12:
        return True
    dents = cv2.convexityDefects(hole, np.sort(cv2.convexHull(hole, returnPoints=False), axis=0))
    return dents is None or bool(dents[..., 3].max() / 256 < min(1.1 + 0.07 * area**0.5, 4))


def _shows_paper(hole: Contour, ink: Image) -> bool:
    rows, columns = _box(hole)
    inside = np.zeros_like(ink[rows, columns])
    cv2.fillPoly(inside, [hole], 1, offset=(-columns.start, -rows.start))
    return bool(((ink[rows, columns] < _PAPER) & inside).sum() > 0.1 * inside.sum())


def _is_walled_in(hole: Contour, silhouette: Image) -> bool:
    """As is the gap between touching objects. Around one object's fill, there is paper."""
    edge = hole[:, 0] @ np.array([1, 1j])
    outwards = np.exp(1j * np.angle(edge - edge.mean()))
    return bool(sample(255 * silhouette, (edge + _PAST_AN_OUTLINE * outwards)[None]).mean() > 0.7)


def silhouettes(ink: Image) -> tuple[Image, Image | None]:
    """Where there is any object; and, if some hold others, where the innermost ones are."""
    innermost = (ink > _INK).view(np.uint8)
    _close_broken_outlines(innermost)
    contours, tree = cv2.findContours(innermost, cv2.RETR_TREE, cv2.CHAIN_APPROX_SIMPLE)
    parents = tree[0, :, 3].tolist() if contours else []
    # A hole's area is positive, and that within a piece of ink is negative.
    areas = [cv2.contourArea(contour, oriented=True) for contour in contours]
    holding = {parents[k] for k, area in enumerate(areas) if -area > np.pi * LEAST_RADIUS**2}

    specks = [hole for hole, area in zip(contours, areas, strict=True) if 0 < area <= _SPECK]
    cv2.drawContours(innermost, specks, -1, 1, cv2.FILLED)
    crowded: list[Contour] = []
    unfilled: dict[int, list[int]] = defaultdict(list)
    for number in (k for k, area in enumerate(areas) if area > _SPECK):
        hole, area, parent = contours[number], areas[number], parents[number]
        if (number in holding or not _is_convex(hole, area)) and _shows_paper(hole, ink):
            unfilled[parent].append(number)
            continue
        cv2.fillPoly(innermost, [hole], 1)
        if -areas[parent] > 2 * (area**0.5 + _PAST_AN_OUTLINE) ** 2:
            crowded.append(hole)
    for gap in [h for h in crowded if _is_walled_in(h, innermost) and _shows_paper(h, ink)]:
        cv2.fillPoly(innermost, [gap], 0)

    # A container is mostly room for its contents, which may cut that room into pieces.
    containers = [p for p, own in unfilled.items() if sum(areas[h] for h in own) > -0.2 * areas[p]]
    if not containers:
        return innermost, None
    whole = innermost.copy()
    for room in (number for parent in containers for number in unfilled[parent]):
        cv2.fillPoly(whole, [contours[room]], 1)
    return whole, innermost
