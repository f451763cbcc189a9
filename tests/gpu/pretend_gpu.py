"""Runs the product with `device="cuda"` on a CPU: the numbers are real, their placement is not.

Storages that would be on the GPU are tagged, and it raises where CUDA would. It does not cover
kernels, CUDA's autocast, the allocator or Triton.
"""

import warnings
from contextlib import contextmanager, nullcontext
from unittest import mock

import torch
from graph_simulator import Graph, not_permitted, tensors_in
from torch.overrides import TorchFunctionMode

READS = ("tolist", "item", "__bool__", "__int__", "__float__")
PLACELESS = ("__set__", "_has_compatible_shallow_copy_type", "_parse_to", "device")


def is_tagged(tensor):
    return getattr(tensor.untyped_storage(), "is_on_gpu", False)


def tagged(result):
    for tensor in tensors_in(result):
        tensor.untyped_storage().is_on_gpu = True
    return result


class Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        generator = super().__new__(cls)
        generator.place = torch.device(device)
        return generator

    def __init__(self, device="cpu"):
        pass

    @property
    def device(self):
        return self.place


class Stream:
    def wait_stream(self, other):
        pass


class PretendGpu(TorchFunctionMode):
    def __init__(self, free_bytes=10**10):
        super().__init__()
        self.free_bytes, self.graphs, self.is_capturing = free_bytes, [], False
        self.stream = self.default_stream = Stream()

    @property
    def replays(self):
        return sum(graph.replays for graph in self.graphs)

    def _on_the_host(self, what):
        if self.is_capturing:
            raise not_permitted(what)

    def _move(self, name, tensor, args, kwargs):
        copy = kwargs.pop("copy", False)
        target = ("cpu",) if name == "cpu" else args
        device, dtype, *_ = torch._C._nn._parse_to(*target, **kwargs)
        to_gpu = device.type == "cuda" if device else is_tagged(tensor)
        if crosses := to_gpu != is_tagged(tensor):
            self._on_the_host("A copy between host and device")
        moved = tensor.to(dtype or tensor.dtype, copy=copy or crosses)
        return tagged(moved) if to_gpu else moved

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        name = function.__self__.__name__ if function.__name__ == "__get__" else function.__name__
        tensors = tensors_in(args, kwargs)
        on_gpu = any(map(is_tagged, tensors))
        if on_gpu and name in ("device", "is_cuda", "is_cpu"):
            return torch.device("cuda", 0) if name == "device" else name == "is_cuda"
        if name in ("to", "cpu"):
            return self._move(name, args[0], args[1:], kwargs)
        if name in PLACELESS:
            return function(*args, **kwargs)
        if on_gpu and name in ("numpy", "__array__") and not kwargs.get("force"):
            raise TypeError("A tensor on the GPU cannot become a NumPy array")
        if on_gpu and name in READS:
            self._on_the_host(name)
        if name == "copy_":
            if is_tagged(args[0]) != is_tagged(args[1]):
                self._on_the_host("A copy between host and device")
            return function(*args, **kwargs)
        if on_gpu and any(tensor.ndim and not is_tagged(tensor) for tensor in tensors):
            if name not in ("__getitem__", "__setitem__") or not is_tagged(args[0]):
                raise RuntimeError(f"{name} expects all tensors to be on the same device")
            self._on_the_host("An index from the host")
        if kwargs.get("device") is not None and torch.device(kwargs["device"]).type == "cuda":
            on_gpu, kwargs["device"] = True, "cpu"
        if (generator := kwargs.get("generator")) and (generator.device.type == "cuda") != on_gpu:
            raise RuntimeError(f"{name} has a generator of another device")
        result = function(*args, **kwargs)
        if not on_gpu and tensors_in(result):
            self._on_the_host(f"{name} on the host")
        return tagged(result) if on_gpu else result

    @contextmanager
    def _using(self, stream):
        before, self.stream = self.stream, stream
        try:
            yield
        finally:
            self.stream = before

    @contextmanager
    def _capture(self, graph, stream):
        """Like PyTorch's, it fails with an error of its own, and then leaves its stream current."""
        before, self.stream, self.is_capturing = self.stream, stream, True
        self.graphs.append(graph)
        try:
            with graph.recording():
                try:
                    yield
                finally:
                    self.is_capturing = False
        except RuntimeError:
            raise RuntimeError("operation failed due to a previous error during capture")  # noqa: B904
        self.stream = before

    @contextmanager
    def installed(self):
        cuda = {
            "Stream": Stream,
            "CUDAGraph": Graph,
            "current_stream": lambda: self.stream,
            "stream": self._using,
            "graph": self._capture,
            "device": lambda device: nullcontext(),
            "is_available": lambda: True,
            "device_count": lambda: 1,
            "_lazy_init": lambda: None,
            "get_device_capability": lambda device=None: (7, 5),
            "get_device_name": lambda device=None: "Pretend GPU",
            "mem_get_info": lambda device=None: (self.free_bytes, self.free_bytes),
            "is_current_stream_capturing": lambda: self.is_capturing,
            "get_rng_state": torch.get_rng_state,
            "set_rng_state": torch.set_rng_state,
        }
        with (
            mock.patch.multiple(torch.cuda, **cuda),
            mock.patch.object(torch, "Generator", Generator),
            warnings.catch_warnings(),
            self,
        ):
            warnings.filterwarnings("error", "The step cannot be captured")
            yield self
