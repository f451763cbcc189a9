"""Muon (Jordan et al., 2024) with the update size of Liu et al. (2025).

`torch.optim.Muon` takes only matrices, always works in bfloat16, and multiplies them one at a
time. This one takes convolutions too and stacks matrices of like size, as zero padding does not
change the result.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_QUINTIC = (3.4445, -4.775, 2.0315)


def suits_muon(weight: Tensor) -> bool:
    return weight.ndim > 1 and min(weight.flatten(1).shape) >= 16


def _wide(weight: Tensor) -> Tensor:
    matrix = weight.view(len(weight), -1)
    return matrix if matrix.shape[0] <= matrix.shape[1] else matrix.mT


def _orthogonalise(matrices: list[Tensor], dtype: torch.dtype) -> list[Tensor]:
    """Five Newton–Schulz steps, X ← aX + (bA + cA²)X with A = XXᵀ, on wide matrices."""
    rows, columns = (max(matrix.shape[axis] for matrix in matrices) for axis in (0, 1))
    stack = matrices[0].new_zeros(len(matrices), rows, columns)
    corners = [(k, slice(len(m)), slice(m.shape[1])) for k, m in enumerate(matrices)]
    for corner, matrix in zip(corners, matrices, strict=True):
        stack[corner] = matrix
    norms = torch.linalg.vector_norm(stack, dim=(1, 2), keepdim=True)
    stack = (stack / norms.clamp(min=1e-7)).to(dtype)
    a, b, c = _QUINTIC
    for _ in range(5):
        gram = stack @ stack.mT
        stack = torch.baddbmm(
            stack, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), stack, beta=a
        )
    stack = stack.float()
    return [stack[corner] for corner in corners]


class Muon(torch.optim.Optimizer):
    def __init__(
        self,
        weights: Iterable[Tensor],
        lr: float,
        weight_decay: float,
        dtype: torch.dtype,
        momentum: float = 0.95,
    ) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        weights = [weight for weight in group["params"] if weight.grad is not None]
        if not weights:
            return
        for weight in weights:
            if not self.state[weight]:
                self.state[weight]["momentum"] = torch.zeros_like(weight)
        gradients = [weight.grad for weight in weights]
        momenta = [self.state[weight]["momentum"] for weight in weights]
        torch._foreach_lerp_(momenta, gradients, 1 - group["momentum"])
        nesterov = torch._foreach_lerp(gradients, momenta, group["momentum"])
        torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])

        alike: dict[int, list[tuple[Tensor, Tensor]]] = defaultdict(list)
        for weight, direction in zip(weights, nesterov, strict=True):
            matrix = _wide(weight)
            alike[(len(matrix) - 1) // 32].append((matrix, _wide(direction)))
        for pairs in alike.values():
            updates = _orthogonalise([direction for _, direction in pairs], self.dtype)
            for (matrix, _), update in zip(pairs, updates, strict=True):
                matrix.add_(update, alpha=-group["lr"] * 0.2 * matrix.shape[1] ** 0.5)
