"""A control that never sees the matrix. What it scores above chance is a flaw in the answers."""

import torch
from torch import Tensor, nn

from ravenstream.models.compact_conv import FEATURES, WIDTHS, Encoder, Features, ReadOut, Widths
from ravenstream.models.layers import perceptron


class ContextBlind(nn.Module):
    """Judges each candidate by how it stands among the others."""

    capturable = True
    embedding_layer = "panel"

    def __init__(self, widths: Widths = WIDTHS, features: Features = FEATURES) -> None:
        super().__init__()
        self.panel = nn.Sequential(Encoder(widths), ReadOut(widths[-1], features))
        self.pair = perceptron(features, 64, 32)
        self.head = perceptron(32 + features, 64, 1)

    def forward(self, puzzles: Tensor) -> Tensor:
        features = self.panel(puzzles[:, 8:].flatten(0, 1)).unflatten(0, (-1, 8))
        likeness = self.pair((features[:, :, None] - features[:, None]).abs()).mean(2)
        return self.head(torch.cat([likeness, features], 2)).squeeze(2)
