"""Pieces that several networks share."""

import torch
from torch import Tensor

_WORDS = {4: torch.int32, 8: torch.int64, 16: torch.complex128}


def patches(images: Tensor, side: int) -> Tensor:
    """(N, H, W) to channels-last (N, side², H/side, W/side): a patch's pixels as channels."""
    count, height, width = images.shape
    tiles = images.contiguous().view(count, height // side, side, width // side, side)
    word = _WORDS.get(side * images.element_size())
    if word and not images.requires_grad and not torch.compiler.is_compiling():
        # Moving a patch's row as one machine word is ten times faster than pixel by pixel.
        tiles = tiles.view(word)
    tiles = tiles.transpose(2, 3).contiguous().flatten(3).view(images.dtype)
    return tiles.permute(0, 3, 1, 2)


def with_each_candidate(features: Tensor) -> Tensor:
    """(B, 16, ...) to (8B, 9, ...): the context completed by each candidate in turn."""
    context = features[:, None, :8].expand(-1, 8, *[-1] * (features.ndim - 1))
    return torch.cat([context, features[:, 8:, None]], 2).flatten(0, 1)
