"""What a step is fed and a buffer holds: a puzzle's pixels, or its front end's output."""

import hashlib
from collections import OrderedDict
from typing import NamedTuple

import torch
from torch import Tensor

from ravenstream.data.encoded import FrontEnd
from ravenstream.data.panels import PUZZLE_SHAPE
from ravenstream.models.front_end import encode, is_pixels

_REMEMBERED_BYTES = 300 << 20


class InputForm(NamedTuple):
    shape: tuple[int, ...] = PUZZLE_SHAPE
    dtype: torch.dtype = torch.uint8


PIXELS = InputForm()


class Encoder:
    """Runs a front end on pixels that come up again and again, as in replay."""

    def __init__(self, front_end: FrontEnd) -> None:
        self.front_end = front_end
        self._known: OrderedDict[bytes, Tensor] = OrderedDict()
        blank = encode(front_end, torch.full((1, *PUZZLE_SHAPE), 255, dtype=torch.uint8))[0]
        self.form = InputForm(tuple(blank.shape), blank.dtype)

    def _one(self, puzzle: Tensor) -> Tensor:
        key = hashlib.sha256(puzzle.numpy().data).digest()
        if key not in self._known:
            self._known[key] = output = encode(self.front_end, puzzle[None])[0]
            if len(self._known) * output.nbytes > _REMEMBERED_BYTES:
                self._known.popitem(last=False)
        return self._known[key]

    def __call__(self, panels: Tensor) -> Tensor:
        if not is_pixels(panels):
            return panels
        return torch.stack([self._one(p) for p in panels.cpu().contiguous()]).to(panels.device)
