"""Networks whose first stage has no weights, and so need run only once for each puzzle."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from ravenstream.data.encoded import FrontEnd
from ravenstream.data.panels import PUZZLE_SHAPE
from ravenstream.errors import InputError


def is_pixels(panels: Tensor) -> bool:
    return panels.shape[1:] == PUZZLE_SHAPE


def encode(front_end: FrontEnd, grey: Tensor) -> Tensor:
    """(B, 16, 80, 80) grey bytes to the front end's output, on their device."""
    outputs = np.stack([front_end(puzzle) for puzzle in grey.cpu().numpy()])
    if outputs.shape[1:2] != (16,) or outputs.shape[1:] == PUZZLE_SHAPE:
        raise InputError(
            "A front end must give an array with a row for each of the 16 panels, of another "
            f"shape than the pixels, but gave {outputs.shape[1:]}."
        )
    return torch.from_numpy(outputs).to(grey.device)


class FrontEndModel(nn.Module, ABC):
    """It takes pixels, like any model, or what its `front_end` has made of them."""

    front_end: FrontEnd

    @abstractmethod
    def judge(self, encoded: Tensor) -> Tensor:
        """From the front end's output for a batch, as float32, to (B, 8) scores."""

    def forward(self, puzzles: Tensor) -> Tensor:
        if is_pixels(puzzles):
            puzzles = encode(self.front_end, (255 - 255 * puzzles.float()).round().byte())
        return self.judge(puzzles.float())
