"""What a learner is shown of a task: pixels and targets, and nothing else."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from ravenstream.data import Puzzles
from ravenstream.engine.batch import Batch
from ravenstream.engine.engine import Engine
from ravenstream.engine.inputs import InputForm
from ravenstream.replay.storage import Storage, make_storage

SCORING_BATCH = 32
"""It keeps a CPU's activations in its cache, and takes less of a GPU's memory than training."""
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
    scores = torch.empty(len(puzzles), 8, device=engine.device)
    batches = read_batches(puzzles, SCORING_BATCH, engine.device)
    for batch, out in zip(batches, scores.split(SCORING_BATCH), strict=True):
        out.copy_(engine.score(batch.panels, averaged=averaged))
        between(len(out))
    engine.check()
    return scores


class TaskData:
    """The puzzles of whole tasks, unpacked on first use, for learners that see them many times."""

    def __init__(self, parts: Sequence[Puzzles], device: torch.device, packed: bool) -> None:
        self._parts, self._device, self._packed = parts, device, packed
        self.targets = torch.from_numpy(np.concatenate([p.targets for p in parts])).to(device)

    def __len__(self) -> int:
        return len(self.targets)

    @cached_property
    def storage(self) -> Storage:
        sample = next(self.batches(1)).panels[0]
        form = InputForm(tuple(sample.shape), sample.dtype)
        storage = make_storage(len(self), self._device, self._packed, form)
        done = 0
        for batch in self.batches(_CHUNK):
            storage.write(torch.arange(done, done := done + len(batch.targets)), batch.panels)
        return storage

    def batch(self, rows: Tensor) -> Batch:
        return Batch(self.storage.read(rows), self.targets[rows])

    def batches(self, size: int = SCORING_BATCH) -> Iterator[Batch]:
        """All the puzzles, in stored order."""
        for part in self._parts:
            yield from read_batches(part, size, self._device)

    def scores(self, engine: Engine, *, averaged: bool = False) -> Tensor:
        return torch.cat([score_all(engine, part, averaged=averaged) for part in self._parts])


class IncomingTask(Protocol):
    """The task whose turn it is. A learner takes it whole or as a stream, as suits it."""

    @property
    def number(self) -> int: ...

    def __len__(self) -> int: ...

    def arrivals(self, group: int, start: int) -> Iterator[tuple[Batch, list[int]]]:
        """Its puzzles from `start` on, `group` at a time, each with its task's number."""

    def whole(self, *, cumulative: bool) -> TaskData:
        """Its training puzzles; if `cumulative`, after those of all earlier tasks."""

    def validation(self) -> TaskData | None:
        """Puzzles of the tasks so far that are neither in `whole` nor ever scored."""
