"""A learner for the user's own stream, one puzzle at a time."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ravenstream.config.config import Config
from ravenstream.config.presets import with_preset
from ravenstream.config.toml_files import read_config
from ravenstream.data import as_panels
from ravenstream.data.packing import pack, unpack
from ravenstream.data.panels import as_target
from ravenstream.engine.backend import using_threads
from ravenstream.engine.engine import Batch
from ravenstream.errors import InputError
from ravenstream.inference.trained_model import TrainedModel, as_array
from ravenstream.learners.learner import Learner
from ravenstream.learners.stream import ReplayLearner, StreamLearner
from ravenstream.replay.records import MAX_TASKS
from ravenstream.runs.assembly import build_engine, build_learner, settled
from ravenstream.runs.folder import CHECKPOINT, CONFIG, RunFolder
from ravenstream.runs.plan import make_plan
from ravenstream.runs.state_file import read_state, write_state
from ravenstream.runs.training import Training
from ravenstream.runs.watcher import Watcher

_KIND = "saved learner"
_STEPS_BETWEEN_CHECKS = 64


class OnlineLearner:
    """Get one from `make_learner` or `load_learner`."""

    def __init__(self, config: Config, learner: Learner, tasks: list[str | None]) -> None:
        if not isinstance(learner, StreamLearner):
            raise InputError(
                f"The learner {config.learner} needs whole tasks, so it cannot take one puzzle at "
                "a time. Use rs.run, or a stream learner such as partial-replay."
            )
        self.config, self.method = config, learner
        self._tasks = tasks
        self._steps = 0

    @property
    def memory_mb(self) -> float:
        """Held beyond the network."""
        return self.method.held_bytes() / 1e6

    def learn(self, panels: Any, target: Any, task: str | int | None = None) -> None:
        """One step on grey panels (16, 160, 160) or (16, 80, 80), where 255 is paper.

        `task` is any label; only balanced replay and task-balanced eviction read it.
        """
        grey, answer = as_panels(as_array(panels)), as_target(as_array(target))
        if grey.ndim != 3:
            raise InputError(
                f"The panels have shape {grey.shape}. Give `learn` one puzzle at a time."
            )
        label = None if task is None else str(as_array(task))
        if label not in self._tasks:
            if len(self._tasks) == MAX_TASKS:
                raise InputError(f"There can be at most {MAX_TASKS} task labels.")
            self._tasks.append(label)
        device = self.method.engine.device
        new = Batch(torch.from_numpy(grey[None]).to(device), torch.tensor([answer], device=device))
        with using_threads(self.config.threads or 1):
            self.method.learn(new, self._tasks.index(label))
        if self._steps % _STEPS_BETWEEN_CHECKS == 0:
            self.method.check()
        self._steps += 1

    def predict(self, panels: Any) -> NDArray[np.float32]:
        """Eight probabilities for one puzzle, or for each of several. It changes nothing."""
        return TrainedModel(self.method.engine).predict(panels)

    def save(self, path: str | Path) -> None:
        """One file with everything, the stored puzzles too."""
        self.method.check()
        frames: list[bytes] = []
        if isinstance(self.method, ReplayLearner):
            for slots in self.method.buffer.filled_slots():
                frames += map(pack, self.method.buffer.batch(slots).panels.cpu().numpy())
        state = {
            "config": asdict(self.config),
            "tasks": self._tasks,
            "engine": self.method.engine.state_dict(),
            "learner": self.method.state_dict(),
            "frames": torch.from_numpy(np.frombuffer(bytearray().join(frames), np.uint8)),
            "frame_sizes": torch.tensor([len(frame) for frame in frames], dtype=torch.int64),
        }
        write_state(Path(path).expanduser(), _KIND, state)


def make_learner(config: Config | None = None) -> OnlineLearner:
    """An untrained learner with an empty buffer. The options about data are not used."""
    config = settled(with_preset(config or Config(), generated=False))
    return OnlineLearner(config, build_learner(config, build_engine(config)), [])


def load_learner(path: str | Path, *, device: str | None = None) -> OnlineLearner:
    """Go on from a file that `save` wrote, or from a finished run's folder, buffer included."""
    path = Path(path).expanduser()
    if path.is_dir():
        return _from_run(RunFolder(path), device)
    state = read_state(path, _KIND)
    learner = make_learner(_on(Config(**state["config"]), device))
    learner._tasks = state["tasks"]
    method = learner.method
    method.engine.load_state_dict(state["engine"])
    method.load_state_dict(state["learner"])
    if isinstance(method, ReplayLearner):
        frames = state["frames"].split(state["frame_sizes"].tolist())

        def pixels_of(slots: Tensor) -> Tensor:
            puzzles = [unpack(frames[slot].numpy().tobytes()) for slot in slots.tolist()]
            return torch.from_numpy(np.stack(puzzles))

        method.buffer.refill(pixels_of)
    return learner


def _on(config: Config, device: str | None) -> Config:
    return replace(config, device=device, precision="auto", compile="auto") if device else config


def _from_run(folder: RunFolder, device: str | None) -> OnlineLearner:
    identity = folder.identity()
    if not identity or not folder.is_finished:
        raise InputError(f"{folder.path} is not a finished run. Finish it, or check the path.")
    data = read_config(folder.path / CONFIG).data
    plan = make_plan(_on(Config(**identity["options"], data=data), device))
    if plan.curriculum.fingerprint != identity["data"]:
        raise InputError(f"The puzzles of the run in {folder.path} have changed. Restore its data.")
    training = Training(plan, Watcher())
    training.load_state_dict(read_state(folder.path / CHECKPOINT, "checkpoint"))
    return OnlineLearner(plan.config, training.learner, list(plan.curriculum.tasks))
