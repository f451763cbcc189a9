"""Continual learning of analogical reasoning on Raven's Progressive Matrices."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# First of all, so that it reads our code before any of it is imported.
from ravenstream.plugins import built_in as _built_in  # noqa: F401

if TYPE_CHECKING:
    from ravenstream.analysis.result import Result as Result
    from ravenstream.analysis.result import Results as Results
    from ravenstream.config.config import Config as Config
    from ravenstream.config.toml_files import read_config as read_config
    from ravenstream.data import Puzzles as Puzzles
    from ravenstream.data import generate as generate
    from ravenstream.data import load as load
    from ravenstream.engine.batch import Batch as Batch
    from ravenstream.engine.recipes import Recipe as Recipe
    from ravenstream.errors import InputError as InputError
    from ravenstream.errors import RunError as RunError
    from ravenstream.inference.online import load_learner as load_learner
    from ravenstream.inference.online import make_learner as make_learner
    from ravenstream.inference.trained_model import load_model as load_model
    from ravenstream.learners.batch import BatchLearner as BatchLearner
    from ravenstream.learners.partial_replay import PartialReplay as PartialReplay
    from ravenstream.learners.stream import StreamLearner as StreamLearner
    from ravenstream.models.front_end import FrontEndModel as FrontEndModel
    from ravenstream.replay.evictions import Eviction as Eviction
    from ravenstream.replay.policies import Policy as Policy
    from ravenstream.replay.records import Records as Records
    from ravenstream.runs.run import run as run
    from ravenstream.runs.watcher import Step as Step
    from ravenstream.runs.watcher import Watcher as Watcher
    from ravenstream.streams.stream import Stream as Stream
    from ravenstream.studies.sweep import sweep as sweep

# Imported on first use, so that `--help` and the data tools never wait for PyTorch.
_HOMES = {
    "Batch": "engine.batch",
    "BatchLearner": "learners.batch",
    "Config": "config.config",
    "Eviction": "replay.evictions",
    "FrontEndModel": "models.front_end",
    "InputError": "errors",
    "PartialReplay": "learners.partial_replay",
    "Policy": "replay.policies",
    "Puzzles": "data",
    "Recipe": "engine.recipes",
    "Records": "replay.records",
    "Result": "analysis.result",
    "Results": "analysis.result",
    "RunError": "errors",
    "Stream": "streams.stream",
    "Step": "runs.watcher",
    "StreamLearner": "learners.stream",
    "Watcher": "runs.watcher",
    "generate": "data",
    "load": "data",
    "load_learner": "inference.online",
    "load_model": "inference.trained_model",
    "make_learner": "inference.online",
    "read_config": "config.toml_files",
    "run": "runs.run",
    "sweep": "studies.sweep",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ravenstream' has no attribute {name!r}")
    return getattr(import_module(f"ravenstream.{_HOMES[name]}"), name)
