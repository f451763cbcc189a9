"""Rel-Base (Spratley, Ehinger and Miller, 2020), the network of Hayes and Kanan.

Sequences are kept as channels-last images of height 1, which is the fastest layout for them.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ravenstream.models.layers import (
    BatchNorm,
    Convolution,
    MapDropout,
    as_images,
    convolve,
    each_map,
    patches,
    with_each_candidate,
)
from ravenstream.options import Size


class PanelStem(Convolution):
    """The 7×7, stride-2 convolution of one channel, computed as 4×4 over 2×2 patches."""

    def __init__(self, outputs: int) -> None:
        super().__init__(1, outputs, 7, 2, bias=True)

    def forward(self, panels: Tensor) -> Tensor:
        tiles = patches(functional.pad(panels, (3, 3, 3, 3)), 2)
        weight = functional.pixel_unshuffle(functional.pad(self.weight, (0, 1, 0, 1)), 2)
        return convolve(tiles, weight, self.bias, 1, 0)


class PositionDropout(nn.Dropout):
    """Drops whole positions of a sequence, across all channels."""

    def forward(self, sequences: Tensor) -> Tensor:
        if not self.training:
            return sequences
        return sequences.mul_(super().forward(torch.ones_like(sequences[:, :1])))


def _panel_block(inputs: int, outputs: int) -> nn.Sequential:
    convolution = (
        PanelStem(outputs) if inputs == 1 else Convolution(inputs, outputs, 7, 2, bias=True)
    )
    return nn.Sequential(convolution, nn.ELU(inplace=True), BatchNorm(outputs), MapDropout(0.1))


def _sequence_block(inputs: int, outputs: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, (1, 7), padding=(0, 3))
    norm = nn.BatchNorm2d(outputs)
    return nn.Sequential(convolution, nn.ELU(inplace=True), norm, PositionDropout(0.1))


def _quarter(maps: Tensor) -> Tensor:
    return functional.max_pool2d(functional.max_pool2d(maps, 3, 2, 1), 3, 2, 1)


class PanelResidual(nn.Module):
    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential(_panel_block(inputs, hidden), _panel_block(hidden, outputs))
        self.skip = Convolution(inputs, outputs, 1)

    def forward(self, maps: Tensor) -> Tensor:
        """The first one takes (N, 80, 80) panels, which its stem lays out in its own way."""
        pooled = each_map(_quarter, patches(maps, 1) if maps.ndim == 3 else maps)
        return self.blocks(maps) + self.skip(pooled)


class SequenceResidual(nn.Module):
    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential(
            _sequence_block(inputs, hidden), _sequence_block(hidden, outputs)
        )
        self.skip = nn.Conv2d(inputs, outputs, 1, bias=False)

    def forward(self, sequences: Tensor) -> Tensor:
        return self.blocks(sequences) + self.skip(sequences)


class RelBase(nn.Module):
    """`width` counts the channels of the panel encoder, and `hidden` the units of the head."""

    capturable = True

    def __init__(self, width: Size = 64, hidden: Size = 512) -> None:
        super().__init__()
        self.panel = nn.Sequential(PanelResidual(1, width, width), PanelResidual(width, width, 16))
        self.sequence = nn.Sequential(
            SequenceResidual(9, 64, 128),
            nn.MaxPool2d((1, 6), (1, 4), (0, 1)),
            SequenceResidual(128, 128, 64),
            nn.AdaptiveAvgPool2d((1, 16)),
        )
        self.head = nn.Sequential(
            nn.Linear(1024, hidden),
            nn.ELU(),
            nn.BatchNorm1d(hidden),
            nn.Dropout(0.5),
            nn.Linear(hidden, 1),
        )

    def forward(self, puzzles: Tensor) -> Tensor:
        vectors = as_images(self.panel(puzzles.flatten(0, 1))).reshape(-1, 16, 1, 400)
        sequences = with_each_candidate(vectors).contiguous(memory_format=torch.channels_last)
        return self.head(self.sequence(sequences).flatten(1)).view(-1, 8)
