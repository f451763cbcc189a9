"""A recipe's optimisers."""

import torch
from torch import nn

from ravenstream.engine.backend import Backend
from ravenstream.engine.muon import Muon, suits_muon
from ravenstream.engine.recipes import Recipe


def make_optimisers(
    model: nn.Module, recipe: Recipe, backend: Backend
) -> list[torch.optim.Optimizer]:
    optimisers: list[torch.optim.Optimizer] = []
    decayed, plain = list(model.parameters()), []
    if recipe.optimiser == "muon":
        if matrices := [weight for weight in decayed if suits_muon(weight)]:
            optimisers.append(Muon(matrices, recipe.rate, recipe.weight_decay, backend.dtype))
        plain = [weight for weight in decayed if weight.ndim < 2]
        decayed = [weight for weight in decayed if weight.ndim > 1 and not suits_muon(weight)]
    groups = [
        {"params": decayed, "weight_decay": recipe.weight_decay},
        {"params": plain, "weight_decay": 0.0},
    ]
    on_gpu = backend.device != "cpu"
    return [*optimisers, torch.optim.AdamW(groups, recipe.rate, fused=True, capturable=on_gpu)]
