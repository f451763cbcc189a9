"""One run, from its configuration to its result, resumable where it has a folder."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ravenstream.analysis.result import Result
from ravenstream.catalogue import pinned
from ravenstream.config.config import Config
from ravenstream.data import Puzzles
from ravenstream.engine.backend import using_threads
from ravenstream.errors import InputError
from ravenstream.inference.trained_model import write_model
from ravenstream.runs.folder import CHECKPOINT, MODEL, REPORT, RunFolder
from ravenstream.runs.interrupts import deferred_stop
from ravenstream.runs.outcome import result_of
from ravenstream.runs.plan import Plan, make_plan
from ravenstream.runs.state_file import read_state, write_state
from ravenstream.runs.tensorboard_log import tensorboard_log
from ravenstream.runs.training import Training
from ravenstream.runs.watcher import Watcher


def run(
    config: Config | None = None, data: Puzzles | None = None, *, watcher: Watcher | None = None
) -> Result:
    """Run the protocol. With `config.out` it is saved there, and the same call resumes it."""
    plan = make_plan(config or Config(), data, (watcher or Watcher()).progress)
    for note in plan.notes:
        watcher.note(note) if watcher else warnings.warn(note, stacklevel=2)
    return carry_out(plan, watcher or Watcher())


def carry_out(plan: Plan, watcher: Watcher) -> Result:
    config = plan.config
    with pinned(plan.sources), using_threads(config.threads or 1):
        if config.out is None:
            if config.tensorboard:
                raise InputError("A TensorBoard log goes in the run folder. Give `out` too.")
            training = Training(plan, watcher)
            training.run()
            return result_of(training)
        folder = RunFolder(Path(config.out))
        with folder.claimed(plan.identity, config):
            if folder.is_finished:
                watcher.note(f"The run in {folder.path} is already finished.")
            else:
                with _resumable(folder.path, plan, watcher) as training:
                    training.run()
                write_model(folder.path / MODEL, training.engine, config)
                result_of(training).save(folder.path)
            result = Result.load(folder.path)
            if not (folder.path / REPORT).exists():
                result.report(folder.path / REPORT)
            return result


def train_base(plan: Plan) -> None:
    """Only put the plan's base initialisation in the cache, with checkpoints in its folder."""
    folder = RunFolder(Path(str(plan.config.out)))
    with (
        pinned(plan.sources),
        using_threads(plan.config.threads or 1),
        folder.claimed(plan.identity, plan.config),
        _resumable(folder.path, plan, Watcher()) as training,
    ):
        if not training.is_past_base:
            training.base_state()


@contextmanager
def _resumable(folder: Path, plan: Plan, watcher: Watcher) -> Iterator[Training]:
    checkpoint, last_saved = folder / CHECKPOINT, time.monotonic()

    def pause(task_ended: bool) -> None:
        nonlocal last_saved
        stopping = stop.is_set()
        if task_ended or stopping or time.monotonic() - last_saved >= plan.config.checkpoint_every:
            training.learner.check()
            write_state(checkpoint, "checkpoint", training.state_dict())
            publish(training.log)
            last_saved = time.monotonic()
        if stopping:
            raise KeyboardInterrupt(
                f"Stopped, and saved in {folder}. Run the same command to go on."
            )

    with tensorboard_log(plan) as publish, deferred_stop() as stop:
        training = Training(plan, watcher, pause)
        if checkpoint.exists():
            training.load_state_dict(read_state(checkpoint, "checkpoint"))
            watcher.note(f"Resuming the run in {folder}.")
        yield training
