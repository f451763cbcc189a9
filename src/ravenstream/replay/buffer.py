"""The replay buffer. It holds copies of what has arrived, so it cannot replay anything else."""

from collections.abc import Callable, Hashable
from typing import Any

import torch
from torch import Tensor

from ravenstream.engine.engine import Batch
from ravenstream.engine.graphs import is_capturable
from ravenstream.engine.losses import cross_entropy
from ravenstream.errors import InputError
from ravenstream.replay.evictions import Eviction
from ravenstream.replay.policies import Policy
from ravenstream.replay.records import Records
from ravenstream.replay.sampling import draw, draw_balanced
from ravenstream.replay.storage import Storage, make_storage

_FIRST_CAPACITY = 1024
_CHUNK = 256


class ReplayBuffer:
    """Every method that a step calls works on device tensors of fixed shape.

    The host only counts arrivals, in `expect` and `count_arrival` around each step. Each column
    has one row more than the capacity: a puzzle that is turned away is written there.
    """

    def __init__(
        self,
        policy: Policy,
        eviction: Eviction,
        generator: torch.Generator,
        *,
        limit: int | None = None,
        stream_length: int | None = None,
        balanced: bool = False,
        packed: bool = False,
    ) -> None:
        self.policy, self.eviction = policy, eviction
        self._generator, self._device = generator, generator.device
        self._limit, self._balanced, self._packed = limit, balanced, packed
        self.arrivals = self._task_count = 0
        self._arrived, self._step = torch.zeros(2, 1, dtype=torch.int64, device=self._device)
        # An endless stream keeps no tally, so that its memory stays flat.
        self._replays = self._arrived.new_zeros((stream_length or 0) + 1)
        self._allocate(self._within_limit(stream_length or _FIRST_CAPACITY))

    def _within_limit(self, count: int) -> int:
        return min(count, self._limit or count)

    def _allocate(self, capacity: int) -> None:
        self.capacity = capacity
        self._slots = torch.arange(capacity, device=self._device)
        self.records = Records.blank(capacity + 1, self._device)
        self.scores = torch.zeros(capacity + 1, device=self._device)
        self._storage: Storage = make_storage(capacity + 1, self._device, self._packed)

    def __len__(self) -> int:
        return self._within_limit(self.arrivals)

    @property
    def _is_full(self) -> bool:
        return len(self) == self._limit

    def form(self) -> Hashable:
        """All that a step reads from Python here, or None if it cannot be captured."""
        if self._storage.on_device and is_capturable(self.policy) and is_capturable(self.eviction):
            return self.capacity, self._is_full, self._task_count
        return None

    def expect(self, task: int) -> None:
        """Make room for one more puzzle."""
        self._task_count = max(self._task_count, task + 1)
        if len(self) == self.capacity and not self._is_full:
            kept, records, scores, storage = self._slots, self.records, self.scores, self._storage
            self._allocate(self._within_limit(2 * self.capacity))
            self.records.put(kept, records.rows(kept))
            self.scores[kept] = scores[kept]
            for chunk in kept.split(_CHUNK):
                self._storage.write(chunk, storage.read(chunk))

    def count_arrival(self) -> None:
        self.arrivals += 1

    def draw(self, count: int) -> Tensor:
        """The slots of `count` puzzles chosen by the policy, or of all if there are no more."""
        if len(self) <= count or not count:
            return self._slots[: min(count, len(self))]
        scores, filled = self.scores[:-1], self._slots < self._arrived
        if not self._balanced:
            return draw(self.policy, scores, filled, count, self._generator)
        tasks = self.records.task[:-1].masked_fill(~filled, self._task_count)
        return draw_balanced(self.policy, scores, tasks, self._task_count, count, self._generator)

    def batch(self, slots: Tensor) -> Batch:
        return Batch(self._storage.read(slots), self.records.target[slots])

    def record_replay(self, slots: Tensor, logits: Tensor) -> None:
        """Note that this step trained on `slots`, and rescore them."""
        # A slot drawn twice counts twice, and takes the logits of its first place in the batch.
        same = slots[:, None] == slots
        logits = logits[same.byte().argmax(1)] if len(slots) else logits
        before = self.records.rows(slots)
        after = before._replace(
            times_trained=before.times_trained + same.sum(1),
            last_step=(self._step + 1).expand_as(slots),
            logits=logits,
            loss=cross_entropy(logits, before.target),
        )
        self._write(slots, after)
        tallied = before.arrival.clamp(max=len(self._replays) - 1)
        self._replays.index_add_(0, tallied, torch.ones_like(slots))

    def add(self, puzzle: Batch, task: Tensor, logits: Tensor, epochs: int | None = None) -> None:
        """Offer one puzzle, after its own step, or with `epochs` after base initialisation."""
        if epochs is None:
            self._step += 1
        times_trained = torch.full_like(task, 1 if epochs is None else epochs)
        loss = cross_entropy(logits, puzzle.targets)
        slot = self._victim() if self._is_full else self._arrived
        row = (puzzle.targets, task, self._arrived, times_trained, self._step, logits, loss, logits)
        self._write(slot, Records(*row))
        self._storage.write(slot, puzzle.panels)
        self._arrived += 1

    def add_from_base(self, puzzle: Batch, logits: Tensor, epochs: int) -> None:
        self.expect(0)
        self.add(puzzle, torch.zeros_like(puzzle.targets), logits, epochs)
        self.count_arrival()

    def _write(self, slots: Tensor, records: Records) -> None:
        self.records.put(slots, records)
        scores = self.policy.score(records)
        if not isinstance(scores, Tensor) or scores.shape != slots.shape:
            raise InputError(
                f"{type(self.policy).__name__}.score must give a tensor of one number a puzzle, "
                f"of shape {tuple(slots.shape)} here, but gave {type(scores).__name__} "
                f"{tuple(getattr(scores, 'shape', ()))}."
            )
        self.scores.index_copy_(0, slots, scores.float())

    def _victim(self) -> Tensor:
        noise = torch.rand(self.capacity + 1, generator=self._generator, device=self._device)
        admitted = noise[-1:] < self.eviction.admission(self.capacity, self._arrived + 1)
        victim = self.eviction.expendability(self.records.rows(slice(-1)), noise[:-1]).argmax()
        return torch.where(admitted, victim, self.capacity)

    def check(self) -> None:
        if len(self):
            scores = self.scores[: len(self)]
            weights = self.policy.weight(scores, scores.amin())
            if not (weights.isfinite() & (weights >= 0)).all():
                raise InputError(
                    f"The policy {type(self.policy).__name__} gives weights that are negative or "
                    "not finite. Mend its `score` or `weight`."
                )

    def replay_counts(self) -> Tensor:
        """How often each puzzle of the stream was replayed, in order of arrival."""
        return self._replays[:-1].cpu()

    def held_bytes(self) -> int:
        columns = sum(column.nbytes for column in (*self.records, self.scores, self._slots))
        return self._storage.held_bytes(len(self)) + columns

    def refill(self, pixels_of: Callable[[Tensor], Tensor]) -> None:
        """Restore the pixels, which `state_dict` leaves out; `pixels_of` is given slots."""
        for chunk in self.filled_slots():
            self._storage.write(chunk, pixels_of(chunk))

    def filled_slots(self) -> tuple[Tensor, ...]:
        """In chunks that are small enough to hold unpacked."""
        return self._slots[: len(self)].split(_CHUNK) if len(self) else ()

    def state_dict(self) -> dict[str, Any]:
        return {
            "arrivals": self.arrivals,
            "task_count": self._task_count,
            "step": self._step,
            "records": self.records._asdict(),
            "scores": self.scores,
            "replays": self._replays,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if len(state["scores"]) != len(self.scores):
            self._allocate(len(state["scores"]) - 1)
        self.arrivals, self._task_count = state["arrivals"], state["task_count"]
        self._arrived.fill_(self.arrivals)
        self._step.copy_(state["step"])
        self.scores.copy_(state["scores"])
        self._replays = state["replays"].to(self._device, copy=True)
        for name, column in self.records._asdict().items():
            column.copy_(state["records"][name])
