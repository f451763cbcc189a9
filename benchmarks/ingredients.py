"""`compact` and its recipe, each with one ingredient taken out.

ravenstream run benchmarks/ingredients.toml --data RAVEN-10000 --recipe compact \
    --model benchmarks/ingredients.py:NoMoments
"""

from dataclasses import replace

from torch import nn

from ravenstream.engine.recipes import COMPACT
from ravenstream.models.compact import Compact


class NoMoments(Compact):
    def __init__(self):
        super().__init__()
        self.rings.register_forward_hook(
            lambda _, __, view: view._replace(moments=0 * view.moments)
        )


class RandomGroups(Compact):
    def __init__(self):
        super().__init__()
        nn.init.normal_(self.grouping.membership)


class NoGroupNoise(Compact):
    def forward(self, puzzles):
        self.grouping.eval()
        return super().forward(puzzles)


class RandomAgreement(Compact):
    def __init__(self):
        super().__init__()
        for layer in self.features.modules():
            if isinstance(layer, nn.Linear):
                layer.reset_parameters()


class NoLayoutAgreement(Compact):
    def __init__(self):
        super().__init__()
        self.layout.register_forward_hook(lambda _, __, scores: 0 * scores)


ADAM = replace(COMPACT, optimiser="adam")
NO_DECAY = replace(COMPACT, weight_decay=0)
