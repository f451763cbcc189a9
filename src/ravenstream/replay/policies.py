"""Which stored puzzles to replay (Hayes and Kanan, 2021, section 4.1)."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from ravenstream.engine.losses import is_answer
from ravenstream.options import KeepsArguments, NonNegative, Positive
from ravenstream.replay.records import Records


class Policy(KeepsArguments, ABC):
    """Gives each puzzle a score when it is trained on, and turns scores into sampling weights."""

    scoring_pass = False
    """Whether `logits` and `loss` come from an extra eval-mode pass, not the training pass."""
    needs_embeddings = False
    """Whether `embedding` is filled in, which takes an extra eval-mode pass."""

    def initial_state(self) -> Mapping[str, Tensor | float]:
        """The columns that it keeps for each puzzle, with a new puzzle's values."""
        return {}

    def next_state(self, puzzles: Records) -> Mapping[str, Tensor]:
        """New values of those columns for puzzles just trained on, before they are scored."""
        return {}

    @abstractmethod
    def score(self, puzzles: Records) -> Tensor:
        """One number a puzzle."""

    def weight(self, score: Tensor, least: Tensor) -> Tensor:
        """1 / (s′ + ε), where s′ = s − min s + 1: low scores are replayed most."""
        return 1 / (score - least + 1 + 1e-7)

    def loss_weight(self, puzzles: Records, chance: Tensor) -> Tensor:
        """How much each replayed puzzle counts in the loss, where a new one counts 1.

        `chance` is how many times likelier it was to be drawn than under uniform replay.
        """
        return torch.ones_like(chance)


def _of_answer(values: Tensor, puzzles: Records) -> Tensor:
    return values.gather(1, puzzles.target[:, None])[:, 0]


class Random(Policy):
    capturable = True

    def score(self, puzzles: Records) -> Tensor:
        return torch.zeros_like(puzzles.loss)


class MinLogitDistance(Policy):
    capturable = scoring_pass = True

    def score(self, puzzles: Records) -> Tensor:
        return _of_answer(puzzles.logits, puzzles).abs()


class MinConfidence(Policy):
    capturable = scoring_pass = True

    def score(self, puzzles: Records) -> Tensor:
        return _of_answer(puzzles.logits.softmax(1), puzzles)


class MinMargin(Policy):
    capturable = scoring_pass = True

    def score(self, puzzles: Records) -> Tensor:
        probabilities = puzzles.logits.softmax(1)
        rival = probabilities.masked_fill(is_answer(puzzles.target), 0).amax(1)
        return _of_answer(probabilities, puzzles) - rival


class MaxLoss(Policy):
    capturable = scoring_pass = True

    def score(self, puzzles: Records) -> Tensor:
        return puzzles.loss

    def weight(self, score: Tensor, least: Tensor) -> Tensor:
        return score - least + 1


class MaxTime(Policy):
    capturable = True

    def score(self, puzzles: Records) -> Tensor:
        return puzzles.last_step


class MinReplays(Policy):
    capturable = True

    def score(self, puzzles: Records) -> Tensor:
        return puzzles.times_trained


@dataclass(eq=False)
class RecentLoss(Policy):
    """Ours: min(loss, cap) + floor, from the training pass. Sharper than `max-loss`, and free."""

    cap: Positive = 2.0
    floor: NonNegative = 0.1
    capturable = True

    def score(self, puzzles: Records) -> Tensor:
        return puzzles.loss

    def weight(self, score: Tensor, least: Tensor) -> Tensor:
        return score.clamp(max=self.cap) + self.floor
