"""From settings to their engine and learner."""

from dataclasses import replace
from functools import partial

import torch
from torch import nn

from ravenstream.config.misspellings import names_in_use
from ravenstream.config.parts import Part
from ravenstream.config.settings import Settings
from ravenstream.data.panels import PUZZLE_SHAPE
from ravenstream.engine.backend import Backend
from ravenstream.engine.batch import Batch
from ravenstream.engine.engine import Engine
from ravenstream.engine.inputs import PIXELS, InputForm
from ravenstream.engine.process_state import drawing_from
from ravenstream.errors import InputError, describe
from ravenstream.learners.learner import Learner
from ravenstream.replay.buffer import ReplayBuffer


def try_replay_parts(settings: Settings) -> None:
    """Refuse a broken policy or eviction rule now, and not after base initialisation."""
    if settings.policy.code.is_built_in and settings.eviction.code.is_built_in:
        return
    puzzle = Batch(torch.zeros(1, *PUZZLE_SHAPE, dtype=torch.uint8), torch.tensor([0]))
    try:
        with settings.code_in_use(), drawing_from(torch.Generator()):
            policy, eviction = settings.policy(), settings.eviction()
            if policy.needs_embeddings or eviction.needs_embeddings:
                return  # Those take the network.
            trial = ReplayBuffer(policy, eviction, torch.Generator(), limit=3)
            for _ in range(4):
                trial.add_from_base(puzzle, torch.zeros(1, 8), epochs=1)
            trial.loss_weights(slots := trial.draw(2), 2)
            trial.record_replay(slots, torch.zeros(2, 8))
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"The policy or eviction rule fails: {describe(error)}.") from error


def _network(part: Part) -> nn.Module:
    model = part()
    if not isinstance(model, nn.Module) or not list(model.parameters()):
        raise InputError(f"The model {part.name} must be a torch.nn.Module with weights.")
    return model


def build_engine(settings: Settings) -> Engine:
    recipe = settings.recipe(average=settings.average)
    if settings.column_rules:
        recipe = replace(recipe, swap_rows=False)
    compiled = settings.compile == "on"
    backend = Backend(
        settings.device, settings.precision, compiled, settings.threads, settings.capture
    )
    return Engine(partial(_network, settings.model), recipe, backend, settings.seed)


def input_form(settings: Settings, engine: Engine) -> InputForm:
    """A front end runs ahead of the learner, unless that or the recipe works on pixels."""
    learner = settings.learner.definition
    needs_pixels = learner.needs_pixels
    if needs_pixels is None:
        needs_pixels = "panels" in names_in_use(learner)
    if not engine.encoder or needs_pixels or settings.recipe.options["flip"]:
        return PIXELS
    return engine.encoder.form


def build_learner(settings: Settings, engine: Engine, stream_length: int | None = None) -> Learner:
    options = replace(
        settings.learner_options(stream_length), input_form=input_form(settings, engine)
    )
    with engine.running(traceless=True):
        return settings.learner(engine, options)
