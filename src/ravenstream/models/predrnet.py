"""PredRNet (Yang et al., 2023): reasoning as the error in predicting the ninth panel."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from ravenstream.models.layers import (
    as_images,
    convolution_unit,
    each_map,
    patches,
    with_each_candidate,
)
from ravenstream.options import Size

CHANNELS = 32


def _normed(inputs: int, outputs: int, kernel: tuple[int, int], padding: int = 0) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Stage(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            convolution_unit(inputs, outputs, stride=2),
            convolution_unit(outputs, outputs),
            convolution_unit(outputs, outputs),
            nn.Dropout(0.1),
        )
        self.pool = nn.AvgPool2d(2)
        self.skip = convolution_unit(inputs, outputs, side=1, activated=False)

    def forward(self, maps: Tensor) -> Tensor:
        return self.branch(maps) + self.skip(each_map(self.pool, maps))


class PredictionBlock(nn.Module):
    """Works on (N, 32, 9 panels, 25 positions)."""

    def __init__(self) -> None:
        super().__init__()
        self.predict = nn.Sequential(_normed(CHANNELS, CHANNELS, (8, 1)), nn.ReLU())
        self.refine = nn.Sequential(
            _normed(CHANNELS, 4 * CHANNELS, (3, 3), 1),
            nn.ReLU(),
            _normed(4 * CHANNELS, CHANNELS, (3, 3), 1),
            nn.ReLU(),
            nn.Dropout(0.1),
        )
        self.skip = _normed(CHANNELS, CHANNELS, (1, 1))

    def forward(self, matrices: Tensor) -> Tensor:
        context, candidate = matrices[:, :, :8], matrices[:, :, 8:]
        error = candidate.relu() - self.predict(context)
        return self.refine(torch.cat([context, error], 2)) + self.skip(matrices)


class PredRNet(nn.Module):
    """`widths` are the channels of the four stages, and `blocks` counts those of prediction."""

    capturable = True

    def __init__(
        self, widths: tuple[Size, Size, Size, Size] = (32, 64, 96, 128), blocks: Size = 3
    ) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            *(Stage(a, b) for a, b in pairwise((1, *widths))),
            convolution_unit(widths[-1], CHANNELS, side=1, activated=False),
        )
        self.reasoning = nn.Sequential(*(PredictionBlock() for _ in range(blocks)))
        self.head = nn.Sequential(
            nn.Linear(1024, 256, bias=False),
            nn.BatchNorm1d(256),
            nn.ReLU(),
            nn.Dropout(0.1),
            nn.Linear(256, 1),
        )

    def forward(self, puzzles: Tensor) -> Tensor:
        maps = as_images(self.encoder(patches(puzzles.flatten(0, 1), 1)))
        matrices = with_each_candidate(maps.reshape(-1, 16, CHANNELS, 25)).transpose(1, 2)
        errors = self.reasoning(matrices.contiguous(memory_format=torch.channels_last))
        return self.head(functional.adaptive_avg_pool1d(errors.flatten(1), 1024)).view(-1, 8)
