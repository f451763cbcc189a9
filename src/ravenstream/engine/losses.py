"""The loss of each puzzle, from its eight scores and its target."""

import torch
from torch import Tensor
from torch.nn import functional


def is_answer(targets: Tensor) -> Tensor:
    """(B,) targets to a (B, 8) mask."""
    return targets[:, None] == torch.arange(8, device=targets.device)


def cross_entropy(scores: Tensor, targets: Tensor) -> Tensor:
    return functional.cross_entropy(scores, targets, reduction="none")


def binary(scores: Tensor, targets: Tensor) -> Tensor:
    labels = is_answer(targets).to(scores.dtype)
    return functional.binary_cross_entropy_with_logits(scores, labels, reduction="none").mean(1)


LOSSES = {"cross-entropy": cross_entropy, "binary": binary}
