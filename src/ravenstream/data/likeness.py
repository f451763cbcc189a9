"""Finding the same puzzle after it was resized in another way, or compressed with loss.

A short sketch of each puzzle proposes pairs in n log n time, and their pixels decide.
"""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from ravenstream.data.panels import SIDE
from ravenstream.raven.symbols import Grey

Floats = NDArray[np.float32]

SKETCH_SIZE = 64
_CELLS = 4  # Along each side of a panel.
_ORDERINGS = 24
_KEY_BITS = 32
# Each bound is a little above what nearest-neighbour shrinking, the roughest, does to RAVEN.
_MOST_SKETCH_DISTANCE = 0.55  # As a share of the shorter sketch.
_MOST_AT_EDGES = 64  # Grey levels, after blurring.
_MOST_IN_FILLS = 14  # Half of the step between RAVEN's colors.


@cache
def _signs(rows: int, columns: int, seed: int) -> Floats:
    """A random projection that is the same in every NumPy version."""
    bits = np.random.PCG64(seed).random_raw((rows, columns)) & 1
    return 2 * bits.astype(np.float32) - 1


def sketches(puzzles: Grey) -> Floats:
    """How a puzzle's panels differ from one another, whatever the order of the candidates."""
    step = SIDE // _CELLS
    bands = puzzles.reshape(-1, step, SIDE).sum(1, dtype=np.uint16)
    cells = bands.reshape(-1, step).astype(np.float32) @ np.ones(step, np.float32)
    cells = cells.reshape(len(puzzles), 16, _CELLS**2)
    cells[:, 8:].sort(axis=1)
    cells -= cells.mean(1, keepdims=True)
    return cells.reshape(len(puzzles), -1) @ _signs(16 * _CELLS**2, SKETCH_SIZE, 0)


def likely_pairs(sketched: Floats) -> list[tuple[int, int]]:
    """Places whose sketches are close: neighbours when sorted by the signs of projections."""
    lengths = np.linalg.norm(sketched, axis=1)
    pairs: set[tuple[int, int]] = set()
    for ordering in range(_ORDERINGS):
        signs = sketched @ _signs(SKETCH_SIZE, _KEY_BITS, 1 + ordering) > 0
        order = np.argsort(np.packbits(signs, axis=1).view(">u4")[:, 0], kind="stable")
        in_order = sketched[order]
        for gap in (1, 2):
            first, second = order[:-gap], order[gap:]
            apart = in_order[:-gap] - in_order[gap:]
            reach = _MOST_SKETCH_DISTANCE * np.minimum(lengths[first], lengths[second])
            close = np.einsum("ij,ij->i", apart, apart) < reach**2
            low, high = np.sort([first[close], second[close]], axis=0).tolist()
            pairs.update(zip(low, high, strict=True))
    return sorted(pairs)


def _blurred(panels: Grey) -> NDArray[np.int16]:
    return np.array([cv2.GaussianBlur(panel, (7, 7), 1.5) for panel in panels], np.int16)


def _is_fill(blurred: NDArray[np.int16]) -> NDArray[np.bool_]:
    ranges = cv2.morphologyEx(blurred.reshape(-1, SIDE), cv2.MORPH_GRADIENT, np.ones((5, 5), "u1"))
    return ranges.reshape(blurred.shape) < 6


def _partners(ours: NDArray[np.int16], theirs: NDArray[np.int16]) -> NDArray[np.int64]:
    """For each of our candidates the place of one of theirs, the most alike being paired first."""
    distances = np.array([[cv2.norm(one, other) for other in theirs] for one in ours])
    partners = np.empty(len(ours), np.int64)
    for _ in ours:
        one, other = np.unravel_index(distances.argmin(), distances.shape)
        partners[one], distances[one], distances[:, other] = other, np.inf, np.inf
    return partners


def is_near_copy(one: Grey, other: Grey) -> bool:
    """Whether two puzzles show the same matrix and the same candidates, in any order."""
    for k in range(8):  # Most pairs end here, at a fraction of the cost.
        if np.abs(_blurred(one[k : k + 1]) - _blurred(other[k : k + 1])).max() > _MOST_AT_EDGES:
            return False
    ours, theirs = _blurred(one), _blurred(other)
    theirs[8:] = theirs[8 + _partners(ours[8:], theirs[8:])]
    apart = np.abs(ours - theirs)
    worst = apart.max(axis=(1, 2))
    # Resizing and compression touch every panel. A change to a few makes another puzzle.
    if worst.max() > min(_MOST_AT_EDGES, 3 * np.median(worst) + 6):
        return False
    return bool(apart[_is_fill(ours) & _is_fill(theirs)].max(initial=0) <= _MOST_IN_FILLS)
