"""Saving what a policy or eviction rule keeps in its attributes, such as a running mean."""

from typing import Any

import torch
from torch import Tensor

from ravenstream.errors import InputError


def attributes_of(part: object) -> dict[str, Any]:
    return {name: v for name, v in vars(part).items() if isinstance(v, Tensor | int | float)}


def restore_attributes(part: object, saved: dict[str, Any], device: torch.device) -> None:
    for name, value in saved.items():
        if isinstance(value, Tensor):
            old = getattr(part, name, None)
            value = value.to(old.device if isinstance(old, Tensor) else device, copy=True)
        vars(part)[name] = value


def one_each(part: object, method: str, values: object, shape: tuple[int, ...]) -> Tensor:
    """What a part's method gave, if it is a tensor of this shape."""
    if not isinstance(values, Tensor) or values.shape != shape:
        raise InputError(
            f"{type(part).__name__}.{method} must give a tensor with a row for each puzzle, of "
            f"shape {tuple(shape)} here, but gave {type(values).__name__} "
            f"{tuple(getattr(values, 'shape', ()))}."
        )
    return values
