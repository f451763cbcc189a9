"""Continual learning of analogical reasoning on Raven's Progressive Matrices."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ravenstream.data import Puzzles as Puzzles
    from ravenstream.data import generate as generate
    from ravenstream.data import load as load
    from ravenstream.errors import InputError as InputError

# Imported on first use, so that `--help` and the data tools never wait for PyTorch.
_HOMES = {
    "InputError": "errors",
    "Puzzles": "data",
    "generate": "data",
    "load": "data",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ravenstream' has no attribute {name!r}")
    return getattr(import_module(f"ravenstream.{_HOMES[name]}"), name)
