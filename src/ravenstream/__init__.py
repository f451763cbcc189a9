"""Continual learning of analogical reasoning on Raven's Progressive Matrices."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ravenstream.analysis.result import Result as Result
    from ravenstream.data import Puzzles as Puzzles
    from ravenstream.data import generate as generate
    from ravenstream.data import load as load
    from ravenstream.engine.engine import Batch as Batch
    from ravenstream.engine.recipes import Recipe as Recipe
    from ravenstream.errors import InputError as InputError
    from ravenstream.errors import RunError as RunError
    from ravenstream.experiment.config import Config as Config
    from ravenstream.experiment.config_file import read_config as read_config
    from ravenstream.experiment.online import load_learner as load_learner
    from ravenstream.experiment.online import make_learner as make_learner
    from ravenstream.experiment.run import run as run
    from ravenstream.experiment.trained_model import load_model as load_model
    from ravenstream.experiment.watcher import Watcher as Watcher
    from ravenstream.learners.batch import BatchLearner as BatchLearner
    from ravenstream.learners.partial_replay import PartialReplay as PartialReplay
    from ravenstream.learners.stream import StreamLearner as StreamLearner
    from ravenstream.replay.evictions import Eviction as Eviction
    from ravenstream.replay.policies import Policy as Policy
    from ravenstream.replay.records import Records as Records

# Imported on first use, so that `--help` and the data tools never wait for PyTorch.
_HOMES = {
    "Batch": "engine.engine",
    "BatchLearner": "learners.batch",
    "Config": "experiment.config",
    "Eviction": "replay.evictions",
    "InputError": "errors",
    "PartialReplay": "learners.partial_replay",
    "Policy": "replay.policies",
    "Puzzles": "data",
    "Recipe": "engine.recipes",
    "Records": "replay.records",
    "Result": "analysis.result",
    "RunError": "errors",
    "StreamLearner": "learners.stream",
    "Watcher": "experiment.watcher",
    "generate": "data",
    "load": "data",
    "load_learner": "experiment.online",
    "load_model": "experiment.trained_model",
    "make_learner": "experiment.online",
    "read_config": "experiment.config_file",
    "run": "experiment.run",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ravenstream' has no attribute {name!r}")
    return getattr(import_module(f"ravenstream.{_HOMES[name]}"), name)
