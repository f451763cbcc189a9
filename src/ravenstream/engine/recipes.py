"""How a model is trained, apart from what it is trained on."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Recipe:
    optimiser: Literal["adam", "muon"] = "adam"
    rate: float = 3e-4
    weight_decay: float = 0.0
    """Decoupled, as in AdamW. Beside Muon it falls on matrices only."""
    keep_optimiser: bool = False
    """Whether the optimiser's state carries on from the base task."""
    swap_rows: bool = False
    flip: bool = False
    average: float = 0.0
    """Decay of the weight average that is evaluated; 0 evaluates the live weights."""
    loss: Literal["cross-entropy", "binary"] = "cross-entropy"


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
