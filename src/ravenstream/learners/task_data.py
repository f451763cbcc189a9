"""What a learner is shown when it gets a task whole: pixels and targets, and nothing else."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ravenstream.data import Puzzles
from ravenstream.engine.engine import Batch, Engine
from ravenstream.replay.storage import Storage, make_storage

BATCH_SIZE = 32
_CHUNK = 256


def read_batches(puzzles: Puzzles, size: int, device: torch.device) -> Iterator[Batch]:
    for start in range(0, len(puzzles), size):
        rows = slice(start, start + size)
        parts = puzzles.panels(rows), np.array(puzzles.targets[rows])
        yield Batch(*(torch.from_numpy(part).to(device) for part in parts))


def score_all(
    engine: Engine,
    puzzles: Puzzles,
    *,
    averaged: bool = False,
    between: Callable[[int], None] = lambda done: None,
) -> Tensor:
    """Eval-mode scores of every puzzle. `between` is told how many each batch held."""
    # On a CPU, activations that stay in the cache matter more than large batches.
    size = BATCH_SIZE if engine.device.type == "cpu" else _CHUNK
    scores = torch.empty(len(puzzles), 8, device=engine.device)
    for batch, out in zip(
        read_batches(puzzles, size, engine.device), scores.split(size), strict=True
    ):
        out.copy_(engine.score(batch.panels, averaged=averaged))
        between(len(out))
    engine.check()
    return scores


class TaskData:
    """Training puzzles, unpacked on first use, for learners that see them many times."""

    def __init__(self, parts: Sequence[Puzzles], device: torch.device, packed: bool) -> None:
        self._parts, self._device, self._packed = parts, device, packed
        self.targets = torch.from_numpy(np.concatenate([p.targets for p in parts])).to(device)

    def __len__(self) -> int:
        return len(self.targets)

    @cached_property
    def storage(self) -> Storage:
        storage = make_storage(len(self), self._device, self._packed)
        done = 0
        for batch in self.batches(_CHUNK):
            storage.write(torch.arange(done, done := done + len(batch.targets)), batch.panels)
        return storage

    def batch(self, rows: Tensor) -> Batch:
        return Batch(self.storage.read(rows), self.targets[rows])

    def batches(self, size: int = BATCH_SIZE) -> Iterator[Batch]:
        """All the puzzles, in stored order."""
        for part in self._parts:
            yield from read_batches(part, size, self._device)

    def scores(self, engine: Engine, *, averaged: bool = False) -> Tensor:
        return torch.cat([score_all(engine, part, averaged=averaged) for part in self._parts])
