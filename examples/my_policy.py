"""ravenstream run --policy examples/my_policy.py:HardAndRare"""

import ravenstream as rs


class HardAndRare(rs.Policy):
    """Replay puzzles that are still hard and have had few turns."""

    def __init__(self, floor: float = 0.1):
        self.floor = floor

    def score(self, puzzles: rs.Records):
        return (puzzles.loss.clamp(max=2) + self.floor) / puzzles.times_trained.clamp(min=1).sqrt()

    def weight(self, score, least):
        return score
