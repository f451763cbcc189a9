"""A small network that assumes no layout: convolutions, a read-out and a shared relation."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ravenstream.models.layers import as_images, convolution_unit, patches, perceptron

PATCH = 4
POSITIONS = 25
CHANNELS = 64
ATTENTION_MAPS = 4
FEATURES = 64


class Encoder(nn.Module):
    """(N, 80, 80) panels to (N, 25, 64): one vector for each cell of a 5×5 grid."""

    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.Sequential(
            convolution_unit(PATCH**2, 16),
            convolution_unit(16, 32, stride=2),
            convolution_unit(32, CHANNELS, stride=2),
        )
        self.residual = convolution_unit(CHANNELS, CHANNELS)

    def forward(self, panels: Tensor) -> Tensor:
        maps = self.stages(patches(panels, PATCH))
        return as_images(maps + self.residual(maps)).movedim(1, -1).flatten(1, 2)


class ReadOut(nn.Module):
    """Half the features say what attention finds, wherever it is; half say what is where."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.attention = nn.Linear(CHANNELS, ATTENTION_MAPS)
        self.position_bias = nn.Parameter(torch.randn(POSITIONS * ATTENTION_MAPS))
        self.what = perceptron(CHANNELS, 128, features // 2 // ATTENTION_MAPS)
        self.cell = nn.Linear(CHANNELS, 16)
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
    capturable = True

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.read_out = ReadOut(FEATURES)
        self.relation = Relation(FEATURES)

    def forward(self, puzzles: Tensor) -> Tensor:
        features = self.read_out(self.encoder(puzzles.flatten(0, 1)))
        return self.relation(features.unflatten(0, (-1, 16)))
