"""A network's forward pass: from grey bytes to float32 scores, eagerly or compiled."""

import copy
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from ravenstream.errors import InputError
from ravenstream.models.front_end import is_pixels

Forward = Callable[[nn.Module, Tensor], Tensor]


def forward(model: Callable[[Tensor], Tensor], panels: Tensor, dtype: torch.dtype) -> Tensor:
    ink = panels.bitwise_not().to(dtype).div_(255) if is_pixels(panels) else panels
    with torch.autocast(ink.device.type, dtype, dtype != torch.float32, cache_enabled=False):
        scores = model(ink)
    if getattr(scores, "shape", None) != (len(panels), 8):
        raise InputError(
            f"The model must map (B, 16, 80, 80) to a (B, 8) tensor, but for B = {len(panels)} "
            f"it gave {getattr(scores, 'shape', type(scores))}."
        )
    return scores.float()


def compiled_forward(model: nn.Module, dtype: torch.dtype, trial: Tensor) -> Forward | None:
    """Compiles once, for any batch size, on a trial pass whose effects are undone."""
    compiled = torch.compile(forward)

    def run(model: nn.Module, panels: Tensor) -> Tensor:
        torch._dynamo.maybe_mark_dynamic(panels, 0)
        return compiled(model, panels, dtype)

    untouched = copy.deepcopy(model.state_dict())
    try:
        with torch.enable_grad():
            run(model.train(), trial).sum().backward()
    except Exception as error:
        reason = str(error).partition("\n")[0]
        warnings.warn(f"The model cannot be compiled, so runs slower: {reason}", stacklevel=2)
        return None
    finally:
        model.load_state_dict(untouched)
    return run


@contextmanager
def embeddings_of(model: nn.Module) -> Iterator[list[Tensor]]:
    """Collects the output of the model's `embedding_layer`, or else its last `Linear`'s input."""
    found: list[Tensor] = []
    name = getattr(model, "embedding_layer", None)
    linear = [layer for layer in model.modules() if isinstance(layer, nn.Linear)]
    layer = dict(model.named_modules()).get(name) if name else linear[-1] if linear else None
    if layer is None:
        raise InputError(
            f"The model {type(model).__name__} has no embeddings. Set its `embedding_layer` to the "
            "name of the submodule that gives them."
        )

    def keep(layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        found.append((output if name else inputs[0]).to(torch.float32, copy=True))

    with layer.register_forward_hook(keep):
        yield found
