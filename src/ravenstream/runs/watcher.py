"""How a run tells of itself."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Step(NamedTuple):
    """One optimiser step after the base task."""

    number: int
    """From 1."""
    task: int
    loss: float
    rate: float
    metrics: Mapping[str, float]
    """What the learner gave to `log_metric`."""


class Watcher:
    """Follows a run. Each hook does nothing until it is overridden."""

    def progress(self, stage: str, done: int, total: int, /) -> None:
        """Called a few times a second."""

    def note(self, message: str) -> None:
        """Something that the user should know."""

    def stepped(self, step: Step) -> None:
        """Called after each step; on a GPU, for the latest steps a few times a second."""

    def tested(self, tasks: Sequence[str], task: int, accuracy: Sequence[float]) -> None:
        """One more row of R."""
