"""Which puzzle leaves a full buffer."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from ravenstream.options import KeepsArguments
from ravenstream.replay.records import MAX_TASKS, Records


class Eviction(KeepsArguments, ABC):
    needs_embeddings = False
    """Whether `embedding` is filled in, which takes an extra eval-mode pass."""

    def admission(self, size: int, arrived: Tensor) -> Tensor | float:
        """The chance that the newest puzzle is kept: M / n (Vitter, 1985)."""
        return size / arrived

    @abstractmethod
    def expendability(self, stored: Records, noise: Tensor) -> Tensor:
        """One number a puzzle; the highest leaves. `noise` is uniform in [0, 1), one a puzzle."""


class Reservoir(Eviction):
    capturable = True

    def expendability(self, stored: Records, noise: Tensor) -> Tensor:
        return noise


class TaskBalanced(Eviction):
    """A uniform victim from the largest task."""

    capturable = True

    def expendability(self, stored: Records, noise: Tensor) -> Tensor:
        sizes = stored.task.new_zeros(MAX_TASKS)
        own = sizes.index_add_(0, stored.task, torch.ones_like(stored.task))[stored.task]
        return torch.where(own == own.amax(), noise, -1)


class Rolling(TaskBalanced):
    """Ours: task-balanced, but every puzzle enters, so each has some turns before it leaves."""

    capturable = True

    def admission(self, size: int, arrived: Tensor) -> float:
        return 1.0


class LossAware(Eviction):
    """The puzzle whose last loss was lowest."""

    capturable = True

    def expendability(self, stored: Records, noise: Tensor) -> Tensor:
        return -stored.loss
