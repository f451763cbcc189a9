"""ravenstream run --learner examples/my_learner.py:LoudNewcomer --learner.loudness 4"""

import ravenstream as rs


class LoudNewcomer(rs.PartialReplay):
    """Partial replay in which each new puzzle counts `loudness` times."""

    def __init__(self, engine, options, loudness: float = 2.0):
        super().__init__(engine, options)
        self.loudness = loudness

    def train(self, batch: rs.Batch, slots):
        new = len(batch.targets) - len(slots)

        def objective(scores):
            losses = self.engine.loss(scores, batch.targets)
            self.log_metric("new_loss", losses[:new].mean())
            return (self.loudness * losses[:new].sum() + losses[new:].sum()) / len(losses)

        return self.engine.train(batch, objective)
