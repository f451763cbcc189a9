"""CUDA graphs on a CPU.

A capture records a step's operations and undoes their effects, as a real one executes nothing. A
replay runs them again on the same storages, with none of the step's Python.
"""

from contextlib import contextmanager

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

WAIT_FOR_THE_HOST = (
    "_local_scalar_dense",
    "nonzero",
    "masked_select",
    "unique",
    "lift_fresh",
    "aten.equal",
    "repeat_interleave.Tensor",
)


def not_permitted(what):
    return RuntimeError(f"{what} is not permitted while a stream is capturing")


def address(tensor):
    return tensor.untyped_storage().data_ptr()


def tensors_in(*values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


def detached(values):
    return tree_map_only(torch.Tensor, torch.Tensor.detach, values)


class Graph(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.replays = 0
        self._operations = []
        self._generators = [torch.default_generator]
        self._made_here = set()
        self._originals = {}

    def register_generator_state(self, generator):
        self._generators.append(generator)

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if any(word in str(operation) for word in WAIT_FOR_THE_HOST):
            raise not_permitted(operation)
        is_view = operation.is_view or torch.Tag.inplace_view in operation.tags
        if is_view or operation.namespace == "profiler":
            return operation(*args, **kwargs)
        generator = kwargs.get("generator")
        if generator and generator._cdata not in {known._cdata for known in self._generators}:
            raise not_permitted("A generator that the graph does not know")
        for tensor in tensors_in(args, kwargs):
            if address(tensor) not in self._made_here and address(tensor) not in self._originals:
                storage = tensor.untyped_storage()
                self._originals[address(tensor)] = storage, storage.clone()
        inputs = detached((args, kwargs))
        result = operation(*args, **kwargs)
        outputs = detached(tensors_in(result))
        self._made_here.update(map(address, outputs))
        self._operations.append((operation, inputs, outputs))
        return result

    @contextmanager
    def recording(self):
        states = [generator.get_state() for generator in self._generators]
        try:
            with self:
                yield
        finally:
            with torch._C.DisableTorchFunction():
                for storage, original in self._originals.values():
                    storage.copy_(original)
            for generator, state in zip(self._generators, states, strict=True):
                generator.set_state(state)

    def replay(self):
        self.replays += 1
        with torch._C.DisableTorchFunction(), torch.no_grad():
            for operation, (args, kwargs), outputs in self._operations:
                for kept, new in zip(outputs, tensors_in(operation(*args, **kwargs)), strict=True):
                    if address(kept) != address(new):
                        kept.copy_(new)
