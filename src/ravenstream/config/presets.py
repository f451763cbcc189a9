"""What the presets, and each model, supply for options that are left open."""

from dataclasses import replace
from typing import Any

from ravenstream.config.config import Config

_FULL: dict[str, Any] = {
    "model": "compact",
    "policy": "recent-loss",
    "answers": "impartial",
    "train_per_task": 6000,
    "test_per_task": 2000,
    "base_epochs": 10,
    "epochs": 50,
}
PRESETS = {
    "quick": _FULL
    | {"train_per_task": 1300, "test_per_task": 300, "base_epochs": 15, "epochs": 25},
    "full": _FULL,
    "paper": _FULL
    | {"model": "rel-base", "policy": "min-replays", "answers": "raven", "base_epochs": 50},
}
_FOR_GENERATED_DATA = ("answers", "train_per_task", "test_per_task")
_RECIPE_OF_MODEL = {
    "compact": "compact",
    "compact-large": "compact",
    "compact-conv": "compact-conv",
    "context-blind": "compact-conv",
    "scl": "scl",
    "predrnet": "predrnet",
}


def with_preset(config: Config, *, generated: bool) -> Config:
    """The preset's sizes are for generated data only: the user's own is used whole."""
    supplied = {
        option: value
        for option, value in PRESETS[config.preset].items()
        if getattr(config, option) is None and (generated or option not in _FOR_GENERATED_DATA)
    }
    config = replace(config, **supplied).anchored()
    return replace(config, recipe=config.recipe or _RECIPE_OF_MODEL.get(str(config.model), "paper"))
