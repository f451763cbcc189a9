"""ravenstream run --learner examples/my_learner.py:LoudNewcomer --strength 4"""

import ravenstream as rs


class LoudNewcomer(rs.PartialReplay):
    """Partial replay in which the new puzzle counts `--strength` times."""

    uses = (*rs.PartialReplay.uses, "strength")
    default_strength = 2.0

    def train(self, batch: rs.Batch, slots):
        def objective(scores):
            losses = self.engine.loss(scores, batch.targets)
            return (self.strength * losses[0] + losses[1:].sum()) / len(losses)

        return self.engine.train(batch, objective)
