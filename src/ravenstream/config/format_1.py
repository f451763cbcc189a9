"""Reads the records of format 1. These tables are what release 0.1.0 did, and never change."""

from collections.abc import Mapping
from typing import Any

from ravenstream.config.provenance import Provenance

_VERSION = {"ravenstream": "0.1.0"}
_FULL = {
    "model": "compact",
    "policy": "recent-loss",
    "answers": "impartial",
    "train_per_task": 6000,
    "test_per_task": 2000,
    "base_epochs": 10,
    "epochs": 50,
}
_PRESETS = {
    "quick": _FULL
    | {"train_per_task": 1300, "test_per_task": 300, "base_epochs": 15, "epochs": 25},
    "full": _FULL,
    "paper": _FULL
    | {"model": "rel-base", "policy": "min-replays", "answers": "raven", "base_epochs": 50},
}
_RECIPE_OF_MODEL = {
    **dict.fromkeys(["compact", "compact-large"], "compact"),
    **dict.fromkeys(["compact-conv", "context-blind"], "compact-conv"),
    **{name: name for name in ("scl", "predrnet")},
}
_STRENGTHS = {"ewc": 10, "distillation": 1}
_CONVOLUTIONS = {"widths": [16, 32, 64], "features": 64}
_ADAM = {"optimiser": "adam", "keep_optimiser": False, "swap_rows": False, "flip": False}
_ADAM |= {"weight_decay": 0.0, "loss": "cross-entropy", "batch_size": 32, "momentum": None}
_ADAM |= {"schedule": "constant", "warm_up": 0}
_MUON = _ADAM | {"optimiser": "muon", "keep_optimiser": True, "swap_rows": True}
_CONSTANTS: dict[tuple[str, str], Mapping[str, Any]] = {
    ("model", "compact"): {"widths": [64, 64], "each": 8},
    ("model", "compact-large"): {"widths": [128, 64], "each": 12},
    ("model", "compact-conv"): _CONVOLUTIONS,
    ("model", "context-blind"): _CONVOLUTIONS,
    ("model", "rel-base"): {"width": 64, "hidden": 512},
    ("model", "scl"): {"width": 32, "experts": 5},
    ("model", "predrnet"): {"widths": [32, 64, 96, 128], "blocks": 3},
    ("learner", "der++"): {"alpha": 0.1, "beta": 0.5},
    ("learner", "mir"): {"candidates": 50},
    ("learner", "distillation"): {"temperature": 2.0},
    ("policy", "recent-loss"): {"cap": 2.0, "floor": 0.1},
    ("recipe", "paper"): _ADAM | {"rate": 3e-4},
    ("recipe", "scl"): _ADAM | {"rate": 5e-3, "weight_decay": 0.01},
    ("recipe", "predrnet"): _ADAM | {"rate": 1e-3, "loss": "binary"},
    ("recipe", "compact"): _MUON | {"rate": 3e-3, "weight_decay": 0.1},
    ("recipe", "compact-conv"): _MUON | {"rate": 2e-3, "weight_decay": 0.05, "flip": True},
}


def _asked(options: Mapping[str, Any]) -> list[str]:
    """It did not record what was asked, so that is whatever was not its default."""
    recipe = options.get("recipe", "")
    defaults = _PRESETS[options.get("preset", "quick")] | {
        "recipe": _RECIPE_OF_MODEL.get(options["model"], "paper"),
        "average": 0.998 if recipe in ("compact", "compact-conv") else 0,
        "strength": _STRENGTHS.get(options.get("learner", "")),
    }
    return [
        option for option, value in options.items() if value not in (None, defaults.get(option))
    ]


def provenance(
    options: Mapping[str, Any], sources: Mapping[str, str], fingerprint: str | None = None
) -> Provenance:
    options = {option: value for option, value in options.items() if option != "out"}
    constants = {
        f"{kind}.{option}": value
        for (kind, name), table in _CONSTANTS.items()
        if options.get(kind) == name
        for option, value in table.items()
    }
    return Provenance(
        options=options | constants,
        sources=dict(sources),
        versions=[_VERSION],
        asked=_asked(options),
        data={"fingerprint": fingerprint, "selection": 1} if fingerprint else {},
    )
