"""A run's folder: whose it is, who may write it, and what is in it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ravenstream.analysis.measurements import RESULTS_FILE, STEPS_FILE
from ravenstream.config.provenance import Provenance
from ravenstream.config.settings import Settings
from ravenstream.config.stored import CONFIG, RECORD, code_differences, read_record
from ravenstream.config.toml_files import as_toml
from ravenstream.errors import InputError
from ravenstream.files import write_whole

REPORT, CHECKPOINT, MODEL = "report.html", "checkpoint.safetensors", "model.safetensors"
_OURS = (
    CONFIG,
    REPORT,
    CHECKPOINT,
    MODEL,
    RESULTS_FILE,
    STEPS_FILE,
    "predictions.npz",
    "replays.npz",
)


def puzzles_differ(wanted: Provenance, stored: Provenance) -> bool:
    facts = (
        fact for fact in ("fingerprint", "tasks", "visits", "validation") if fact in stored.data
    )
    return any(wanted.data.get(fact) != stored.data[fact] for fact in facts)


def differences(settings: Settings, wanted: Provenance, stored: Provenance) -> list[str]:
    """Why these are not one run. Another version of ravenstream may go on with the same run."""
    puzzles = ["the puzzles differ"] * puzzles_differ(wanted, stored)
    return wanted.option_differences(stored) or code_differences(settings, stored) + puzzles


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def is_finished(self) -> bool:
        return (self.path / RESULTS_FILE).exists()

    @property
    def status(self) -> str:
        if self.is_finished:
            return "done"
        return "begun" if (self.path / CHECKPOINT).exists() else "to do"

    def record(self) -> Provenance | None:
        return read_record(self.path)

    def refuse_another_run(self, settings: Settings, wanted: Provenance) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give --out a folder.")
        if stored := self.record():
            if found := differences(settings, wanted, stored):
                raise InputError(
                    f"{self.path} holds a different run: {'; '.join(found)}. Choose another --out, "
                    f"or go on with that run as it was: ravenstream run {self.path}"
                )
        elif taken := [name for name in _OURS if (self.path / name).exists()]:
            raise InputError(
                f"{self.path} is not a run folder, and a run would overwrite its {taken[0]}. "
                "Choose another --out."
            )

    @contextmanager
    def claimed(self, settings: Settings, record: Provenance) -> Iterator[None]:
        """Sole use of the folder. The system frees the lock of a process that is killed."""
        self.refuse_another_run(settings, record)
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout as error:
            raise InputError(
                f"Another run is writing {self.path}. Wait for it, or choose another --out."
            ) from error
        with lock:
            self.refuse_another_run(settings, record)
            for name in (RECORD, *_OURS):
                for leftover in self.path.glob(f".{name}.*.partial"):
                    leftover.unlink()
            if not self.is_finished:
                write_whole(self.path / RECORD, json.dumps(record.as_json(), indent=1))
                write_whole(self.path / CONFIG, as_toml(record.options))
            yield
