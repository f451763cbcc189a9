"""Changes to a puzzle that keep its answer, made on bytes and with fixed shapes."""

import torch
from torch import Tensor

from ravenstream.engine.recipes import Recipe


def augment(panels: Tensor, recipe: Recipe, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """The changed panels, and for each original candidate the place where it now stands."""
    count, device = len(panels), panels.device
    noise = torch.rand(count, 11, generator=generator, device=device)
    shuffle = noise[:, :8].argsort(1)
    swap, mirror, upend = (noise[:, 8:] < 0.5).unbind(1)

    context = torch.arange(8, device=device).expand(count, 8)
    if recipe.swap_rows:
        context = torch.where(swap[:, None] & (context < 6), (context + 3) % 6, context)
    source = torch.cat([context, 8 + shuffle], 1) + 16 * torch.arange(count, device=device)[:, None]
    panels = panels.flatten(0, 1).index_select(0, source.flatten()).view_as(panels)

    if recipe.flip:
        for chosen, axis in ((mirror, -1), (upend, -2)):
            # Selecting eight pixels at a time, as one word.
            flipped, kept = panels.flip(axis).view(torch.int64), panels.view(torch.int64)
            panels = torch.where(chosen.view(-1, 1, 1, 1), flipped, kept).view(torch.uint8)
    return panels, shuffle.argsort(1)
