"""Device, precision, threads and compilation: chosen from facts, never by timing."""

import os
import platform
import re
import shutil
import warnings
from dataclasses import dataclass
from typing import Any

import torch

from ravenstream.errors import InputError

# Compiling takes about a minute and saves a GPU a millisecond or two a step.
STEPS_THAT_REPAY_COMPILING = 30_000


@dataclass(frozen=True)
class Backend:
    """The defaults are the plain path: eager float32 on the CPU."""

    device: str = "cpu"
    precision: str = "float32"
    compiled: bool = False
    threads: int | None = None
    capture: bool = True

    @property
    def captures(self) -> bool:
        """Whether steps are replayed as CUDA graphs."""
        return self.capture and self.device != "cpu"

    @property
    def dtype(self) -> torch.dtype:
        return getattr(torch, self.precision)

    def hardware(self) -> str:
        if self.device != "cpu":
            return torch.cuda.get_device_name(self.device)
        return f"{torch.cpu.get_capabilities()['cpu_name']} ({platform.machine()})"


def _fault_of(device: str) -> str | None:
    """PyTorch calls a card available even if it has no kernels for it, as for a V100."""
    try:
        torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:
        return str(error).partition("\n")[0].removesuffix(".") + "."
    return None


def choose_device(name: str) -> str:
    name = name.lower()
    if name == "auto":
        if not torch.cuda.is_available():
            return "cpu"
        if fault := _fault_of("cuda"):
            warnings.warn(f"The GPU cannot be used, so the CPU is: {fault}", stacklevel=2)
        return "cpu" if fault else "cuda"
    match = re.fullmatch(r"cpu|cuda(?::(\d+))?", name)
    if not match:
        raise InputError(f"Unknown device {name!r}. Choose auto, cpu, cuda or cuda:N.")
    if name != "cpu" and int(match[1] or 0) >= torch.cuda.device_count():
        raise InputError(
            f"There is no device {name}: PyTorch sees {torch.cuda.device_count()} GPUs. "
            "Use --device cpu, or install a CUDA build of PyTorch."
        )
    if name != "cpu" and (fault := _fault_of(name)):
        raise InputError(
            f"The device {name} cannot be used: {fault} Use --device cpu, or install a build of "
            "PyTorch for this card."
        )
    return name


def _choose_precision(name: str, device: str) -> str:
    if name != "auto":
        return name
    if device == "cpu":
        features = torch.cpu.get_capabilities()
        native = features.get("avx512_bf16") or features.get("amx_bf16")
    else:
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    return "bfloat16" if native else "float32"


def _choose_compilation(name: str, device: str, is_long: bool) -> str:
    """On a CPU the time goes to convolutions, which compiling does not change."""
    if name != "auto":
        return name
    has_compiler = shutil.which(os.environ.get("CC", "gcc"))
    return "on" if device != "cpu" and is_long and has_compiler else "off"


def choose_hardware(device: str, precision: str, compile: str, is_long: bool) -> dict[str, Any]:
    """The three options, each with "auto" replaced by what suits this machine."""
    device = choose_device(device)
    return {
        "device": device,
        "precision": _choose_precision(precision, device),
        "compile": _choose_compilation(compile, device, is_long),
    }
