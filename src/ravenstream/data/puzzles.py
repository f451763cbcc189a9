"""`Puzzles`: a data set, or a cheap view of part of one."""

import hashlib
import io
import json
import operator
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ravenstream.data.copies import copy_groups
from ravenstream.data.folders import write_folder
from ravenstream.data.panels import as_target, converted, warn_once
from ravenstream.data.pixels import CONVERSIONS, Changes
from ravenstream.data.splits import NO_SPLIT, as_split, split_code, split_name
from ravenstream.data.store import Record, Rows, Store, Writer, is_store, open_store, write_store
from ravenstream.errors import InputError, unknown_name
from ravenstream.raven.rules import NO_RULE
from ravenstream.raven.symbols import Codes, Grey, Symbols, split_of
from ravenstream.raven.tasks import TASK_NAMES, canonical_task


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def _shuffled(count: int, seed: int) -> Rows:
    if seed < 0:
        raise InputError(f"The seed is {seed}. It must be 0 or more.")
    # Unlike `Generator.permutation`, the raw stream is the same in every NumPy version.
    return np.argsort(np.random.PCG64(seed).random_raw(count), kind="stable")


class Puzzles:
    """Puzzles with their tasks, splits and answers. Pixels stay packed until they are asked for.

    Get one from `load`, `generate` or `from_arrays`. It is also a map-style PyTorch data set.
    """

    def __init__(
        self,
        store: Store,
        rows: Rows | None = None,
        splits: Rows | None = None,
        targets: Rows | None = None,
    ) -> None:
        self.store = store
        self.rows = np.arange(len(store.index)) if rows is None else rows
        self.task_names = store.task_names
        self.answers = store.facts.answers
        self.column_rules = store.facts.column_rules
        self.notes = tuple(store.facts.notes)
        self.tasks = self._column("task")
        self.targets = self._column("target") if targets is None else targets
        self.splits = self._column("split") if splits is None else splits

    def _column(self, name: str) -> Rows:
        return self.store.index[name][self.rows].astype(np.int64)

    @classmethod
    def from_arrays(
        cls,
        panels: Any,
        targets: Any,
        tasks: ArrayLike | None = None,
        splits: ArrayLike | None = None,
        *,
        column_rules: bool = True,
    ) -> "Puzzles":
        """Pack N puzzles, in any form that `as_panels` takes, and their targets, in memory.

        `tasks` and `splits` are one name for all, or a name or a number for each puzzle.
        `column_rules=False` says that rules run only along rows, so training may swap rows.
        """
        count = len(panels)
        task_of = _one_each("tasks", "puzzles" if tasks is None else tasks, count)
        split_for = _one_each("splits", NO_SPLIT if splits is None else splits, count)
        target_of = _one_each("targets", targets, count)
        writer = Writer(packed := io.BytesIO())
        writer.facts.column_rules = column_rules
        changes: Changes = set()
        for number in range(count):
            try:
                small = converted(panels[number], changes)
                if small.ndim != 3:
                    raise InputError(f"It has shape {small.shape}. Give one puzzle an element.")
                task, split = canonical_task(str(task_of[number])), as_split(split_for[number])
                writer.add(Record.of(small, task, split, as_target(target_of[number]), number))
            except InputError as error:
                raise InputError(f"Puzzle {number} of the arrays: {error}") from error
        warn_once(changes)
        writer.facts.notes = [f"{CONVERSIONS[kind]}." for kind in sorted(changes)]
        return cls(Store(packed.getvalue(), *writer.finish(), writer.facts))

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<{len(self):,} puzzles of {', '.join(self.task_counts) or 'no task'}>"

    def __getitem__(self, index: int) -> tuple[NDArray[np.float32], int]:
        """Model input, 1 - grey/255, and the target."""
        index = operator.index(index)
        return 1 - self.panels([index])[0].astype(np.float32) / 255, int(self.targets[index])

    def panels(self, indices: ArrayLike | slice) -> Grey:
        """A fresh uint8 (n,16,80,80) array of grey levels; 255 is paper."""
        return self.store.panels(self.rows[_positions(indices)])

    def packed(self) -> Iterator[bytes]:
        """Each puzzle's pixels as `packing.unpack` takes them."""
        return self.store.frames(self.rows)

    def symbols(self) -> Iterator[Symbols | None]:
        """Each puzzle's symbols, or None where the source had none."""
        return self.store.symbols(self.rows)

    def names(self) -> list[str]:
        """Each puzzle's file within its source, or else its task and number."""
        files = self.store.file_names()
        return [
            files[row] or f"{self.task_names[task]} {number}"
            for row, task, number in zip(self.rows, self.tasks, self.numbers, strict=True)
        ]

    @cached_property
    def numbers(self) -> Rows:
        """Each puzzle's number within its task: the k of `RAVEN_k_train.npz`."""
        return _frozen(self._column("number"))

    @cached_property
    def rules(self) -> Codes | None:
        """(N,2,4,3) codes, or None if no puzzle's rules are known; -9 marks an absent rule."""
        rules = self.store.index["rules"][self.rows]
        return None if (rules == NO_RULE).all() else _frozen(rules)

    @property
    def task_counts(self) -> dict[str, int]:
        codes, counts = np.unique(self.tasks, return_counts=True)
        return {self.task_names[code]: int(n) for code, n in zip(codes, counts, strict=True)}

    @property
    def split_counts(self) -> dict[str, int]:
        codes, counts = np.unique(self.splits, return_counts=True)
        return {split_name(code): int(n) for code, n in zip(codes, counts, strict=True)}

    @cached_property
    def fingerprint(self) -> str:
        """A hash of this view's pixels, targets, tasks and splits, in order."""
        # The hash has an order of its own, so it does not depend on how tasks are listed.
        present = self.task_counts.keys()
        names = [name for name in TASK_NAMES if name in present] + sorted(present - {*TASK_NAMES})
        places = {name: place for place, name in enumerate(names)}
        tasks = np.array([places.get(name, -1) for name in self.task_names], int)[self.tasks]
        content = hashlib.sha256(json.dumps(names).encode())
        content.update(self.store.index["digest"][self.rows].tobytes())
        for column in (self.targets, tasks, self.splits):
            content.update(column.astype("<i8").tobytes())
        return content.hexdigest()[:32]

    def take(self, indices: ArrayLike | slice) -> "Puzzles":
        positions = _positions(indices)
        return Puzzles(
            self.store, self.rows[positions], self.splits[positions], self.targets[positions]
        )

    def with_targets(self, targets: ArrayLike) -> "Puzzles":
        """The same puzzles with other targets, as a stream with wrong labels has."""
        given = [as_target(target) for target in _one_each("targets", targets, len(self))]
        return Puzzles(self.store, self.rows, self.splits, np.array(given, np.int64))

    def select(
        self,
        task: str | None = None,
        split: str | None = None,
        limit: int | None = None,
        seed: int = 0,
    ) -> "Puzzles":
        """The puzzles of a task and a split, which may be none.

        `limit` keeps a subset chosen by `seed`; a smaller limit gives part of a larger one.
        """
        keep = np.ones(len(self), bool)
        if task is not None:
            if canonical_task(task) not in self.task_names:
                raise unknown_name("task", task, self.task_names)
            keep &= self.tasks == self.task_names.index(canonical_task(task))
        if split is not None:
            keep &= self.splits == split_code(split)
        chosen = np.flatnonzero(keep)
        if limit is not None:
            if limit < 0:
                raise InputError(f"The limit is {limit}. It must be 0 or more.")
            chosen = np.sort(chosen[_shuffled(len(chosen), seed)[:limit]])
        return self.take(chosen)

    def with_seeded_split(self, seed: int) -> "Puzzles":
        """The same puzzles, split 6:2:2 within each task. Exact and near copies stay together."""
        (groups,) = copy_groups([self])
        _, originals, copies = np.unique(groups, return_index=True, return_inverse=True)
        splits = np.empty(len(self), np.int64)
        originals_in_order = np.sort(originals)
        for task in np.unique(self.tasks):
            members = originals_in_order[self.tasks[originals_in_order] == task]
            # Counting from the test end gives even a tiny task something to be tested on.
            tenths = 9 - np.arange(len(members)) * 10 // max(len(members), 1)
            splits[members[_shuffled(len(members), seed)]] = [split_of(int(t)) for t in tenths]
        return Puzzles(self.store, self.rows, splits[originals[copies]], self.targets)

    def save(self, folder: str | Path) -> None:
        """Write this view as a store. Saving it to the same folder again does nothing."""

        def is_done(there: Path) -> bool:
            if not is_store(there):
                return False
            saved = Puzzles(open_store(there))
            return (saved.fingerprint, saved.column_rules) == (self.fingerprint, self.column_rules)

        write_folder(Path(folder), lambda into: write_store(into, self._copy), is_done=is_done)

    def _copy(self, writer: Writer) -> None:
        writer.facts = self.store.facts
        files = self.store.file_names()
        parts = zip(
            self.rows, self.splits, self.targets, self.packed(), self.symbols(), strict=True
        )
        for row, split, target, frame, symbols in parts:
            entry = self.store.index[row]
            labels = self.task_names[entry["task"]], split, target, entry["number"]
            digest = entry["digest"].tobytes()
            writer.add(Record(frame, digest, *labels, files[row], symbols, entry["rules"]))


def _positions(indices: ArrayLike | slice) -> NDArray[Any] | slice:
    if isinstance(indices, slice):
        return indices
    positions = np.asarray(indices).reshape(-1)
    return positions if positions.size else positions.astype(np.int64)


def _one_each(what: str, values: Any, count: int) -> list[Any]:
    if np.ndim(values) == 0:
        values = [values] * (1 if what == "targets" else count)
    if len(values) != count:
        raise InputError(f"There are {count} puzzles but {len(values)} {what}. Give one for each.")
    return values.tolist() if hasattr(values, "tolist") else list(values)
