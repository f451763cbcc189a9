"""ravenstream run --policy examples/my_policy.py:HardAndRare"""

import ravenstream as rs


class HardAndRare(rs.Policy):
    """Replay puzzles that are still hard and have had few turns."""

    def score(self, puzzles: rs.Records):
        return (puzzles.loss.clamp(max=2) + 0.1) / puzzles.times_trained.clamp(min=1).sqrt()

    def weight(self, score, least):
        return score
