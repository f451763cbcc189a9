"""Layers for many small images at once.

`patches` puts N images into the fast layout, the layers here keep it, and `as_images` leaves it.
On a CPU that layout is a channels-last *volume*, (2, C, H, W, N/2): a convolution then treats the
images as one long row, which saves a third of its time on maps as small as ours. Elsewhere it is
plain channels-last (N, C, H, W), and these layers are PyTorch's own.
"""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

_WORDS = {4: torch.int32, 8: torch.int64, 16: torch.complex128}


def _uses_volumes(images: Tensor) -> bool:
    return images.device.type == "cpu" and not torch.compiler.is_compiling()


def patches(images: Tensor, side: int) -> Tensor:
    """(N, H, W) images, N even, to maps of side² channels: the pixels of each patch."""
    _, height, width = images.shape
    # Two halves, because PyTorch gives a batch of one volume to a slow kernel of its own.
    tiles = images.contiguous().view(2, -1, height // side, side, width // side, side)
    word = _WORDS.get(side * images.element_size())
    if word and not images.requires_grad and not torch.compiler.is_compiling():
        # Moving a patch's row as one machine word is ten times faster than pixel by pixel.
        tiles = tiles.view(word)
    if _uses_volumes(images):
        tiles = tiles.permute(0, 2, 4, 1, 3, 5)
    else:
        tiles = tiles.flatten(0, 1).transpose(2, 3)
    return tiles.contiguous().flatten(-2).view(images.dtype).movedim(-1, 1)


def as_images(maps: Tensor) -> Tensor:
    """To channels-last (N, C, H, W)."""
    if maps.ndim == 4:
        return maps
    return maps.permute(0, 4, 2, 3, 1).contiguous().flatten(0, 1).movedim(-1, 1)


def convolve(maps: Tensor, weight: Tensor, bias: Tensor | None, stride: int, pad: int) -> Tensor:
    if maps.ndim == 4:
        return functional.conv2d(maps, weight, bias, stride, pad)
    return functional.conv3d(maps, weight[..., None], bias, (stride, stride, 1), (pad, pad, 0))


def each_map(operation: Callable[[Tensor], Tensor], maps: Tensor) -> Tensor:
    """Apply a 2-D operation that treats every channel alone, such as pooling."""
    if maps.ndim == 4:
        return operation(maps)
    out = operation(maps.movedim(1, -1).flatten(3).movedim(-1, 1))
    return out.movedim(1, -1).unflatten(3, (-1, maps.shape[1])).movedim(-1, 1)


class Convolution(nn.Conv2d):
    def __init__(
        self, inputs: int, outputs: int, side: int, stride: int = 1, *, bias: bool = False
    ) -> None:
        super().__init__(inputs, outputs, side, stride, side // 2, bias=bias)

    def forward(self, maps: Tensor) -> Tensor:
        return convolve(maps, self.weight, self.bias, self.stride[0], self.kernel_size[0] // 2)


class BatchNorm(nn.BatchNorm2d):
    def _check_input_dim(self, maps: Tensor) -> None:
        """Statistics are over all axes but the channels, so a volume is as good as images."""


class MapDropout(nn.Dropout):
    """Drops whole channels of single images, in place."""

    def forward(self, maps: Tensor) -> Tensor:
        if not self.training:
            return maps
        return maps.mul_(super().forward(torch.ones_like(maps[:, :, :1, :1])))


def convolution_unit(
    inputs: int, outputs: int, *, side: int = 3, stride: int = 1, activated: bool = True
) -> nn.Sequential:
    """A padded, bias-free convolution, batch norm and ReLU."""
    unit = nn.Sequential(Convolution(inputs, outputs, side, stride), BatchNorm(outputs))
    return unit.append(nn.ReLU(inplace=True)) if activated else unit


def perceptron(*widths: int) -> nn.Sequential:
    """Linear layers with ReLU between them."""
    layers = [layer for a, b in pairwise(widths) for layer in (nn.Linear(a, b), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def with_each_candidate(features: Tensor) -> Tensor:
    """(B, 16, ...) to (8B, 9, ...): the context completed by each candidate in turn."""
    context = features[:, None, :8].expand(-1, 8, *[-1] * (features.ndim - 1))
    return torch.cat([context, features[:, 8:, None]], 2).flatten(0, 1)
