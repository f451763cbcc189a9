"""A recipe's optimisers, stepped, scheduled and saved as one."""

import copy
from typing import Any

import torch
from torch import nn

from ravenstream.engine.backend import Backend
from ravenstream.engine.muon import Muon, suits_muon
from ravenstream.engine.recipes import Recipe

# These follow the device, which may be another when the state is loaded.
_NOT_SAVED = ("params", "capturable", "fused", "foreach")


def _make(model: nn.Module, recipe: Recipe, backend: Backend) -> list[torch.optim.Optimizer]:
    def momentum(default: float) -> float:
        return default if recipe.momentum is None else recipe.momentum

    rate, decay = recipe.rate, recipe.weight_decay
    decayed, plain = list(model.parameters()), []
    if recipe.optimiser == "sgd":
        return [torch.optim.SGD(decayed, rate, momentum(0), weight_decay=decay, foreach=True)]
    optimisers: list[torch.optim.Optimizer] = []
    if recipe.optimiser == "muon":
        if matrices := [weight for weight in decayed if suits_muon(weight)]:
            optimisers.append(Muon(matrices, rate, decay, backend.dtype, momentum(0.95)))
        plain = [weight for weight in decayed if weight.ndim < 2]
        decayed = [weight for weight in decayed if weight.ndim > 1 and not suits_muon(weight)]
    groups = [{"params": decayed, "weight_decay": decay}, {"params": plain, "weight_decay": 0.0}]
    betas, on_gpu = (momentum(0.9), 0.999), backend.device != "cpu"
    return [*optimisers, torch.optim.AdamW(groups, rate, betas, fused=True, capturable=on_gpu)]


class Optimisers:
    def __init__(self, model: nn.Module, recipe: Recipe, backend: Backend) -> None:
        self._optimisers = _make(model, recipe, backend)

    @property
    def param_groups(self) -> list[dict[str, Any]]:
        return [group for optimiser in self._optimisers for group in optimiser.param_groups]

    def step(self) -> None:
        for optimiser in self._optimisers:
            optimiser.step()

    def scale_rate(self, share: float) -> None:
        for group in self.param_groups:
            group["lr"] = share * group.setdefault("initial_lr", group["lr"])

    def state_dict(self) -> dict[str, Any]:
        return {
            "state": [optimiser.state_dict()["state"] for optimiser in self._optimisers],
            "groups": [
                {key: value for key, value in group.items() if key not in _NOT_SAVED}
                for group in self.param_groups
            ],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for optimiser, saved in zip(self._optimisers, state["state"], strict=True):
            optimiser.load_state_dict({**optimiser.state_dict(), "state": copy.deepcopy(saved)})
        for group, saved in zip(self.param_groups, state["groups"], strict=False):
            group.update({k: tuple(v) if isinstance(v, list) else v for k, v in saved.items()})
