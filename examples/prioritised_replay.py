"""ravenstream run --policy examples/prioritised_replay.py:Prioritised --policy.alpha 0.8"""

import ravenstream as rs


class Prioritised(rs.Policy):
    """Prioritised replay (Schaul et al., 2016): draw by loss^α, and undo that bias by β."""

    def __init__(self, alpha: float = 0.6, beta: float = 0.4):
        self.alpha, self.beta = alpha, beta

    def score(self, puzzles: rs.Records):
        return puzzles.loss

    def weight(self, score, least):
        return (score + 0.01) ** self.alpha

    def loss_weight(self, puzzles: rs.Records, chance):
        importance = chance**-self.beta
        return importance / importance.max()
