"""The Scattering Compositional Learner (Wu, Dong, Grosse and Ba, 2020)."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from ravenstream.models.layers import (
    as_images,
    convolution_unit,
    patches,
    perceptron,
    with_each_candidate,
)
from ravenstream.options import Size

FEATURES, GROUPS = 80, 10


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        halves = [(nn.LayerNorm(width), nn.ReLU(), nn.Linear(width, width)) for _ in range(2)]
        self.branch = nn.Sequential(*halves[0], *halves[1])

    def forward(self, features: Tensor) -> Tensor:
        return features + self.branch(features)


class ScatteringLearner(nn.Module):
    """`width` counts the last channels of the encoder, and `experts` the relation networks."""

    capturable = True
    embedding_layer = "mix"

    def __init__(self, width: Size = 32, experts: Size = 5) -> None:
        super().__init__()
        widths = pairwise((1, 16, 16, width, width))
        self.encoder = nn.Sequential(*(convolution_unit(a, b, stride=2) for a, b in widths))
        self.objects = nn.Linear(25, FEATURES)
        share = FEATURES // GROUPS
        self.attributes = nn.Sequential(perceptron(width * share, 128, share), Residual(share))
        self.mix = Residual(FEATURES)
        self.relations = nn.ModuleList(perceptron(9, 64, 32, 1) for _ in range(experts))
        self.head = perceptron(FEATURES * experts, 128, 1)

    def forward(self, puzzles: Tensor) -> Tensor:
        maps = as_images(self.encoder(patches(puzzles.flatten(0, 1), 1)))
        objects = self.objects(maps.flatten(2))
        groups = objects.unflatten(2, (GROUPS, -1)).transpose(1, 2).flatten(2)
        features = self.mix(self.attributes(groups).flatten(1))
        matrices = with_each_candidate(features.view(-1, 16, FEATURES)).mT.contiguous()
        relations = torch.cat([relation(matrices) for relation in self.relations], 2)
        return self.head(relations.softmax(2).flatten(1)).view(-1, 8)
