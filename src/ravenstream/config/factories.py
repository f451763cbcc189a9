"""Whatever is given as a part, as something that makes a fresh one, and the options that it has."""

import copy
import inspect
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

from torch import nn

from ravenstream.errors import InputError
from ravenstream.options import KeepsArguments
from ravenstream.plugins.live_digest import LiveDigest


class CopiesOf:
    """Makes copies of a network that was given ready-made, with the weights that it had then."""

    def __init__(self, network: nn.Module) -> None:
        self._network = copy.deepcopy(network).cpu().train()

    def __call__(self, initial_weights: str = "") -> nn.Module:
        """The option is a digest, by which other weights make another run."""
        return copy.deepcopy(self._network)

    def weights_digest(self) -> str:
        return LiveDigest([*self._network.parameters(), *self._network.buffers()]).digest[:16]

    def digest_as(self) -> nn.Module:
        """Its code and shapes, so that any such network can take a run's trained weights."""
        return copy.deepcopy(self._network).to("meta")


def _arguments_of(instance: KeepsArguments) -> dict[str, Any]:
    kind, (positional, named) = type(instance), instance._arguments
    if is_dataclass(instance):
        named = {
            field.name: getattr(instance, field.name) for field in fields(instance) if field.init
        }
    else:
        names = list(inspect.signature(kind.__init__).parameters)[1:]
        named = dict(zip(names, positional, strict=False)) | named
    ours, theirs = (
        LiveDigest(pair for pair in sorted(vars(each).items()) if pair[0] != "_arguments").digest
        for each in (kind(**named), instance)
    )
    if ours != theirs:
        raise InputError(
            f"This {kind.__name__} differs from a new one with the same arguments, and each run "
            "makes its own. Give its settings to the constructor, and draw nothing at random there."
        )
    return named


def as_factory(given: Any) -> tuple[Any, dict[str, Any]]:
    """A class or function, and the keyword arguments that make `given` of it."""
    if isinstance(given, partial):
        inner, bound = as_factory(given.func)
        return partial(inner, *given.args) if given.args else inner, bound | given.keywords
    if isinstance(given, nn.Module):
        copies = CopiesOf(given)
        return copies, {"initial_weights": copies.weights_digest()}
    if isinstance(given, KeepsArguments):
        return type(given), _arguments_of(given)
    if is_dataclass(given) and not isinstance(given, type):
        return type(given), {field.name: getattr(given, field.name) for field in fields(given)}
    return given, {}


def definition_of(factory: Any) -> Any:
    """The class or function behind it."""
    if isinstance(factory, partial):
        return definition_of(factory.func)
    return type(factory._network) if isinstance(factory, CopiesOf) else factory
