"""ravenstream run --buffer 700 --eviction examples/my_eviction.py:MostReplayed"""

import ravenstream as rs


class MostReplayed(rs.Eviction):
    """Make room by dropping the puzzle that has had the most turns."""

    def expendability(self, stored: rs.Records, noise):
        return stored.times_trained + noise
