"""What is known about stored puzzles, apart from their pixels."""

from collections.abc import Mapping
from types import MappingProxyType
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
    """The base task starts at its epoch count, a new puzzle at its number of passes."""
    last_step: Tensor
    """The stream step that last trained on it, from 1; 0 for the base task."""
    logits: Tensor
    """Its eight scores at that step, before the update."""
    loss: Tensor
    """Their cross-entropy."""
    first_logits: Tensor
    """Its eight scores when it was stored."""
    embedding: Tensor | None = None
    """The network's, just after that step, if the policy or eviction rule `needs_embeddings`."""
    state: Mapping[str, Tensor] = MappingProxyType({})
    """The policy's own columns."""

    @classmethod
    def blank(cls, rows: int, device: torch.device) -> "Records":
        counts = (torch.zeros(rows, dtype=torch.int64, device=device) for _ in range(5))
        floats = (torch.zeros(rows, *shape, device=device) for shape in ((8,), (), (8,)))
        return cls(*counts, *floats)  # type: ignore[arg-type]

    def columns(self) -> dict[str, Tensor]:
        own = {name: v for name, v in zip(self._fields, self, strict=True) if isinstance(v, Tensor)}
        return own | {f"state.{name}": column for name, column in self.state.items()}

    def rows(self, which: Tensor | slice) -> "Records":
        own = (None if column is None else column[which] for column in self[:-1])
        state = {name: column[which] for name, column in self.state.items()}
        return Records._make((*own, state))

    def put(self, slots: Tensor, new: "Records") -> None:
        values = new.columns()
        for name, column in self.columns().items():
            column.index_copy_(0, slots, values[name])
