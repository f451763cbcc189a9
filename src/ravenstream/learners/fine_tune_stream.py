"""The streaming lower bound: each step is on the new puzzles alone."""

from torch.nn.modules.batchnorm import _BatchNorm

from ravenstream.engine.batch import Batch
from ravenstream.engine.engine import Engine
from ravenstream.learners.learner import Options
from ravenstream.learners.stream import StreamLearner


class FineTuneStream(StreamLearner):
    """Batch norm's scales and shifts are frozen; its statistics go on following the stream."""

    capturable = True

    def __init__(self, engine: Engine, options: Options) -> None:
        super().__init__(engine, options)
        for module in engine.model.modules():
            if isinstance(module, _BatchNorm):
                module.requires_grad_(False)

    def step(self, new: Batch) -> None:
        self.engine.train(new)
