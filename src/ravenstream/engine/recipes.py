"""How a model is trained, apart from what it is trained on."""

import math
from dataclasses import dataclass, fields, replace
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Le, Lt

from ravenstream.options import Decay, checked


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's."""

    optimiser: Literal["adam", "muon", "sgd"] = "adam"
    rate: Annotated[float, Gt(0), Le(1000)] = 3e-4
    weight_decay: Annotated[float, Ge(0), Le(1000)] = 0.0
    """Decoupled, as in AdamW, except with SGD. Beside Muon it falls on matrices only."""
    keep_optimiser: bool = False
    """Whether the optimiser's state carries on from the base task."""
    swap_rows: bool = False
    """Applies only to data whose rules are known to run along rows."""
    flip: bool = False
    average: Decay = 0.0
    """Decay of the weight average that is evaluated; 0 evaluates the live weights."""
    loss: Literal["cross-entropy", "binary"] = "cross-entropy"
    batch_size: Annotated[int, Ge(1), Le(4096)] = 32
    """For the base task and batch learners."""
    momentum: Annotated[float, Ge(0), Lt(1)] | None = None
    """Default: 0 for SGD, 0.9 for Adam's β₁ and 0.95 for Muon."""
    schedule: Literal["constant", "linear", "cosine"] = "constant"
    """How the rate falls over a phase: the base task, the stream, or a batch learner's task."""
    schedule_steps: Annotated[int, Ge(1), Le(10**12)] | None = None
    """The steps that the fall takes. Default: the whole phase."""
    final_share: Annotated[float, Ge(0), Le(1)] = 0.01
    """The share of `rate` that it falls to."""
    warm_up: Annotated[int, Ge(0), Le(10**12)] = 0
    """Steps over which the rate rises at the start of each phase."""

    def __post_init__(self) -> None:
        for field in fields(Recipe):
            if (value := getattr(self, field.name)) is not field.default:
                value = checked(f"--recipe.{field.name}", field.type, value)
                object.__setattr__(self, field.name, value)

    @property
    def is_scheduled(self) -> bool:
        return self.schedule != "constant" or self.warm_up > 0

    def rate_share(self, step: int, phase_steps: int) -> float:
        """The share of `rate` for a phase's step, counted from 0."""
        if step < self.warm_up:
            return (step + 1) / self.warm_up
        length = self.schedule_steps or max(phase_steps - self.warm_up, 1)
        done = min((step - self.warm_up) / length, 1)
        left = {"constant": 1, "linear": 1 - done, "cosine": (1 + math.cos(math.pi * done)) / 2}
        return self.final_share + (1 - self.final_share) * left[self.schedule]


PAPER = Recipe()
SCL = Recipe(rate=5e-3, weight_decay=0.01)
PREDRNET = Recipe(rate=1e-3, loss="binary")
COMPACT = Recipe(
    optimiser="muon",
    rate=3e-3,
    weight_decay=0.1,
    keep_optimiser=True,
    swap_rows=True,
    average=0.998,
)
COMPACT_CONV = replace(COMPACT, rate=2e-3, weight_decay=0.05, flip=True)
