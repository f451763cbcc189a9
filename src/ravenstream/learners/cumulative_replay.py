"""Cumulative Replay: after each task arrives, train on all tasks so far."""

from ravenstream.learners.batch import BatchLearner


class CumulativeReplay(BatchLearner):
    capturable = cumulative = True
