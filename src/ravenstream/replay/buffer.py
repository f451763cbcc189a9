"""The replay buffer. It holds copies of what has arrived, so it cannot replay anything else."""

from collections.abc import Callable, Hashable
from typing import Any

import torch
from torch import Tensor

from ravenstream.data.panels import PUZZLE_SHAPE
from ravenstream.engine.batch import Batch
from ravenstream.engine.graphs import is_capturable
from ravenstream.engine.inputs import PIXELS, InputForm
from ravenstream.engine.losses import cross_entropy
from ravenstream.errors import InputError
from ravenstream.replay.evictions import Eviction
from ravenstream.replay.own_state import attributes_of, one_each, restore_attributes
from ravenstream.replay.policies import Policy
from ravenstream.replay.records import Records
from ravenstream.replay.sampling import draw, draw_balanced, relative_chances
from ravenstream.replay.storage import Storage, make_storage

_FIRST_CAPACITY = 1024
_CHUNK = 256


class ReplayBuffer:
    """Puzzles lie in *slots* 0 to `len(buffer)` − 1. docs/extending.md has the public calls.

    Every method that a step calls works on device tensors of fixed shape; the host only counts
    arrivals, in `expect` and `count_arrivals` around each step. Each column has one row more than
    the capacity: a puzzle that is turned away is written there.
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
        input_form: InputForm = PIXELS,
        embed: Callable[[Tensor], Tensor] | None = None,
    ) -> None:
        self.policy, self.eviction, self._input_form = policy, eviction, input_form
        self._generator, self._device = generator, generator.device
        self._limit, self._balanced, self._packed = limit, balanced, packed
        self._embed = embed if policy.needs_embeddings or eviction.needs_embeddings else None
        self._initial_state = {
            name: torch.as_tensor(value).to(self._device, torch.float32)
            for name, value in policy.initial_state().items()
        }
        self.arrivals = self._task_count = self._expected = 0
        self._arrived, self._step = torch.zeros(2, 1, dtype=torch.int64, device=self._device)
        # An endless stream keeps no tally, so that its memory stays flat.
        self._replays = self._arrived.new_zeros((stream_length or 0) + 1)
        self._allocate(self._within_limit(stream_length or _FIRST_CAPACITY))

    def _within_limit(self, count: int) -> int:
        return min(count, self._limit or count)

    def _fresh_state(self, rows: int) -> dict[str, Tensor]:
        return {name: v.expand(rows, *v.shape).clone() for name, v in self._initial_state.items()}

    def _allocate(self, capacity: int) -> None:
        self.capacity, rows = capacity, capacity + 1
        self._slots = torch.arange(capacity, device=self._device)
        self.records = Records.blank(rows, self._device)._replace(state=self._fresh_state(rows))
        if self._embed:
            sample = self._embed(self._slots.new_full((1, *PUZZLE_SHAPE), 255, dtype=torch.uint8))
            self.records = self.records._replace(embedding=sample.new_zeros(rows, sample.shape[1]))
        self.scores = torch.zeros(rows, device=self._device)
        self._storage: Storage = make_storage(rows, self._device, self._packed, self._input_form)

    def __len__(self) -> int:
        return self._within_limit(self.arrivals)

    def _room_for(self, count: int) -> int:
        """How many of the next `count` puzzles need evict no other."""
        return self._within_limit(self.arrivals + count) - len(self)

    def form(self) -> Hashable:
        """All that a step reads from Python here, or None if it cannot be captured."""
        if self._storage.on_device and is_capturable(self.policy) and is_capturable(self.eviction):
            return self.capacity, self._room_for(self._expected), self._task_count
        return None

    def expect(self, task: int, count: int = 1) -> None:
        """Make room for `count` more puzzles, of tasks up to `task`."""
        self._task_count, self._expected = max(self._task_count, task + 1), count
        if (needed := self._within_limit(self.arrivals + count)) > self.capacity:
            kept, records, scores, storage = self._slots, self.records, self.scores, self._storage
            self._allocate(self._within_limit(max(2 * self.capacity, needed)))
            self.records.put(kept, records.rows(kept))
            self.scores[kept] = scores[kept]
            for chunk in self.filled_slots():
                self._storage.write(chunk, storage.read(chunk))

    def count_arrivals(self) -> None:
        self.arrivals += self._expected

    def count_step(self) -> None:
        self._step += 1

    def stored(self) -> Records:
        """The records of every stored puzzle, by slot."""
        return self.records.rows(slice(len(self)))

    def _groups(self) -> tuple[Tensor, int]:
        """The group within which each slot is drawn, and their number. Empty slots come last."""
        empty = self._slots >= self._arrived
        if not self._balanced:
            return empty.long(), 1
        return self.records.task[:-1].masked_fill(empty, self._task_count), self._task_count

    def draw(self, count: int) -> Tensor:
        """The slots of `count` puzzles chosen by the policy, or of all if there are no more."""
        if len(self) <= count or not count:
            return self._slots[: min(count, len(self))]
        scores = self.scores[:-1]
        if self._balanced:
            return draw_balanced(self.policy, scores, *self._groups(), count, self._generator)
        return draw(self.policy, scores, self._slots < self._arrived, count, self._generator)

    def batch(self, slots: Tensor) -> Batch:
        return Batch(self._storage.read(slots), self.records.target[slots])

    def loss_weights(self, slots: Tensor, drawn: int) -> Tensor | None:
        """The policy's weights for the losses of `slots`, which come from draws of `drawn`."""
        if type(self.policy).loss_weight is Policy.loss_weight or not len(slots):
            return None
        chances = torch.ones(len(slots), device=self._device)
        if len(self) > drawn:
            chances = relative_chances(self.policy, self.scores[:-1], *self._groups())[slots]
        weights = self.policy.loss_weight(self.records.rows(slots), chances)
        return one_each(self.policy, "loss_weight", weights, slots.shape).float()

    def record_replay(self, slots: Tensor, logits: Tensor) -> None:
        """Note that this step trained on `slots`, and rescore them."""
        if not len(slots):
            return
        # A slot drawn twice counts twice, and takes the logits of its first place in the batch.
        same = slots[:, None] == slots
        logits = logits[same.byte().argmax(1)]
        before = self.records.rows(slots)
        after = before._replace(
            times_trained=before.times_trained + same.sum(1),
            last_step=(self._step + 1).expand_as(slots),
            logits=logits,
            loss=cross_entropy(logits, before.target),
            embedding=self._embed(self._storage.read(slots)) if self._embed else None,
        )
        self._write(slots, after)
        tallied = before.arrival.clamp(max=len(self._replays) - 1)
        self._replays.index_add_(0, tallied, torch.ones_like(slots))

    def add(self, puzzles: Batch, tasks: Tensor, logits: Tensor, times_trained: int = 1) -> None:
        """Offer puzzles, after their own steps."""
        count = len(tasks)
        new = Records(
            target=puzzles.targets,
            task=tasks,
            arrival=self._arrived + torch.arange(count, device=self._device),
            times_trained=torch.full_like(tasks, times_trained),
            last_step=self._step.expand(count),
            logits=logits,
            loss=cross_entropy(logits, puzzles.targets),
            first_logits=logits,
            embedding=self._embed(puzzles.panels) if self._embed else None,
            state=self._fresh_state(count),
        )
        if room := self._room_for(count):
            self._store(new.arrival[:room], new.rows(slice(room)), puzzles.panels[:room])
        for row in (slice(k, k + 1) for k in range(room, count)):
            self._store(self._victim(), new.rows(row), puzzles.panels[row])

    def add_from_base(self, puzzles: Batch, logits: Tensor, epochs: int) -> None:
        self.expect(0, len(logits))
        self.add(puzzles, torch.zeros_like(puzzles.targets), logits, epochs)
        self.count_arrivals()

    def _store(self, slots: Tensor, records: Records, panels: Tensor) -> None:
        self._write(slots, records)
        self._storage.write(slots, panels)
        self._arrived += len(slots)

    def _write(self, slots: Tensor, records: Records) -> None:
        state = dict(records.state)
        for name, values in self.policy.next_state(records).items():
            if name not in state:
                raise InputError(
                    f"The policy's `next_state` gives {name!r}, but not its `initial_state`."
                )
            state[name] = one_each(self.policy, "next_state", values, state[name].shape).float()
        records = records._replace(state=state)
        self.records.put(slots, records)
        scores = one_each(self.policy, "score", self.policy.score(records), slots.shape)
        self.scores.index_copy_(0, slots, scores.float())

    def _victim(self) -> Tensor:
        noise = torch.rand(self.capacity + 1, generator=self._generator, device=self._device)
        admitted = noise[-1:] < self.eviction.admission(self.capacity, self._arrived + 1)
        ranks = self.eviction.expendability(self.records.rows(slice(-1)), noise[:-1])
        victim = one_each(self.eviction, "expendability", ranks, (self.capacity,)).argmax()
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
        columns = *self.records.columns().values(), self.scores, self._slots
        return self._storage.held_bytes(len(self)) + sum(column.nbytes for column in columns)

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
            "records": self.records.columns(),
            "scores": self.scores,
            "replays": self._replays,
            "policy": attributes_of(self.policy),
            "eviction": attributes_of(self.eviction),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if len(state["scores"]) != len(self.scores):
            self._allocate(len(state["scores"]) - 1)
        self.arrivals, self._task_count = state["arrivals"], state["task_count"]
        self._arrived.fill_(self.arrivals)
        self._step.copy_(state["step"])
        self.scores.copy_(state["scores"])
        self._replays = state["replays"].to(self._device, copy=True)
        for name, column in self.records.columns().items():
            column.copy_(state["records"][name])
        restore_attributes(self.policy, state["policy"], self._device)
        restore_attributes(self.eviction, state["eviction"], self._device)
