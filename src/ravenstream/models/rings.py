"""A fixed view of a panel: round windows, each described in a way that turning leaves alone.

A window is cut into rings, and each ring into its first angular harmonics. The size of harmonic k
says how much k-fold symmetry the ring has, so an object's angle need not be learned away.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

RINGS = 8
HARMONICS = 7
_OVERSAMPLING = 4


class Level(NamedTuple):
    """A square grid of windows, in pixels of the panel or of its copy at half size."""

    side: int
    stride: int
    margin: int = 0
    halved: bool = False


# The whole panel; halves, overlapping; thirds; and sixths, near the middle only.
LEVELS = (Level(40, 40, halved=True), Level(20, 10, halved=True), Level(26, 27), Level(12, 12, 28))
WINDOWS = 1 + 9 + 9 + 4
GRIDS = ((1, 3, 7, 9), tuple(range(10, 19)), tuple(range(19, 23)))
"""The sets of windows that lie side by side without overlap, each in reading order."""


def window_boxes() -> Tensor:
    """(WINDOWS, 3): each window's middle (y, x) and side, in fractions of a panel."""
    boxes = []
    for side, stride, margin, halved in LEVELS:
        panel = 40 if halved else 80
        middles = torch.arange(margin, panel - margin - side + 1, stride) + side / 2
        boxes.append(torch.cartesian_prod(middles, middles, torch.tensor([float(side)])) / panel)
    return torch.cat(boxes)


def _filters(side: int) -> Tensor:
    """(2·HARMONICS·RINGS, side²): every ring's mean of cos kθ, then of sin kθ."""
    fine = side * _OVERSAMPLING
    axis = (2 * torch.arange(fine) + 1) / fine - 1
    place = torch.complex(*torch.meshgrid(axis, axis, indexing="xy"))
    ring = (1 - (RINGS * place.abs() - torch.arange(0.5, RINGS)[:, None, None]).abs()).relu()
    ring = ring / ring.sum((1, 2), keepdim=True)
    phase = torch.arange(HARMONICS)[:, None, None, None] * place.angle()
    waves = ring * torch.cat([phase.cos(), phase.sin()])
    return functional.avg_pool2d(waves, _OVERSAMPLING, divisor_override=1).view(-1, side * side)


class _Windows(nn.Module):
    filters: Tensor

    def __init__(self, level: Level) -> None:
        super().__init__()
        self.level = level
        self.register_buffer("filters", _filters(level.side), persistent=False)

    def forward(self, panels: Tensor) -> Tensor:
        side, stride, margin, _ = self.level
        inside = slice(margin, panels.shape[1] - margin)
        windows = panels[:, inside, inside].unfold(1, side, stride).unfold(2, side, stride)
        return functional.linear(windows.reshape(len(panels), -1, side * side), self.filters)


class View(NamedTuple):
    """What is in each window of each panel: every field is (N, WINDOWS, ...)."""

    harmonics: Tensor
    moments: Tensor
    """Three plain summaries: the ink at the middle, how far out it lies, and its symmetry."""
    inked: Tensor
    """0 for a blank window, and 1 for one with more than a trace of ink."""


def _has_ink(amount: Tensor) -> Tensor:
    return (10 * amount).clamp(max=1)


def _mean_index(weights: Tensor, floor: float, power: int = 0) -> Tensor:
    index = torch.arange(weights.shape[-1], dtype=weights.dtype, device=weights.device)
    sums = weights @ torch.stack([index ** (power + 1), index**power], 1)
    return sums[..., 0] / (sums[..., 1] + floor)


class Rings(nn.Module):
    """(N, 80, 80) panels to their `View`. It has no weights."""

    halving: Tensor
    totals: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.levels = nn.ModuleList(map(_Windows, LEVELS))
        # Two rows to one: on a CPU this product is faster than pooling a single channel.
        halving = torch.eye(40).repeat_interleave(2, 0).repeat(2, 1) / 4
        self.register_buffer("halving", halving, persistent=False)
        by_ring = torch.eye(RINGS).repeat(HARMONICS - 1, 1)
        by_harmonic = torch.eye(HARMONICS - 1).repeat_interleave(RINGS, 0)
        self.register_buffer("totals", torch.cat([by_ring, by_harmonic], 1), persistent=False)

    @torch.no_grad()
    def forward(self, panels: Tensor) -> View:
        half = panels.reshape(-1, 40, 160) @ self.halving
        waves = [
            windows(half if level.halved else panels)
            for level, windows in zip(LEVELS, self.levels, strict=True)
        ]
        cosines, sines = torch.cat(waves, 1).square_().chunk(2, -1)
        sizes = (cosines + sines).sqrt_()
        ink, form = sizes[..., :RINGS], sizes[..., RINGS:]
        by_ring, by_harmonic = (form @ self.totals).split([RINGS, HARMONICS - 1], -1)
        moments = [
            3 * ink[..., 0],
            0.7 * _mean_index(_has_ink(ink) + _has_ink(by_ring), 0.01, power=2),
            # Harmonics 1 and 2 say only how far off centre the ink is.
            _mean_index(by_harmonic[..., 2:], 0.002),
        ]
        inked = _has_ink(ink.sum(-1))
        # As shares of their sum, the higher harmonics tell form apart from contrast and scale.
        form /= by_ring.sum(-1, keepdim=True) + 0.02
        return View(sizes.sqrt_(), torch.stack(moments, -1), inked)
