"""A network that finds objects wherever they are, and judges rules as agreement between rows."""

from typing import Annotated

import torch
from annotated_types import Ge, Le
from torch import Tensor, nn
from torch.nn import functional

from ravenstream.models.agreement import FeatureAgreement
from ravenstream.models.front_end import FrontEndModel
from ravenstream.models.layers import perceptron
from ravenstream.models.object_table import COLUMNS, DEPTH, FILL, ObjectTable
from ravenstream.models.slot_agreement import SlotAgreement
from ravenstream.options import Size

GROUPS = 4
"""The outer objects, the nested ones, and the outer ones on either side."""


class Appearance(nn.Module):
    """An object's size, ink, form and more. The first three start from plain measures."""

    def __init__(self, width: int, each: int) -> None:
        super().__init__()
        self.learned = perceptron(COLUMNS - FILL, width, width, each)
        with torch.no_grad():
            self.learned.get_parameter("4.weight")[:3] *= 0.1

    def forward(self, table: Tensor) -> Tensor:
        if table.is_cuda or torch.compiler.is_compiling():
            return self._describe(table) * table[..., DEPTH, None].abs()
        # Most slots are empty and count for nothing. A GPU needs fixed shapes, but a CPU does not.
        rows = table.flatten(0, 2)
        filled = rows[:, DEPTH].nonzero()[:, 0]
        found = self._describe(rows.index_select(0, filled))
        blank = found.new_zeros(len(rows), found.shape[1])
        return blank.index_copy(0, filled, found).unflatten(0, table.shape[:3])

    def _describe(self, table: Tensor) -> Tensor:
        fill, radius, reach, waves = table[..., FILL:].tensor_split([1, 2, 3], -1)
        inputs = [2 * fill - 1, radius, 8 * (reach - radius) - 1, 10 * waves.sqrt() - 1]
        size, ink, form, others = self.learned(torch.cat(inputs, -1)).tensor_split([1, 2, 3], -1)
        roundness = -1.2 * (waves[..., 1:].amax(-1, keepdim=True) + 0.004).log()
        return torch.cat([(reach + 0.1 * size).exp(), 6 * fill + ink, roundness + form, others], -1)


class Relevance(nn.Module):
    """(B, GROUPS) weights, from how the context fills each group; 0 if it is ever empty."""

    kinds: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.learned = perceptron(5, 16, 1)
        self.register_buffer("kinds", torch.tensor([0.0, 0, 1, 1]), persistent=False)

    def forward(self, members: Tensor, sides: Tensor) -> Tensor:
        counts, slots = members.sum(3), members.amax(1).sum(2)
        is_split = sides.abs().amax((1, 2))[:, None]
        facts = counts.mean(1).log1p(), counts.std(1).clamp(max=1), slots.log1p(), is_split
        learned = self.learned(torch.stack(torch.broadcast_tensors(*facts, self.kinds), -1))
        return counts.amin(1).clamp(max=1) * functional.softplus(2 + 2 * learned[..., 0]) / 2


class Objects(FrontEndModel):
    """`each` counts an object's features, and `slots` the most places that a puzzle may use."""

    capturable = True
    embedding_layer = "appearance"

    def __init__(
        self,
        width: Size = 32,
        each: Annotated[int, Ge(3), Le(1024)] = 5,
        slots: Annotated[int, Ge(1), Le(256)] = 16,
    ) -> None:
        super().__init__()
        self.front_end = ObjectTable(slots)
        self.appearance = Appearance(width, each)
        self.features = FeatureAgreement()
        judges = self.features.verdict.in_features
        self.feature_bias = nn.Parameter(torch.zeros(each * judges))
        self.variation = nn.Linear(3, judges, bias=False)
        self.relevance = Relevance()
        self.places = SlotAgreement(2 * width)

    def judge(self, encoded: Tensor) -> Tensor:
        # Its matrices are too small to gain from bfloat16, in which nearly equal sizes would tie.
        with torch.autocast(encoded.device.type, enabled=False):
            rulings, depth, side = encoded[..., :FILL].unbind(-1)
            outer, nested = depth.relu(), (-depth).relu()
            members = torch.stack(
                [outer, nested, outer * (1 + side) / 2, outer * (1 - side) / 2], 2
            )
            votes = self._votes(members, self.appearance(encoded))
            scores = votes @ self.relevance(members[:, :8], side[:, :8])[..., None]
            filled = torch.stack([outer, nested, rulings], 1).flatten(0, 1)
            return scores.squeeze(2) + self.places(filled).view(-1, 3, 8).sum(1)

    def _votes(self, members: Tensor, objects: Tensor) -> Tensor:
        """(B, 8, GROUPS): how well each candidate's mean features agree with the rows above."""
        shares = members / members.sum(-1, keepdim=True).clamp(min=0.05)
        means = shares @ objects
        spreads = ((shares @ objects.square() - means.square()).clamp(min=0) + 1e-3).sqrt()
        # Size counts relative to the group's mean in the context.
        unit = (means[:, :8, :, :1].mean(1, keepdim=True) + 0.05) / 5
        unit = functional.pad(unit, (0, means.shape[-1] - 1), value=1)
        means, spreads = (means / unit).flatten(2), (spreads / unit).flatten(2)

        # How a feature varies between panels and within them says how far to trust an agreement.
        between = (means[:, :8].var(1, keepdim=True) + 1e-3).sqrt() / 3
        change = (spreads[:, 8:] - spreads[:, 6:8].mean(1, keepdim=True)).abs()
        gaps = torch.broadcast_tensors(between, spreads[:, :8].mean(1, keepdim=True), change)
        evidence = self.features.evidence(means) + self.variation(
            (-3 * torch.stack(gaps, -1)).expm1()
        )
        evidence = evidence.view(len(means), 8, GROUPS, -1) + self.feature_bias
        judges = self.features.verdict.in_features
        return self.features.verdict(evidence.relu_().unflatten(3, (-1, judges))).sum((3, 4))
