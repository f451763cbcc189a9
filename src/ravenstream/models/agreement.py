"""A rule is something that every row has in common.

Learned measures, such as a + b − c, are taken of each row alone. A candidate scores well where the
first two rows agree on a measure and the row that it completes agrees with them.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ravenstream.models.layers import perceptron

MEASURES = 16
_REACH = 2


def rows_of(panels: Tensor) -> Tensor:
    """(B, 16, F) to (B, 10, F, 3): the first two rows, then the third with each candidate."""
    third = torch.cat([panels[:, None, 6:8].expand(-1, 8, -1, -1), panels[:, 8:, None]], 2)
    return torch.cat([panels[:, :6].unflatten(1, (2, 3)), third], 1).mT


def signed_sums() -> Tensor:
    """(13, 3): each way to add and subtract a row's three values, up to its sign."""
    return torch.cartesian_prod(*[torch.arange(-1.0, 2)] * 3)[:13]


def _select(values: Tensor, places: Tensor) -> Tensor:
    """`values[..., places]`. On a GPU, its gradient would be summed in no fixed order."""
    if not values.is_cuda:
        return values.index_select(-1, places)
    chosen = torch.arange(values.shape[-1], device=values.device)[:, None] == places
    return values @ chosen.to(values.dtype)


class _Agreement(nn.Module, ABC):
    """(B, 16, F) features to (B, 8) scores."""

    def __init__(self, inputs: int, hidden: int, judges: int) -> None:
        super().__init__()
        self.linear_measures = nn.Linear(inputs, MEASURES, bias=False)
        self.other_measures = perceptron(inputs, hidden, MEASURES)
        self.from_context = nn.Linear(MEASURES, judges)
        self.from_candidate = nn.Linear(MEASURES, judges, bias=False)
        self.verdict = nn.Linear(judges, 1, bias=False)

    @abstractmethod
    def rows(self, features: Tensor) -> Tensor:
        """(B, 10, parts, inputs): what is measured in each row."""

    @abstractmethod
    def closeness(self, gaps: Tensor) -> Tensor:
        """1 where two rows' measures are equal, and towards 0 as they part."""

    def evidence(self, features: Tensor) -> Tensor:
        """(B, 8, parts, judges): what the verdict is drawn from."""
        rows = self.rows(features).contiguous()
        measures = self.linear_measures(rows) + self.other_measures(rows)
        first, second, third = measures.split([1, 1, 8], 1)
        context = self.from_context(self.closeness(first - second))
        candidate = self.from_candidate(self.closeness(third - (first + second) / 2))
        return context + candidate

    def forward(self, features: Tensor) -> Tensor:
        # In bfloat16 a sum this large would round away the gaps between candidates.
        return self.verdict(self.evidence(features).relu()).sum((2, 3), dtype=torch.float32)


class FeatureAgreement(_Agreement):
    """Judges every feature alone, with the same weights (as Wu et al., 2020)."""

    def __init__(self) -> None:
        super().__init__(3, hidden=16, judges=32)
        # It starts by rewarding agreement on each signed sum, so features get a useful gradient.
        with torch.no_grad():
            self.linear_measures.weight[:13] = signed_sums() / 2
            self.other_measures.get_parameter("2.weight").mul_(0.1)
            self.from_context.weight[:MEASURES] = torch.eye(MEASURES)
            self.from_candidate.weight[:MEASURES] = torch.eye(MEASURES)
            self.from_context.bias[:MEASURES] = -1
            self.verdict.weight[0, :MEASURES] = 0.15

    def rows(self, features: Tensor) -> Tensor:
        return rows_of(features)

    def closeness(self, gaps: Tensor) -> Tensor:
        return (-2 * gaps.abs()).exp()


class LayoutAgreement(_Agreement):
    """Judges each grid of places as a whole, from (B, 16, places) of how full they are.

    A place is measured with its neighbours in reading order, so a measure can follow a move.
    """

    neighbours: Tensor
    members: Tensor

    def __init__(self, grids: Sequence[Sequence[int]]) -> None:
        steps = range(-_REACH, _REACH + 1)
        super().__init__(3 * len(steps), hidden=32, judges=64)
        neighbours = [
            grid[(place + step) % len(grid)]
            for grid in grids
            for place in range(len(grid))
            for step in steps
        ]
        members = torch.block_diag(*(torch.ones(1, len(grid)) for grid in grids))
        self.register_buffer("neighbours", torch.tensor(neighbours), persistent=False)
        self.register_buffer("members", members, persistent=False)

    def counts(self, filled: Tensor) -> Tensor:
        """(N, places) to (N, grids)."""
        return _select(filled, self.neighbours[_REACH :: 2 * _REACH + 1]) @ self.members.T

    def rows(self, features: Tensor) -> Tensor:
        around = rows_of(_select(features, self.neighbours))
        return around.reshape(len(features), 10, self.members.shape[1], -1)

    def closeness(self, gaps: Tensor) -> Tensor:
        return (-0.5 * (self.members @ gaps.abs())).exp()
