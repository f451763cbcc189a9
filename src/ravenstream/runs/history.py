"""How far a run has come, and what it has measured so far."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor


@dataclass
class History:
    task: int = 0
    """The place in the stream: a task that comes again counts again."""
    step: int = 0
    """Progress on that task: puzzles for a stream learner, and steps for a batch learner."""
    is_learned: bool = False
    """Whether only its test remains."""
    stream_steps: int = 0
    memory_bytes: int = 0
    predicted: list[Tensor] = field(default_factory=list)
    accuracy: list[list[float]] = field(default_factory=list)
    live_accuracy: list[list[float]] = field(default_factory=list)
    points: list[dict[str, Any]] = field(default_factory=list)
    """Every evaluation, at task ends and between them."""

    def add_point(self, accuracy: list[float]) -> None:
        point = {"step": self.stream_steps, "task": self.task, "accuracy": accuracy}
        self.points = [old for old in self.points if old["step"] != point["step"]] + [point]


class Clock:
    """Seconds by activity. An inner activity's time is not the outer one's."""

    def __init__(self) -> None:
        self._seconds = dict.fromkeys(["data", "base", "learn", "evaluate", "total"], 0.0)
        self._activities: list[str] = []
        self._last = time.perf_counter()

    def add(self, seconds: dict[str, float]) -> None:
        for activity, spent in seconds.items():
            self._seconds[activity] += spent

    def read(self) -> dict[str, float]:
        now = time.perf_counter()
        self.add(dict.fromkeys([*self._activities[-1:], "total"], now - self._last))
        self._last = now
        return dict(self._seconds)

    @contextmanager
    def timing(self, activity: str) -> Iterator[None]:
        self.read()
        self._activities.append(activity)
        try:
            yield
        finally:
            self.read()
            self._activities.pop()
