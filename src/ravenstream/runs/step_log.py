"""The loss, rate and learner's own metrics of every step after the base task."""

import math
from array import array
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ravenstream.learners.learner import STEP_COLUMNS
from ravenstream.runs.history import History
from ravenstream.runs.watcher import Step, Watcher


class StepLog:
    """A GPU's numbers are read in `flush`, many at a time, so that no step waits for the host."""

    def __init__(self, history: History, watcher: Watcher) -> None:
        self._history, self._watcher = history, watcher
        self._columns = {name: array("d") for name in STEP_COLUMNS}
        self._unread: list[tuple[int, int, float, dict[str, Tensor]]] = []

    def add(self, rate: float, metrics: dict[str, Tensor]) -> None:
        self._history.stream_steps += 1
        self._unread.append((self._history.stream_steps, self._history.task, rate, metrics))
        if metrics["loss"].is_cpu:
            self.flush()

    def flush(self) -> None:
        unread, self._unread = self._unread, []
        if not unread:
            return
        values = iter(torch.stack([v for *_, metrics in unread for v in metrics.values()]).tolist())
        for number, task, rate, metrics in unread:
            own = {name: next(values) for name in metrics}
            for name in own:
                if name not in self._columns:
                    self._columns[name] = array("d", [math.nan] * len(self._columns["step"]))
            row = {"step": number, "task": task, "rate": rate} | own
            for name, column in self._columns.items():
                column.append(row.get(name, math.nan))
            loss = own.pop("loss")
            given = {name: value for name, value in own.items() if not math.isnan(value)}
            self._watcher.stepped(Step(number, task, loss, float(rate), given))

    def columns(self) -> dict[str, NDArray[Any]]:
        self.flush()
        return {name: np.array(column) for name, column in self._columns.items()}

    def state_dict(self) -> dict[str, Tensor]:
        return {name: torch.from_numpy(column) for name, column in self.columns().items()}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self._columns |= {name: array("d", column.tolist()) for name, column in state.items()}
