"""What the presets, and each model, supply for options that are left open."""

from typing import Any

from ravenstream.paper import setting
from ravenstream.streams import QUICK_SIZES

_FULL: dict[str, Any] = {
    "model": "compact",
    "policy": "recent-loss",
    "answers": "impartial",
    "train_per_task": setting.TRAIN_PER_TASK,
    "test_per_task": setting.TEST_PER_TASK,
    "base_epochs": 10,
    "epochs": setting.LEARNING["epochs"],
}
_QUICK = QUICK_SIZES | {"base_epochs": 15, "epochs": 25}
_PAPER = {
    "model": setting.NETWORK["model"],
    "base_epochs": setting.NETWORK["base_epochs"],
    "policy": setting.BEST_POLICY,
    "answers": setting.ANSWERS,
}
PRESETS = {"quick": _FULL | _QUICK, "full": _FULL, "paper": _FULL | _PAPER}
FOR_GENERATED_DATA = ("answers", "train_per_task", "test_per_task")
"""The user's own data is used whole."""
_RECIPE_OF_MODEL = {
    "compact": "compact",
    "compact-large": "compact",
    "objects": "compact",
    "compact-conv": "compact-conv",
    "context-blind": "compact-conv",
    "scl": "scl",
    "predrnet": "predrnet",
}


def recipe_for(model: str) -> str:
    return _RECIPE_OF_MODEL.get(model, "paper")
