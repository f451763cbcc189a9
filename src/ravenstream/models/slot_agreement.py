"""Rules on the number and places of objects, judged with no order or geometry of the slots."""

import torch
from torch import Tensor, nn

from ravenstream.models.agreement import rows_of, signed_sums
from ravenstream.models.layers import perceptron

_RELATIONS = 9 + 13
# Each panel of the matrix but the last of a row, and the one that follows it.
_BEFORE, _AFTER = (0, 1, 3, 4, 6), (1, 2, 4, 5, 7)


def _regions(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """How many slots lie in each of the seven regions of a row's Venn diagram."""
    pairs = torch.stack([a * b, a * (1 - b), (1 - a) * b, (1 - a) * (1 - b)], -1)
    with_c = c @ pairs
    return torch.cat([with_c, pairs.sum(-2, keepdim=True)[..., :3] - with_c[..., :3]], -1)


def relations(filled: Tensor) -> tuple[Tensor, Tensor]:
    """From (N, 16, slots), how far the context and each candidate are from nine relations.

    A logical rule, such as union, keeps some of the seven regions empty in every row. The eighth
    is that all rows fill the same slots. The ninth is that one permutation of the slots takes each
    panel to the next, which is so if it keeps the overlap of any two panels.
    """
    rows, candidates = filled[:, :6].unflatten(1, (2, 3)), filled[:, 8:]
    regions = _regions(rows[:, :, 0], rows[:, :, 1], rows[:, :, 2:]).sum(1)
    sums = rows.sum(2)
    before = torch.stack([filled[:, k] for k in _BEFORE], 1)
    after = torch.stack([filled[:, k] for k in _AFTER], 1)
    moves = (before @ before.mT - after @ after.mT).abs().sum((1, 2)) / 2
    context = [
        regions,
        (sums[:, :1] - sums[:, 1:]).abs().sum(2, keepdim=True),
        moves.view(-1, 1, 1),
    ]

    last = filled[:, 7:8]
    third = (filled[:, 6:7] + last + candidates - sums[:, :1]).abs().sum(2, keepdim=True)
    move = (last @ before.mT - candidates @ after.mT).abs().sum(2, keepdim=True)
    move = move + (last - candidates).sum(2, keepdim=True).abs()
    own = [_regions(filled[:, 6], filled[:, 7], candidates), third, move]
    return torch.cat(context, 2), torch.cat(own, 2)


class SlotAgreement(nn.Module):
    """(N, 16, slots) of which slots are filled, to (N, 8) scores."""

    signs: Tensor

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.register_buffer("signs", signed_sums().T, persistent=False)
        self.from_context = nn.Linear(_RELATIONS, hidden)
        self.from_candidate = nn.Linear(_RELATIONS, hidden, bias=False)
        self.verdict = perceptron(hidden, hidden, 1)
        self.direct = nn.Parameter(torch.full((_RELATIONS,), 0.3))

    def forward(self, filled: Tensor) -> Tensor:
        sums = rows_of(filled.sum(2, keepdim=True))[:, :, 0] @ self.signs
        of_counts = (sums[:, 1:] - sums[:, :1]).abs().split([1, 8], 1)
        gaps = (torch.cat(pair, 2) for pair in zip(relations(filled), of_counts, strict=True))
        context, candidate = ((-1.5 * each).exp() for each in gaps)
        joint = (self.from_context(2 * context - 1) + self.from_candidate(2 * candidate - 1)).relu()
        return 3 * (self.verdict(joint).squeeze(2) + (context * candidate) @ self.direct)
