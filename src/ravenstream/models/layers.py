"""Layers for many small images at once.

On a CPU the images are *interleaved*: an (N, C, H, W) tensor lies in memory as (H, W, N, C). A
convolution then treats N as one long row, which nearly doubles its speed on maps as small as ours.
Elsewhere the layout is channels-last, and these layers are PyTorch's own.
"""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

_WORDS = {4: torch.int32, 8: torch.int64, 16: torch.complex128}


def _interleaves(images: Tensor) -> bool:
    return images.device.type == "cpu" and not torch.compiler.is_compiling()


def patches(images: Tensor, side: int) -> Tensor:
    """(N, H, W) to (N, side², H/side, W/side) in the fast layout: a patch's pixels as channels."""
    count, height, width = images.shape
    tiles = images.contiguous().view(count, height // side, side, width // side, side)
    word = _WORDS.get(side * images.element_size())
    if word and not images.requires_grad and not torch.compiler.is_compiling():
        # Moving a patch's row as one machine word is ten times faster than pixel by pixel.
        tiles = tiles.view(word)
    stored, logical = (
        ((1, 3, 0), (2, 3, 0, 1)) if _interleaves(images) else ((0, 1, 3), (0, 3, 1, 2))
    )
    return tiles.permute(*stored, 2, 4).contiguous().flatten(3).view(images.dtype).permute(logical)


def convolve(
    maps: Tensor, weight: Tensor, bias: Tensor | None, stride: int, padding: int
) -> Tensor:
    if not _interleaves(maps):
        return functional.conv2d(maps, weight, bias, stride, padding)
    volume = maps.permute(2, 3, 0, 1).contiguous()[None].permute(0, 4, 1, 2, 3)
    out = functional.conv3d(
        volume, weight[..., None], bias, (stride, stride, 1), (padding, padding, 0)
    )
    return out.permute(0, 2, 3, 4, 1).flatten(0, 1).permute(2, 3, 0, 1)


def each_map(operation: Callable[[Tensor], Tensor], maps: Tensor) -> Tensor:
    """Apply an operation that treats every (H, W) map alone, such as pooling."""
    if not _interleaves(maps):
        return operation(maps)
    as_channels = maps.permute(2, 3, 0, 1).flatten(2).contiguous()[None].permute(0, 3, 1, 2)
    out = operation(as_channels).permute(0, 2, 3, 1).flatten(0, 1)
    return out.unflatten(2, maps.shape[:2]).permute(2, 3, 0, 1)


class Convolution(nn.Conv2d):
    def __init__(
        self, inputs: int, outputs: int, side: int, stride: int = 1, *, bias: bool = False
    ) -> None:
        super().__init__(inputs, outputs, side, stride, side // 2, bias=bias)

    def forward(self, maps: Tensor) -> Tensor:
        return convolve(maps, self.weight, self.bias, self.stride[0], self.kernel_size[0] // 2)


class BatchNorm(nn.BatchNorm2d):
    def forward(self, maps: Tensor) -> Tensor:
        if not _interleaves(maps):
            return super().forward(maps)
        # Statistics are over all axes but the channels, so those may come in any order.
        return super().forward(maps.permute(2, 1, 3, 0)).permute(3, 1, 0, 2)


def convolution_unit(
    inputs: int, outputs: int, *, side: int = 3, stride: int = 1, activated: bool = True
) -> nn.Sequential:
    """A padded, bias-free convolution, batch norm and ReLU."""
    unit = nn.Sequential(Convolution(inputs, outputs, side, stride), BatchNorm(outputs))
    return unit.append(nn.ReLU()) if activated else unit


def perceptron(*widths: int) -> nn.Sequential:
    """Linear layers with ReLU between them."""
    layers = [layer for a, b in pairwise(widths) for layer in (nn.Linear(a, b), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def with_each_candidate(features: Tensor) -> Tensor:
    """(B, 16, ...) to (8B, 9, ...): the context completed by each candidate in turn."""
    context = features[:, None, :8].expand(-1, 8, *[-1] * (features.ndim - 1))
    return torch.cat([context, features[:, 8:, None]], 2).flatten(0, 1)
