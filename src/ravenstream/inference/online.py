"""A learner for the user's own stream."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ravenstream.config.config import Config, as_config
from ravenstream.config.provenance import Provenance
from ravenstream.config.settings import Settings, resolve
from ravenstream.config.stored import config_with_named_code, from_json, refuse_other_code
from ravenstream.data import as_panels
from ravenstream.data.packing import pack, unpack
from ravenstream.data.panels import PUZZLE_SHAPE, as_target
from ravenstream.engine.batch import Batch
from ravenstream.engine.inputs import PIXELS
from ravenstream.engine.process_state import ENGINE_LOCK, using_threads
from ravenstream.errors import InputError
from ravenstream.inference.trained_model import PRETRAINED, TrainedModel, as_array, located
from ravenstream.learners.learner import Learner
from ravenstream.models.front_end import encode
from ravenstream.replay.records import MAX_TASKS
from ravenstream.runs.assembly import build_engine, build_learner
from ravenstream.runs.folder import CHECKPOINT, RunFolder, puzzles_differ
from ravenstream.runs.model_file import weights_and_record
from ravenstream.runs.plan import plan_of
from ravenstream.runs.state_file import read_state, write_state
from ravenstream.runs.training import Training
from ravenstream.runs.watcher import Watcher

_KIND = "saved learner"
_STEPS_BETWEEN_CHECKS = 64


def _refuse_whole_task_learners(settings: Settings) -> None:
    if not settings.learner.definition.takes_streams:
        raise InputError(
            f"The learner {settings.learner.name} needs whole tasks, so it cannot take puzzles as "
            "they come. Use rs.run, or a stream learner such as partial-replay."
        )


def _one_each(what: str, values: Any, count: int) -> list[Any]:
    values = np.asarray(as_array(values), dtype=object).reshape(-1).tolist()
    if len(values) != count:
        raise InputError(f"There are {count} puzzles but {len(values)} {what}. Give one for each.")
    return values


class OnlineLearner:
    """Get one from `make_learner` or `load_learner`. Several threads may use it."""

    def __init__(self, settings: Settings, learner: Learner, tasks: Sequence[str | None]) -> None:
        self.config, self.method = settings, learner
        self._tasks, self._steps = list(tasks), 0
        self._losses: list[Tensor] = []
        losses = self._losses
        learner.step_listener = lambda rate, metrics: losses.append(metrics["loss"])

    @property
    def memory_mb(self) -> float:
        """Held beyond the network."""
        return self.method.held_bytes() / 1e6

    @property
    def module(self) -> nn.Module:
        return TrainedModel(self.method.engine).module

    def learn(self, panels: Any, target: Any, task: Any = None) -> float:
        """One step, or `passes` of them, on a puzzle or a batch. Returns the first step's loss.

        `task` is any label, or one for each puzzle. Only balanced replay and eviction read it.
        """
        grey = as_panels(as_array(panels))
        if grey.ndim > 4 or not grey.size:
            raise InputError(f"The panels have shape {grey.shape}. Give a puzzle, or one batch.")
        grey = grey.reshape(-1, *PUZZLE_SHAPE)
        answers = [as_target(one) for one in _one_each("targets", target, len(grey))]
        labels = [task] * len(grey) if np.ndim(as_array(task)) == 0 else task
        labels = [None if t is None else str(t) for t in _one_each("tasks", labels, len(grey))]
        device = self.method.engine.device
        new = Batch(torch.from_numpy(grey).to(device), torch.tensor(answers, device=device))
        if (encoder := self.method.engine.encoder) and self.method.options.input_form != PIXELS:
            new = new._replace(panels=encode(encoder.front_end, new.panels))
        with ENGINE_LOCK, using_threads(self.config.threads):
            if len(tasks := list(dict.fromkeys([*self._tasks, *labels]))) > MAX_TASKS:
                raise InputError(f"There can be at most {MAX_TASKS} task labels.")
            self._tasks = tasks
            self._losses.clear()
            self.method.learn(new, [tasks.index(label) for label in labels])
            if self._steps % _STEPS_BETWEEN_CHECKS == 0:
                self.method.check()
            self._steps += 1
            return self._losses[0].item()

    def predict(self, panels: Any) -> NDArray[np.float32]:
        """Eight probabilities for one puzzle, or for each of several. It changes nothing."""
        with ENGINE_LOCK, using_threads(self.config.threads):
            return TrainedModel(self.method.engine).predict(panels)

    def save(self, path: str | Path) -> None:
        """One file with everything, the stored puzzles too."""
        with ENGINE_LOCK:
            self.method.check()
            frame_of = pack if self.method.options.input_form == PIXELS else np.ndarray.tobytes
            chunks = (chunk.cpu().numpy() for chunk in self.method.stored_panels())
            frames = [frame_of(one) for chunk in chunks for one in chunk]
            state = {
                "provenance": Provenance.of(self.config).as_json(),
                "tasks": self._tasks,
                "engine": self.method.engine.state_dict(),
                "learner": self.method.state_dict(),
                "frames": torch.from_numpy(np.frombuffer(bytearray().join(frames), np.uint8)),
                "frame_sizes": torch.tensor([len(frame) for frame in frames], dtype=torch.int64),
            }
            write_state(Path(path).expanduser(), _KIND, state)


def _untrained(settings: Settings, tasks: Sequence[str | None]) -> OnlineLearner:
    _refuse_whole_task_learners(settings)
    with using_threads(settings.threads):
        return OnlineLearner(settings, build_learner(settings, build_engine(settings)), tasks)


def make_learner(config: Config | None = None) -> OnlineLearner:
    """An untrained learner with an empty buffer. The options about data are not used."""
    settings = resolve(as_config(config))
    recipe = settings.recipe.options
    if recipe["schedule"] != "constant" and not recipe["schedule_steps"]:
        raise InputError("Your own stream has no known end, so give the recipe `schedule_steps`.")
    if settings.arrivals > 1:
        warnings.warn("`arrivals` has no effect here: give `learn` a batch.", stacklevel=2)
    return _untrained(settings, [])


def load_learner(
    path: str | Path, *, device: str | None = None, data: str | Path | None = None, **parts: Any
) -> OnlineLearner:
    """Go on from a file that `save` wrote, or from a finished run's folder, buffer included.

    "pretrained" gives the shipped weights and an empty buffer; `parts` then choose how it learns.
    Name any plug-in that you have not run here, as in `policy="mine.py:Mine"`. `data` is where a
    run's puzzles are, if they have moved.
    """
    path = located(path)
    changes: dict[str, Any] = (
        {"device": device, "precision": "auto", "compile": "auto"} if device else {}
    )
    if path == PRETRAINED:
        return _from_pretrained(parts | changes)
    if path.is_dir():
        return _from_run(RunFolder(path), parts, changes | ({"data": data} if data else {}))
    state = read_state(path, _KIND)
    record = from_json(state["provenance"])
    settings = resolve(replace(config_with_named_code(record, parts), **changes))
    refuse_other_code(settings, record, path)
    learner = _untrained(settings, state["tasks"])
    learner.method.engine.load_state_dict(state["engine"])
    learner.method.load_state_dict(state["learner"])
    frames = state["frames"].split(state["frame_sizes"].tolist())

    def from_the_file(places: Tensor, _: Tensor) -> Tensor:
        shape, dtype = form = learner.method.options.input_form
        if form != PIXELS:
            return (
                torch.stack([frames[place] for place in places.tolist()])
                .view(dtype)
                .view(-1, *shape)
            )
        puzzles = [unpack(frames[place].numpy().tobytes()) for place in places.tolist()]
        return torch.from_numpy(np.stack(puzzles))

    learner.method.restore_panels(from_the_file)
    return learner


def _from_pretrained(options: dict[str, Any]) -> OnlineLearner:
    if "model" in options:
        raise InputError("`pretrained` brings its own model. Leave that out.")
    weights, record = weights_and_record(PRETRAINED)
    learner = make_learner(record.config().with_options(options))
    for network in (learner.method.engine.model, learner.method.engine.evaluated_model):
        network.load_state_dict(weights)
    return learner


def _from_run(folder: RunFolder, parts: dict[str, Any], changes: dict[str, Any]) -> OnlineLearner:
    record = folder.record()
    if not record or not folder.is_finished:
        raise InputError(f"{folder.path} is not a finished run. Finish it, or check the path.")
    # With no hardware left to remember, what is open is chosen for the new device.
    chosen = {option: value for option, value in record.options.items() if option not in changes}
    config = replace(config_with_named_code(record, parts), **changes)
    plan = plan_of(config, record=replace(record, options=chosen))
    refuse_other_code(plan.settings, record, folder.path)
    _refuse_whole_task_learners(plan.settings)
    if puzzles_differ(plan.provenance, record):
        raise InputError(f"The puzzles of the run in {folder.path} have changed. Restore its data.")
    with using_threads(plan.settings.threads):
        training = Training(plan, Watcher())
        training.load_state_dict(read_state(folder.path / CHECKPOINT, "checkpoint"))
    return OnlineLearner(plan.settings, training.learner, plan.curriculum.tasks)
