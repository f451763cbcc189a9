"""Plug-ins as release 0.1.0 documented them. The stored files hold this file's digest."""

from dataclasses import replace

from torch import nn

import ravenstream as rs
from ravenstream.learners.fine_tune_stream import FineTuneStream

GENTLE = rs.Recipe(optimiser="muon", rate=1e-3, weight_decay=0.05, flip=True, average=0.9)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.panel = nn.Sequential(
            nn.Linear(25, 16), nn.BatchNorm1d(16), nn.Tanh(), nn.Dropout(0.1)
        )
        self.head = nn.Linear(16, 1)

    def forward(self, puzzles):
        cells = nn.functional.avg_pool2d(puzzles, 16).reshape(-1, 25)
        features = self.panel(cells).view(-1, 16, 16)
        return self.head(features[:, 8:] * features[:, :8].mean(1, keepdim=True)).squeeze(2)


class HardAndRare(rs.Policy):
    def score(self, puzzles):
        return (puzzles.loss.clamp(max=2) + 0.1) / puzzles.times_trained.clamp(min=1).sqrt()

    def weight(self, score, least):
        return score


class MostReplayed(rs.Eviction):
    def expendability(self, stored, noise):
        return stored.times_trained + noise


class LoudNewcomer(rs.PartialReplay):
    uses = (*rs.PartialReplay.uses, "strength")
    default_strength = 2.0

    def __init__(self, engine, options):
        super().__init__(engine, options)
        self.noise = engine.generator("mine")

    def train(self, batch, slots):
        def objective(scores):
            losses = self.engine.loss(scores, batch.targets)
            self.remember("last", losses[0])
            return (self.strength * losses[0] + losses[1:].sum()) / len(losses)

        return self.engine.train(batch, objective)


class Anchored(rs.BatchLearner):
    def before_task(self, lesson):
        self.remember("scores", lesson.scores(self.engine))

    def loss(self, scores, batch, rows):
        drift = (scores - self.state["scores"][rows]).square().mean()
        return super().loss(scores, batch, rows) + drift


class SlowStream(FineTuneStream):
    def after_base(self, base, epochs, last_logits):
        self.engine.recipe = replace(self.engine.recipe, rate=self.engine.recipe.rate / 10)
        self.engine.reset_optimisers()
