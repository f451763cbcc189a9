"""One piece of a sweep, and what any pool of workers offers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from ravenstream import memory
from ravenstream.errors import RunError
from ravenstream.plugins.built_in import built_in_digest
from ravenstream.runs.estimate import Pace
from ravenstream.runs.plan import Plan
from ravenstream.runs.run import carry_out, train_base
from ravenstream.runs.watcher import Watcher

Answer = TypeVar("Answer")

WORKER_BYTES = 3e9
"""What a run needs besides its puzzles: PyTorch, and the activations of the largest network."""


@dataclass(frozen=True, eq=False)
class Job:
    plan: Plan
    base_only: bool = False

    def perform(self, share: memory.Share) -> None:
        if built_in_digest() != self.plan.provenance.versions[-1]["code"]:
            raise RunError(
                "The worker has another version of ravenstream than the sweep, or it was edited "
                "meanwhile. Make them the same, and start the sweep from a new Python process."
            )
        with memory.within(share):
            train_base(self.plan) if self.base_only else carry_out(self.plan, Watcher())


class Pool(Protocol):
    size: int
    """How many jobs it runs at once."""
    room: int
    """How many it should be given at once."""

    def call(self, function: Callable[..., Answer], *arguments: Any) -> Answer:
        """A quick call on hardware like the workers'."""

    def pace(self, plan: Plan) -> Pace:
        """The plan's `Pace` on a worker."""

    def start(self, job: Job) -> None: ...

    def wait(self) -> Sequence[tuple[Job, str | None]]:
        """The jobs that ended within a moment, each with why it failed if it did."""

    def close(self) -> None:
        """Stop whatever is running."""
