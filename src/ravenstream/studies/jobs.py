"""One piece of a sweep, and what any pool of workers offers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from ravenstream.errors import RunError, describe
from ravenstream.runs.estimate import Pace
from ravenstream.runs.plan import Plan
from ravenstream.runs.run import carry_out, train_base
from ravenstream.runs.watcher import Watcher

Answer = TypeVar("Answer")


@dataclass(frozen=True, eq=False)
class Job:
    plan: Plan
    base_only: bool = False

    def perform(self) -> None:
        try:
            if self.base_only:
                train_base(self.plan)
            else:
                carry_out(self.plan, Watcher())
        except Exception as error:
            # Described here, as a traceback does not travel back from a worker.
            raise RunError(describe(error)) from error


class Pool(Protocol):
    size: int
    """How many jobs it runs at once."""

    def call(self, function: Callable[..., Answer], *arguments: Any) -> Answer:
        """A quick call on hardware like the workers'."""

    def pace(self, plan: Plan) -> Pace:
        """The plan's `Pace` on a worker."""

    def start(self, job: Job) -> None: ...

    def wait(self) -> Sequence[tuple[Job, str | None]]:
        """The jobs that ended within a moment, each with why it failed if it did."""

    def close(self) -> None:
        """Stop whatever is running."""
