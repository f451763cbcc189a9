"""Where stored puzzles are held: raw where they fit, and pixels packed where they do not."""

import math
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from ravenstream import memory
from ravenstream.data.packing import pack, unpack
from ravenstream.data.panels import PUZZLE_SHAPE
from ravenstream.engine.inputs import PIXELS, InputForm

PUZZLE_BYTES = math.prod(PUZZLE_SHAPE)
_HOST = torch.device("cpu")
# The rest is left for activations and for other programs.
_SHARE_OF_FREE_MEMORY = 0.5


class Storage(Protocol):
    on_device: bool
    """Whether reading and writing need no help from the host."""

    def read(self, slots: Tensor) -> Tensor: ...

    def write(self, slots: Tensor, panels: Tensor) -> None: ...

    def held_bytes(self, count: int) -> int: ...


class RawStorage:
    def __init__(
        self, slots: int, form: InputForm, home: torch.device, device: torch.device
    ) -> None:
        self._rows = torch.empty(slots, *form.shape, dtype=form.dtype, device=home)
        # Moving eight pixels as one word is faster.
        self._word = torch.int64 if form == PIXELS else form.dtype
        self._home, self._device = home, device
        self.on_device = home == device

    def read(self, slots: Tensor) -> Tensor:
        return self._rows.index_select(0, slots.to(self._home)).to(self._device)

    def write(self, slots: Tensor, panels: Tensor) -> None:
        words = panels.to(self._home).view(self._word)
        self._rows.view(self._word).index_copy_(0, slots.to(self._home), words)

    def held_bytes(self, count: int) -> int:
        return count * self._rows[0].nbytes


class PackedStorage:
    on_device = False

    def __init__(self, slots: int, device: torch.device) -> None:
        self._frames = [b""] * slots
        self._device = device

    def read(self, slots: Tensor) -> Tensor:
        panels = np.empty((len(slots), *PUZZLE_SHAPE), np.uint8)
        for puzzle, slot in zip(panels, slots.tolist(), strict=True):
            unpack(self._frames[slot], puzzle)
        return torch.from_numpy(panels).to(self._device)

    def write(self, slots: Tensor, panels: Tensor) -> None:
        for slot, puzzle in zip(slots.tolist(), panels.cpu().numpy(), strict=True):
            self._frames[slot] = pack(puzzle)

    def held_bytes(self, count: int) -> int:
        return sum(frame.__sizeof__() for frame in self._frames[:count])


def _free_bytes(place: torch.device) -> float:
    if place.type == "cuda":
        free, total = torch.cuda.mem_get_info(place)
        return min(free, total * memory.own_share().of_gpu)
    return memory.available_bytes()


def make_storage(
    slots: int, device: torch.device, packed: bool, form: InputForm = PIXELS
) -> Storage:
    """The fastest storage that fits. The choice never changes a result."""
    size = slots * math.prod(form.shape) * form.dtype.itemsize
    for home in () if packed else (device, _HOST):
        if size < _SHARE_OF_FREE_MEMORY * _free_bytes(home):
            return RawStorage(slots, form, home, device)
    return (
        PackedStorage(slots, device) if form == PIXELS else RawStorage(slots, form, _HOST, device)
    )
