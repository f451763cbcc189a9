"""What all learners share."""

from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor

from ravenstream.engine.engine import Engine
from ravenstream.learners.task_data import TaskData


@dataclass(frozen=True)
class Options:
    """The run options that concern learners; `Config` explains each."""

    policy: str = "random"
    balanced: bool = False
    replay: int = 32
    buffer: int | None = None
    eviction: str = "reservoir"
    packed: bool = False
    epochs: int = 50
    strength: float | None = None
    stream_length: int | None = None
    """Training puzzles in all, the base task included, where that is known."""


class Learner:
    uses: ClassVar[tuple[str, ...]] = ()
    """The options that affect it."""
    default_strength: ClassVar[float | None] = None
    needs_validation = False

    def __init__(self, engine: Engine, options: Options) -> None:
        self.engine, self.options = engine, options
        self.strength = (
            self.default_strength if options.strength is None else options.strength
        ) or 0
        self.state: dict[str, Tensor] = {}
        """Tensors kept here are saved, restored and counted as memory."""

    def after_base(self, base: TaskData, epochs: int, last_logits: Tensor) -> None:
        """Called once; `last_logits` are from the training passes of the last base epoch."""

    def remember(self, name: str, value: Tensor) -> None:
        self.state[name] = value.detach().clone()

    def check(self) -> None:
        self.engine.check()

    def held_bytes(self) -> int:
        """Memory beyond the network."""
        return sum(tensor.nbytes for tensor in self.state.values())

    def state_dict(self) -> dict[str, Any]:
        return {"state": self.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        device = self.engine.device
        self.state = {name: saved.to(device, copy=True) for name, saved in state["state"].items()}


def flat(tensors: list[Tensor]) -> Tensor:
    """Weights or gradients as one vector."""
    return torch.cat([tensor.flatten() for tensor in tensors])
