"""ravenstream run --model examples/my_model.py:SmallNet --recipe compact-conv"""

import torch
from torch import nn


class SmallNet(nn.Module):
    """Encodes each panel alone, then scores each candidate beside the context."""

    def __init__(self, hidden: int = 64):
        super().__init__()
        self.panel = nn.Sequential(
            nn.Conv2d(1, 16, 4, stride=4),
            nn.ReLU(),
            nn.Conv2d(16, 32, 4, stride=4),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(32 * 5 * 5, 32),
            nn.BatchNorm1d(32),
        )
        self.relation = nn.Sequential(nn.Linear(9, 32), nn.ReLU(), nn.Linear(32, 8), nn.ReLU())
        self.head = nn.Sequential(nn.Linear(32 * 8, hidden), nn.ReLU(), nn.Linear(hidden, 1))

    def forward(self, puzzles):  # (B, 16, 80, 80); 0 is paper and 1 is ink
        features = self.panel(puzzles.reshape(-1, 1, 80, 80)).view(-1, 16, 32)
        context = features[:, None, :8].expand(-1, 8, -1, -1)
        matrices = torch.cat([context, features[:, 8:, None]], dim=2)  # (B, 8, 9, 32)
        return self.head(self.relation(matrices.mT).flatten(2)).squeeze(2)  # (B, 8)
