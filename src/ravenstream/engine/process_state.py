"""PyTorch's settings for the whole process, which engines in several threads take in turn."""

import ctypes
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4

ENGINE_LOCK = threading.RLock()
"""Held while any network runs, as dropout draws from PyTorch's one global random stream."""

# PyTorch's own thread count, once for each run that has put another in its place.
_displaced: list[int] = []


def default_threads() -> int:
    with ENGINE_LOCK:
        return _displaced[0] if _displaced else torch.get_num_threads()


def set_threads(count: int) -> None:
    """Only if it differs: setting it empties oneDNN's cache of kernels."""
    if torch.get_num_threads() != count:
        torch.set_num_threads(count)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    with ENGINE_LOCK:
        _displaced.append(default_threads())
        before = torch.get_num_threads()
        set_threads(count)
    try:
        yield
    finally:
        with ENGINE_LOCK:
            default = _displaced.pop()
            if _displaced:
                set_threads(before)
            elif default != count:
                torch.set_num_threads(default)


@contextmanager
def drawing_from(generator: torch.Generator) -> Iterator[None]:
    """Lend the global random stream this generator's state, then give the caller's back."""
    on_gpu = generator.device.type == "cuda"
    module = torch.cuda if on_gpu else torch
    with ENGINE_LOCK, torch.cuda.device(generator.device if on_gpu else -1):
        callers = module.get_rng_state()
        module.set_rng_state(generator.get_state())
        try:
            yield
        finally:
            generator.set_state(module.get_rng_state())
            module.set_rng_state(callers)


@contextmanager
def true_float32() -> Iterator[None]:
    """Since Ampere, cuDNN rounds float32 convolutions to TF32's ten bits unless told not to."""
    convolutions = torch.backends.cudnn.conv  # type: ignore[attr-defined, unused-ignore]
    before, convolutions.fp32_precision = convolutions.fp32_precision, "ieee"
    try:
        yield
    finally:
        convolutions.fp32_precision = before


def reuse_freed_memory() -> None:
    """Stop glibc from returning each step's activations to the system and faulting them back."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
