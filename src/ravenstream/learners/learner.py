"""What all learners share, and all that a run knows of one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor

from ravenstream.engine.batch import Batch
from ravenstream.engine.engine import Engine
from ravenstream.engine.graphs import is_capturable
from ravenstream.engine.inputs import PIXELS, InputForm
from ravenstream.errors import InputError
from ravenstream.learners.task_data import IncomingTask, TaskData
from ravenstream.replay.evictions import Eviction, Reservoir
from ravenstream.replay.policies import Policy, Random

STEP_COLUMNS = ("step", "task", "loss", "rate")


@dataclass(frozen=True)
class Options:
    """The options of a run that concern its learner; `Config` explains each."""

    policy: Callable[[], Policy] = Random
    eviction: Callable[[], Eviction] = Reservoir
    balanced: bool = False
    replay: int = 32
    buffer: int | None = None
    arrivals: int = 1
    passes: int = 1
    blur: float = 0.0
    epochs: int = 50
    strength: float | None = None
    packed: bool = False
    stream_length: int | None = None
    """Training puzzles in all, the base task included, where that is known."""
    input_form: InputForm = PIXELS
    """Of the puzzles that it will be given."""


class Work(NamedTuple):
    """What learning the tasks after the first will take."""

    steps: int
    trained: float
    """Puzzles that go forward and backward through the network."""
    scored: float = 0.0
    caveat: str = ""
    """Why it may take much longer."""


class Learner(ABC):
    uses: ClassVar[tuple[str, ...]] = ()
    """The options of `Options` that affect it. Its own are its constructor's keyword arguments."""
    default_strength: ClassVar[float | None] = None
    needs_validation = False
    needs_pixels: ClassVar[bool | None] = None
    """Whether it must be given pixels even if the network has a front end. Unless it says, it is
    given them if its own code reads `panels`."""
    takes_streams = False
    """Whether it has `learn`, for puzzles as they come."""

    def __init__(self, engine: Engine, options: Options) -> None:
        self.engine, self.options = engine, options
        self.strength = (
            self.default_strength if options.strength is None else options.strength
        ) or 0
        self.state: dict[str, Tensor] = {}
        """Tensors kept here are saved, restored and counted as memory."""
        self.step_listener: Callable[[float, dict[str, Tensor]], None] | None = None
        """Given the rate, and the loss and own metrics, after each optimiser step."""
        self._step_metrics = {"loss": engine.last_loss}

    @classmethod
    @abstractmethod
    def work(
        cls, options: Options, own: Mapping[str, Any], sizes: Sequence[int], batch_size: int
    ) -> Work:
        """For tasks of these sizes, given the run's options and the learner's `own`."""

    def after_base(self, base: TaskData, epochs: int, last_logits: Tensor) -> None:  # noqa: B027
        """Called once; `last_logits` are from the training passes of the last base epoch."""

    @abstractmethod
    def take_task(self, task: IncomingTask, start: int) -> Iterator[tuple[int, int]]:
        """Learn it, yielding the progress made and the most that there can be.

        Given the state of such a moment, it can `start` from that progress.
        """

    def learn(self, new: Batch, task: int | Sequence[int] = 0) -> None:
        """Learn from puzzles that have just arrived, if it `takes_streams`."""
        raise NotImplementedError

    def remember(self, name: str, value: Tensor) -> None:
        self.state[name] = value.detach().clone()

    def log_metric(self, name: str, value: Tensor | float) -> None:
        """Give this step a number of the learner's own, for `steps.csv` and the watcher."""
        if name in STEP_COLUMNS:
            raise InputError(f"Every step has a {name!r} already. Give the metric another name.")
        if name not in self._step_metrics:
            self._step_metrics[name] = torch.zeros((), device=self.engine.device)
        number = value.detach().view(()) if isinstance(value, Tensor) else value
        self._step_metrics[name].fill_(number)

    def _can_be_captured(self) -> bool:
        """A front end that runs within the step does so on the host."""
        encodes = self.engine.encoder and self.options.input_form == PIXELS
        return is_capturable(self) and not encodes

    def _announce_step(self) -> None:
        """A metric that the next step does not give will be NaN."""
        if self.step_listener:
            rate = self.engine.optimisers.param_groups[0]["lr"]
            self.step_listener(rate, {name: v.clone() for name, v in self._step_metrics.items()})
            for value in self._step_metrics.values():
                value.fill_(torch.nan)

    def check(self) -> None:
        self.engine.check()

    def held_bytes(self) -> int:
        """Memory beyond the network."""
        return sum(tensor.nbytes for tensor in self.state.values())

    def replay_counts(self) -> Tensor | None:
        """How often each puzzle was replayed, in order of arrival, if it replays."""
        return None

    def stored_panels(self) -> Iterator[Tensor]:
        """The pixels that it holds, which `state_dict` leaves out, in chunks."""
        return iter(())

    def restore_panels(self, panels_of: Callable[[Tensor, Tensor], Tensor]) -> None:  # noqa: B027
        """Take them back. `panels_of` gets their places in `stored_panels`, and in the stream."""

    def state_dict(self) -> dict[str, Any]:
        return {"state": self.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        device = self.engine.device
        self.state = {name: saved.to(device, copy=True) for name, saved in state["state"].items()}


def flat(tensors: list[Tensor]) -> Tensor:
    """Weights or gradients as one vector."""
    return torch.cat([tensor.flatten() for tensor in tensors])
