"""A stream in a plain PyTorch loop, with random replay: python plain_pytorch.py [PER_TASK]"""

import random
import sys

import torch
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader

import ravenstream as rs
from ravenstream.models.compact import Compact

per_task = int(sys.argv[1]) if len(sys.argv) > 1 else 600
puzzles = rs.Stream("rules").puzzles(train_per_task=per_task, test_per_task=per_task // 3)
model = Compact()  # Or any module from (B,16,80,80) to (B,8) scores.
optimiser = torch.optim.Adam(model.parameters(), 1e-3)
seen = []

for panels, target, _task in puzzles:  # Grey bytes (16,80,80), 0 to 7, and the task's name.
    batch = [(torch.from_numpy(panels), target), *random.sample(seen, min(len(seen), 8))]
    seen.append(batch[0])
    grey, targets = torch.utils.data.default_collate(batch)
    optimiser.zero_grad()
    cross_entropy(model(1 - grey / 255), targets).backward()
    optimiser.step()

model.eval()
for task, test in zip(puzzles.tasks, puzzles.test, strict=True):
    with torch.no_grad():
        right = sum((model(x).argmax(1) == y).sum().item() for x, y in DataLoader(test, 64))
    print(f"{task}: {right / len(test):.3f}")
