"""From a finished training to its `Result`."""

import platform
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ravenstream.analysis.metrics import anytime_metrics, summarise
from ravenstream.analysis.result import Arrays, Result
from ravenstream.config.config import Config
from ravenstream.learners.stream import ReplayLearner
from ravenstream.paper import published
from ravenstream.raven.rules import NO_RULE
from ravenstream.raven.symbols import RULES_SHAPE
from ravenstream.runs.assembly import unused_options
from ravenstream.runs.training import Training


def _is_papers_setting(config: Config, data: dict[str, Any]) -> bool:
    setting = config.model, config.recipe, config.average, config.base_epochs
    return data["paper_scale"] and setting == ("rel-base", "paper", 0, 50)


def _predictions(training: Training) -> Arrays:
    parts = training.curriculum.test
    arrays: Arrays = {
        "task": np.repeat(np.arange(len(parts)), [len(part) for part in parts]),
        "target": np.concatenate([part.targets for part in parts]).astype(np.int8),
        "predicted": torch.stack(training.log.predicted).numpy(),
    }
    if any(part.rules is not None for part in parts):
        arrays["rules"] = np.concatenate(
            [
                np.full((len(part), *RULES_SHAPE), NO_RULE, np.int8)
                if part.rules is None
                else part.rules
                for part in parts
            ]
        )
    return arrays


def _replays(training: Training) -> Arrays:
    if not isinstance(training.learner, ReplayLearner):
        return {}
    counts = training.learner.buffer.replay_counts().numpy()
    return {"task": training.curriculum.task_at, "count": counts[training.arrivals.argsort()]}


def _environment(training: Training) -> dict[str, Any]:
    backend = training.engine.backend
    versions = {name: version(name) for name in ("ravenstream", "torch", "numpy")}
    return {
        "versions": {"python": platform.python_version(), **versions},
        "hardware": backend.hardware(),
        "threads": training.config.threads,
        "sources": training.plan.identity["sources"],
        **asdict(backend),
    }


def result_of(training: Training) -> Result:
    config, log, curriculum = training.config, training.log, training.curriculum
    data = curriculum.description(config.split)
    offline = (
        published.offline_gamma(curriculum.tasks) if _is_papers_setting(config, data) else None
    )
    metrics = summarise(log.accuracy, offline)
    anytime = log.points if config.eval_every else []
    return Result(
        tasks=curriculum.tasks,
        accuracy=np.array(log.accuracy),
        live_accuracy=np.array(log.live_accuracy) if log.live_accuracy else None,
        metrics=metrics | anytime_metrics(anytime) if anytime else metrics,
        omega_reference="published" if offline else None,
        stream_steps=log.stream_steps,
        seconds=training.clock.read(),
        memory_mb=log.memory_bytes / 1e6,
        config={option: value for option, value in asdict(config).items() if option != "out"},
        unused_options=unused_options(config),
        data=data,
        environment=_environment(training),
        anytime=anytime,
        predictions=_predictions(training),
        replays=_replays(training),
        folder=Path(config.out) if config.out else None,
    )
