"""Puzzles as a learner sees them."""

from typing import NamedTuple

import torch
from torch import Tensor


class Batch(NamedTuple):
    panels: Tensor
    """(B, 16, 80, 80) uint8; 255 is paper. Or the output of the network's front end."""
    targets: Tensor


def join(*batches: Batch) -> Batch:
    return Batch(*(torch.cat(parts) for parts in zip(*batches, strict=True)))
