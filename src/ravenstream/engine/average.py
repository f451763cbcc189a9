"""An exponential moving average of weights and batch-norm statistics.

`swa_utils.AveragedModel` reads its counter on the host at every step, which a CUDA graph forbids.
"""

import copy

import torch
from torch import Tensor, nn


def _floats(model: nn.Module) -> list[Tensor]:
    return [t for t in (*model.parameters(), *model.buffers()) if t.is_floating_point()]


class Average(nn.Module):
    """The decay after t steps is min(decay, (1 + t) / (10 + t)), for the sake of short runs."""

    steps: Tensor

    def __init__(self, live: nn.Module, decay: float) -> None:
        super().__init__()
        self.model = copy.deepcopy(live).eval().requires_grad_(False)
        self.decay = decay
        self._live, self._averaged = _floats(live), _floats(self.model)
        self.register_buffer(
            "steps", torch.zeros((), dtype=torch.int64, device=self._live[0].device)
        )

    @torch.no_grad()
    def update(self) -> None:
        share = (9 / (10 + self.steps)).clamp(min=1 - self.decay)
        gaps = torch._foreach_sub(self._live, self._averaged)
        torch._foreach_mul_(gaps, share)
        torch._foreach_add_(self._averaged, gaps)
        self.steps += 1
