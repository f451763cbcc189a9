"""From a configuration to its engine and learner."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import torch
from torch import nn

from ravenstream.config.config import Config
from ravenstream.data.panels import PUZZLE_SHAPE
from ravenstream.engine import RECIPES
from ravenstream.engine.backend import STEPS_THAT_REPAY_COMPILING, Backend, choose_hardware
from ravenstream.engine.engine import Batch, Engine
from ravenstream.engine.recipes import Recipe
from ravenstream.errors import InputError, describe
from ravenstream.learners import LEARNERS
from ravenstream.learners.batch import BatchLearner
from ravenstream.learners.learner import Learner, Options
from ravenstream.learners.stream import StreamLearner
from ravenstream.models import MODELS
from ravenstream.replay import EVICTIONS, POLICIES
from ravenstream.replay.buffer import ReplayBuffer
from ravenstream.replay.evictions import Eviction
from ravenstream.replay.policies import Policy

Hardware = Callable[[str, str, str, bool], dict[str, Any]]

LEARNER_OPTIONS = (
    "policy",
    "balanced",
    "replay",
    "buffer",
    "eviction",
    "epochs",
    "strength",
    "blur",
)


def learner_class(config: Config) -> type[StreamLearner] | type[BatchLearner]:
    found = LEARNERS.find_subclass(config.learner, Learner)
    if not issubclass(found, StreamLearner | BatchLearner):
        raise InputError(f"The learner {config.learner} must be a StreamLearner or a BatchLearner.")
    return found


def check_parts(config: Config) -> None:
    """Refuse a wrong name, or a broken policy, now and not after base initialisation."""
    MODELS.find(str(config.model))
    policy = POLICIES.find_subclass(str(config.policy), Policy)
    eviction = EVICTIONS.find_subclass(config.eviction, Eviction)
    puzzle = Batch(torch.zeros(1, *PUZZLE_SHAPE, dtype=torch.uint8), torch.tensor([0]))
    try:
        trial = ReplayBuffer(policy(), eviction(), torch.Generator(), limit=3)
        for _ in range(4):
            trial.add_from_base(puzzle, torch.zeros(1, 8), epochs=1)
        trial.record_replay(trial.draw(2), torch.zeros(2, 8))
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"The policy or eviction rule fails: {describe(error)}.") from error


def unused_options(config: Config) -> list[str]:
    uses = set(learner_class(config).uses) - (set() if config.buffer else {"eviction"})
    return [option for option in LEARNER_OPTIONS if option not in uses]


def recipe_of(config: Config) -> Recipe:
    recipe = RECIPES.find(str(config.recipe))
    if not isinstance(recipe, Recipe):
        raise InputError(f"The recipe {config.recipe} must be an instance of ravenstream.Recipe.")
    return recipe if config.average is None else replace(recipe, average=config.average)


def settled(config: Config, steps: int = 0, hardware: Hardware = choose_hardware) -> Config:
    """Every open choice made, and what the learner ignores put back to its default."""
    is_long = steps >= STEPS_THAT_REPAY_COMPILING
    choices: dict[str, Any] = {
        **hardware(config.device, config.precision, config.compile, is_long),
        "threads": config.threads or torch.get_num_threads(),
        "average": recipe_of(config).average,
    }
    if config.strength is None:
        choices["strength"] = learner_class(config).default_strength
    ignored = {option: getattr(Config, option) for option in unused_options(config)}
    return replace(config, **choices | ignored)


def build_engine(config: Config, *, column_rules: bool = False) -> Engine:
    def make_model() -> nn.Module:
        model = MODELS.find(str(config.model))()
        if not isinstance(model, nn.Module) or not list(model.parameters()):
            raise InputError(f"The model {config.model} must be a torch.nn.Module with weights.")
        return model

    recipe = recipe_of(config)
    if column_rules:
        recipe = replace(recipe, swap_rows=False)
    backend = Backend(config.device, config.precision, config.compile == "on")
    return Engine(make_model, recipe, backend, config.seed)


def build_learner(
    config: Config, engine: Engine, stream_length: int | None = None
) -> StreamLearner | BatchLearner:
    given = {field.name: getattr(config, field.name, None) for field in fields(Options)}
    given["stream_length"] = stream_length
    options = Options(**{name: value for name, value in given.items() if value is not None})
    return learner_class(config)(engine, options)
