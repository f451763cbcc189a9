"""A small network that assumes no layout: convolutions, a read-out and a shared relation."""

from typing import Annotated

import torch
from annotated_types import Ge, Le, MultipleOf
from torch import Tensor, nn
from torch.nn import functional

from ravenstream.models.layers import as_images, convolution_unit, patches, perceptron
from ravenstream.options import Size

PATCH = 4
POSITIONS = 25
ATTENTION_MAPS = 4
WIDTHS, FEATURES = (16, 32, 64), 64
Widths = tuple[Size, Size, Size]
Features = Annotated[int, Ge(8), Le(8192), MultipleOf(2 * ATTENTION_MAPS)]


class Encoder(nn.Module):
    """(N, 80, 80) panels to (N, 25, C): one vector for each cell of a 5×5 grid."""

    def __init__(self, widths: Widths) -> None:
        super().__init__()
        first, second, channels = widths
        self.stages = nn.Sequential(
            convolution_unit(PATCH**2, first),
            convolution_unit(first, second, stride=2),
            convolution_unit(second, channels, stride=2),
        )
        self.residual = convolution_unit(channels, channels)

    def forward(self, panels: Tensor) -> Tensor:
        maps = self.stages(patches(panels, PATCH))
        return as_images(maps + self.residual(maps)).movedim(1, -1).flatten(1, 2)


class ReadOut(nn.Module):
    """Half the features say what attention finds, wherever it is; half say what is where."""

    def __init__(self, channels: int, features: int) -> None:
        super().__init__()
        self.attention = nn.Linear(channels, ATTENTION_MAPS)
        self.position_bias = nn.Parameter(torch.randn(POSITIONS * ATTENTION_MAPS))
        self.what = perceptron(channels, 128, features // 2 // ATTENTION_MAPS)
        self.cell = nn.Linear(channels, 16)
        self.where = nn.Linear(16 * POSITIONS, features // 2)
        self.norm = nn.BatchNorm1d(features)

    def forward(self, cells: Tensor) -> Tensor:
        scores = self.attention(cells) + self.position_bias.view(POSITIONS, ATTENTION_MAPS)
        pooled = scores.transpose(1, 2).softmax(-1) @ cells
        where = self.where(self.cell(cells).relu().flatten(1))
        return self.norm(torch.cat([self.what(pooled).flatten(1), where], 1))


class Relation(nn.Module):
    """One shared perceptron reads each feature across the nine panels (Wu et al., 2020)."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.first = nn.Linear(9, 64)
        self.rest = perceptron(64, 32, 8)
        self.head = perceptron(8 * features, 128, 1)

    def forward(self, features: Tensor) -> Tensor:
        context, candidates = features[:, :8], features[:, 8:]
        # The first layer is linear, so the context's share is needed once, not eight times.
        shared = functional.linear(context.mT, self.first.weight[:, :8], self.first.bias)
        own = candidates[..., None] * self.first.weight[:, 8].to(shared.dtype)
        return self.head(self.rest((shared[:, None] + own).relu()).flatten(2)).squeeze(-1)


class CompactConv(nn.Module):
    """`widths` are the channels of the three stages, and `features` describe a panel."""

    capturable = True
    embedding_layer = "read_out"

    def __init__(self, widths: Widths = WIDTHS, features: Features = FEATURES) -> None:
        super().__init__()
        self.encoder = Encoder(widths)
        self.read_out = ReadOut(widths[-1], features)
        self.relation = Relation(features)

    def forward(self, puzzles: Tensor) -> Tensor:
        features = self.read_out(self.encoder(puzzles.flatten(0, 1)))
        return self.relation(features.unflatten(0, (-1, 16)))
