"""What is known about stored puzzles, apart from their pixels."""

from typing import NamedTuple

import torch
from torch import Tensor

MAX_TASKS = 1024


class Records(NamedTuple):
    """One row a puzzle."""

    target: Tensor
    task: Tensor
    arrival: Tensor
    """How many puzzles came before it."""
    times_trained: Tensor
    """The base task starts at its epoch count, a new puzzle at 1."""
    last_step: Tensor
    """The stream step that last trained on it, from 1; 0 for the base task."""
    logits: Tensor
    """Its eight scores at that step, before the update."""
    loss: Tensor
    """Their cross-entropy."""
    first_logits: Tensor
    """Its eight scores when it was stored."""

    @classmethod
    def blank(cls, rows: int, device: torch.device) -> "Records":
        counts = (torch.zeros(rows, dtype=torch.int64, device=device) for _ in range(5))
        floats = (torch.zeros(rows, *shape, device=device) for shape in ((8,), (), (8,)))
        return cls(*counts, *floats)

    def rows(self, which: Tensor | slice) -> "Records":
        return Records(*(column[which] for column in self))

    def put(self, slots: Tensor, new: "Records") -> None:
        for column, values in zip(self, new, strict=True):
            column.index_copy_(0, slots, values)
