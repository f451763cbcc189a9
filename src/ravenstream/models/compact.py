"""The default networks: fixed windows, one perceptron for them all, and rules as agreement."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Annotated

import torch
from annotated_types import Ge, Le, MinLen
from torch import Tensor, nn
from torch.nn import functional

from ravenstream.models.agreement import FeatureAgreement, LayoutAgreement
from ravenstream.models.layers import perceptron
from ravenstream.models.rings import GRIDS, HARMONICS, RINGS, WINDOWS, Rings, window_boxes
from ravenstream.options import Size

GROUPS = 4
# A panel has far fewer grids than features, and their verdict must weigh as much from the start.
_LAYOUT_WEIGHT = 3


def _leanings() -> Tensor:
    """The groups start by leaning to the lower right, the upper left, large windows and small."""
    y, x, side = window_boxes().T
    diagonal, largeness = 4 * (x + y - 1), (2 * side).log()
    return torch.stack([diagonal, -diagonal, largeness, -largeness])


class Grouping(nn.Module):
    """(16B, WINDOWS) saliences to each window's (16B, GROUPS, WINDOWS) share in each group."""

    def __init__(self) -> None:
        super().__init__()
        self.membership = nn.Parameter((4 * _leanings()).sigmoid().flatten())

    def forward(self, salience: Tensor, inked: Tensor) -> Tensor:
        # Squares, not a softmax: that saturates on one task and never finds the next one's windows.
        membership = self.membership.view(GROUPS, WINDOWS).square()
        if self.training:
            # If the mixture changes with each puzzle, only whole objects are worth taking.
            noise = torch.randn_like(membership.expand(len(salience) // 16, -1, -1)).exp()
            membership = (noise * membership).repeat_interleave(16, 0)
        weights = ((1 + 0.3 * salience).square() * inked)[:, None] * membership
        return (weights / (weights.sum(-1, keepdim=True) + 0.01)).to(salience.dtype)


class Compact(nn.Module):
    """`widths` are the window perceptron's, and `each` counts the features of one group."""

    capturable = True
    embedding_layer = "norm"

    def __init__(
        self,
        widths: Annotated[Sequence[Size], MinLen(1)] = (64, 64),
        each: Annotated[int, Ge(3), Le(1024)] = 8,
    ) -> None:
        super().__init__()
        self.rings = Rings()
        self.window = nn.Sequential(nn.BatchNorm1d(HARMONICS * RINGS, affine=False))
        for a, b in pairwise((HARMONICS * RINGS, *widths)):
            self.window.extend([nn.Linear(a, b, bias=False), nn.BatchNorm1d(b), nn.ReLU(True)])
        self.gates = nn.Linear(widths[-1], 2)
        self.grouping = Grouping()
        self.describe = perceptron(widths[-1], 128, each)
        self.norm = nn.BatchNorm1d(GROUPS * each + len(GRIDS))
        self.features = FeatureAgreement()
        self.layout = LayoutAgreement(GRIDS)

    def forward(self, puzzles: Tensor) -> Tensor:
        view = self.rings(puzzles.flatten(0, 1))
        windows = self.window(view.harmonics.flatten(0, 1)).unflatten(0, (-1, WINDOWS))
        salience, presence = self.gates(windows).unbind(-1)
        shares = self.grouping(salience, view.inked)
        described = self.describe(shares @ windows)
        # Three features start from the moments. From noise, some runs never find size or color.
        described = described + functional.pad(shares @ view.moments, (0, described.shape[-1] - 3))
        filled = (1 + presence).sigmoid() * view.inked
        features = self.norm(torch.cat([described.flatten(1), self.layout.counts(filled)], 1))
        scores = self.features(features.unflatten(0, (-1, 16)))
        return scores + _LAYOUT_WEIGHT * self.layout(filled.unflatten(0, (-1, 16)))


COMPACT_LARGE = partial(Compact, widths=(128, 64), each=12)
