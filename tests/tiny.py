"""Small parts for tests, loaded as a user's would be: by `file.py:Name`."""

import os
from pathlib import Path

import torch
from torch import nn

import ravenstream as rs


class Tiny(nn.Module):
    """Fast, yet with batch norm, dropout and a matrix large enough for Muon."""

    capturable = True

    def __init__(self):
        super().__init__()
        self.panel = nn.Sequential(
            nn.Linear(25, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout(0.1)
        )
        self.head = nn.Linear(16, 1)

    def forward(self, puzzles):
        features = self.panel(puzzles[:, :, 8::16, 8::16].reshape(-1, 25)).view(-1, 16, 16)
        return self.head(features[:, 8:] * features[:, :8].mean(1, keepdim=True)).squeeze(2)


class Sized(Tiny):
    def __init__(self, width: int):
        super().__init__()
        self.head = nn.Sequential(nn.Linear(16, width), nn.ReLU(), nn.Linear(width, 1))


class Constant(nn.Module):
    """Its scores are its eight weights, for losses that are worked by hand."""

    def __init__(self):
        super().__init__()
        self.scores = nn.Parameter(torch.zeros(8))

    def forward(self, puzzles):
        return self.scores.expand(len(puzzles), 8)


class Marked(nn.Module):
    """Scores a candidate by w · (the ink of its first two pixels)."""

    def __init__(self):
        super().__init__()
        self.w = nn.Parameter(torch.zeros(2))

    def forward(self, puzzles):
        return puzzles[:, 8:, 0, :2] @ self.w


class Exploding(Tiny):
    """Not finite once the stream starts, with its batches of 9."""

    def forward(self, puzzles):
        return super().forward(puzzles) * (torch.nan if len(puzzles) == 9 else 1)


class BlindWhenTested(Tiny):
    def forward(self, puzzles):
        return super().forward(puzzles) * (1 if self.training else torch.nan)


class Misshapen(Tiny):
    def forward(self, puzzles):
        return super().forward(puzzles)[:, :4]


class Negative(rs.Policy):
    def score(self, puzzles):
        return puzzles.loss

    def weight(self, score, least):
        return -score


class Misspelt(rs.Policy):
    def score(self, puzzles):
        return puzzles.loss

    def weights(self, score, least):
        return score


class Mistaken(rs.Policy):
    def score(self, puzzles):
        return puzzles.losses


class TooWide(rs.Policy):
    def score(self, puzzles):
        return puzzles.logits


class DiesOnce(rs.PartialReplay):
    """Kills its own process mid-stream, the first time that the file in TINY_FUSE exists."""

    def step(self, new):
        fuse = Path(os.environ["TINY_FUSE"])
        if self.buffer.arrivals == 50 and fuse.exists():
            fuse.unlink()
            os._exit(1)
        return super().step(new)
