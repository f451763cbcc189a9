"""Hands a learner the task whose turn it is, and nothing that has not arrived."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch

from ravenstream.engine.batch import Batch
from ravenstream.learners.task_data import TaskData
from ravenstream.streams.curriculum import Curriculum, Places

_READ_AHEAD = 128


@dataclass(frozen=True)
class Incoming:
    number: int
    """Of the visit, so a task that comes again has a new one."""
    _curriculum: Curriculum
    _order: Places
    _device: torch.device
    _packed: bool

    def __len__(self) -> int:
        return len(self._curriculum.train[self.number])

    def arrivals(self, group: int, start: int) -> Iterator[tuple[Batch, list[int]]]:
        curriculum = self._curriculum
        first, end = curriculum.bounds[self.number : self.number + 2]
        waiting, chunk = self._order[first + start : end], max(_READ_AHEAD // group, 1) * group
        for places in (waiting[k : k + chunk] for k in range(0, len(waiting), chunk)):
            arrays = curriculum.panels_at(places), curriculum.target_at[places]
            panels, targets = (torch.from_numpy(part).to(self._device) for part in arrays)
            tasks = curriculum.task_at[places].tolist()
            for rows in (slice(k, k + group) for k in range(0, len(places), group)):
                yield Batch(panels[rows], targets[rows]), tasks[rows]

    def whole(self, *, cumulative: bool) -> TaskData:
        parts = self._curriculum.fitted[0 if cumulative else self.number : self.number + 1]
        return TaskData(parts, self._device, self._packed)

    def validation(self) -> TaskData | None:
        parts = self._curriculum.validation_after(self.number)
        return TaskData(parts, self._device, packed=True) if parts else None
