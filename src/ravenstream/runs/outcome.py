"""From a finished training to its `Result`."""

import platform
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ravenstream.analysis.measurements import Arrays
from ravenstream.analysis.metrics import anytime_metrics, summarise
from ravenstream.analysis.result import Result
from ravenstream.config.settings import Settings
from ravenstream.engine.inputs import PIXELS
from ravenstream.paper import published, setting
from ravenstream.raven.rules import NO_RULE
from ravenstream.raven.symbols import RULES_SHAPE
from ravenstream.runs.model_file import module_of
from ravenstream.runs.training import Training


def _is_papers_setting(settings: Settings, data: dict[str, Any]) -> bool:
    options, changed = settings.flat(), settings.changed_part_options()
    same_names = all(options[option] == value for option, value in setting.NETWORK.items())
    is_tuned = any(key.partition(".")[0] in setting.NETWORK for key in changed)
    return data["paper_scale"] and same_names and not is_tuned


def _predictions(training: Training) -> Arrays:
    parts = training.curriculum.test
    arrays: Arrays = {
        "task": np.repeat(np.arange(len(parts)), [len(part) for part in parts]),
        "target": np.concatenate([part.targets for part in parts]).astype(np.int8),
        "predicted": torch.stack(training.history.predicted).numpy(),
    }
    if groups := max((part.rules.shape[1] for part in parts if part.rules is not None), default=0):
        arrays["rules"] = np.full((len(arrays["task"]), groups, *RULES_SHAPE[1:]), NO_RULE, np.int8)
        for task, part in enumerate(parts):
            if part.rules is not None:
                arrays["rules"][arrays["task"] == task, : part.rules.shape[1]] = part.rules
    return arrays


def _replays(training: Training) -> Arrays:
    if (counts := training.learner.replay_counts()) is None:
        return {}
    by_place = counts.numpy()[training.arrivals.argsort()]
    return {"task": training.curriculum.task_at, "count": by_place}


def _environment(training: Training) -> dict[str, Any]:
    backend, provenance = training.engine.backend, training.plan.provenance
    versions = {name: version(name) for name in ("ravenstream", "torch", "numpy")}
    return {
        "versions": {"python": platform.python_version(), **versions},
        "hardware": backend.hardware(),
        "stored": "pixels" if training.input_form == PIXELS else "the front end's output",
        "code": provenance.versions,
        "sources": provenance.sources,
        **{name: getattr(backend, name) for name in ("threads", "device", "precision", "compiled")},
    }


def result_of(training: Training) -> Result:
    settings, history, curriculum = training.settings, training.history, training.curriculum
    data = curriculum.description(settings.split)
    offline = (
        published.offline_gamma(curriculum.tasks) if _is_papers_setting(settings, data) else None
    )
    metrics = summarise(history.accuracy, offline, curriculum.visits)
    anytime = history.points if settings.eval_every else []
    return Result(
        tasks=curriculum.tasks,
        visits=curriculum.visits,
        accuracy=np.array(history.accuracy),
        live_accuracy=np.array(history.live_accuracy) if history.live_accuracy else None,
        metrics=metrics | anytime_metrics(anytime, curriculum.visits) if anytime else metrics,
        omega_reference="published" if offline else None,
        stream_steps=history.stream_steps,
        seconds=training.clock.read(),
        memory_mb=history.memory_bytes / 1e6,
        config=settings.flat(),
        unused_options=list(settings.unused),
        changed_options=settings.changed_part_options(),
        data=data,
        environment=_environment(training),
        anytime=anytime,
        predictions=_predictions(training),
        replays=_replays(training),
        step_log=training.steps.columns(),
        make_module=partial(torch.nn.Module.cpu, module_of(training.engine)),
        folder=Path(settings.out) if settings.out else None,
    )
