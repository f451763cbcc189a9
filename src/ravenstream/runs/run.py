"""One run, from its configuration to its result, resumable where it has a folder."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from ravenstream.analysis.measurements import write_steps
from ravenstream.analysis.result import Result
from ravenstream.config.config import Config, as_config
from ravenstream.data import Puzzles
from ravenstream.engine.process_state import using_threads
from ravenstream.errors import InputError
from ravenstream.runs.folder import CHECKPOINT, MODEL, REPORT
from ravenstream.runs.interrupts import deferred_stop
from ravenstream.runs.model_file import stored_module, write_model
from ravenstream.runs.outcome import result_of
from ravenstream.runs.plan import Plan, make_plan
from ravenstream.runs.state_file import read_state, read_tensors, write_state
from ravenstream.runs.tensorboard_log import tensorboard_log
from ravenstream.runs.training import Training
from ravenstream.runs.watcher import Watcher


def run(
    config: Config | None = None, data: Puzzles | None = None, *, watcher: Watcher | None = None
) -> Result:
    """Run the protocol. With `config.out` it is saved there, and the same call resumes it."""
    plan = make_plan(as_config(config), data, (watcher or Watcher()).progress)
    for note in plan.notes.values():
        watcher.note(note) if watcher else warnings.warn(note, stacklevel=2)
    return carry_out(plan, watcher or Watcher())


def carry_out(plan: Plan, watcher: Watcher) -> Result:
    settings = plan.settings
    with settings.code_in_use(), using_threads(settings.threads):
        if settings.out is None:
            if settings.tensorboard:
                raise InputError("A TensorBoard log goes in the run folder. Give `out` too.")
            training = Training(plan, watcher)
            training.run()
            return result_of(training)
        folder = plan.folder
        with folder.claimed(settings, plan.provenance):
            if folder.is_finished:
                watcher.note(f"The run in {folder.path} is already finished.")
                _restore_lost_files(plan, watcher)
            else:
                with _resumable(plan, watcher) as training:
                    training.run()
                write_model(folder.path / MODEL, training.engine, plan.provenance)
                result_of(training).save(folder.path)
            result = stored_result(folder.path)
            if not (folder.path / REPORT).exists():
                result.report(folder.path / REPORT)
            return result


def stored_result(folder: Path) -> Result:
    return replace(Result.load(folder), make_module=partial(stored_module, folder))


def _restore_lost_files(plan: Plan, watcher: Watcher) -> None:
    """A finished run's last checkpoint holds all that its results and model were made from."""
    path, lost = plan.folder.path, []
    for name, read in (("results", Result.load), ("model", _check_model)):
        try:
            read(path)
        except InputError:
            lost.append(name)
    if lost and (path / CHECKPOINT).exists():
        training = Training(
            replace(plan, provenance=plan.folder.record() or plan.provenance), watcher
        )
        training.load_state_dict(read_state(path / CHECKPOINT, "checkpoint"))
        if training.is_finished:
            if "model" in lost:
                write_model(path / MODEL, training.engine, plan.provenance)
            if "results" in lost:
                result_of(training).save(path)
            watcher.note(f"Its {' and '.join(lost)} had to be written again, from its checkpoint.")


def _check_model(folder: Path) -> None:
    read_tensors(folder / MODEL, "model")


def train_base(plan: Plan) -> None:
    """Only put the plan's base initialisation in the cache, with checkpoints in its folder."""
    with (
        using_threads(plan.settings.threads),
        plan.folder.claimed(plan.settings, plan.provenance),
        _resumable(plan, Watcher()) as training,
    ):
        if not training.is_past_base:
            training.base_state()


@contextmanager
def _resumable(plan: Plan, watcher: Watcher) -> Iterator[Training]:
    folder = plan.folder.path
    checkpoint, last_saved = folder / CHECKPOINT, time.monotonic()

    def pause(training: Training, task_ended: bool) -> None:
        nonlocal last_saved
        stopping, waited = stop.is_set(), time.monotonic() - last_saved
        if task_ended or stopping or waited >= plan.settings.checkpoint_every:
            training.learner.check()
            write_state(checkpoint, "checkpoint", training.state_dict())
            if task_ended or stopping or waited >= 1:
                write_steps(folder, training.steps.columns())
            publish(training.history)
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
