"""A run's folder: whose it is, who may write it, and what is in it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ravenstream.analysis.result import RESULTS_FILE
from ravenstream.config.config import Config, flag
from ravenstream.config.toml_files import as_toml
from ravenstream.errors import InputError
from ravenstream.files import write_whole

FORMAT = 1
IDENTITY, CONFIG, REPORT = "run.json", "config.toml", "report.html"
CHECKPOINT, MODEL = "checkpoint.safetensors", "model.safetensors"
_OURS = (CONFIG, REPORT, CHECKPOINT, MODEL, RESULTS_FILE, "predictions.npz", "replays.npz")
_CHOSEN_FOR_THE_HARDWARE = ("device", "precision", "compile", "threads")


def _differences(stored: dict[str, Any], wanted: dict[str, Any]) -> list[str]:
    found = [
        f"{flag(option)} was {was} and is now {now}"
        for option, now in wanted["options"].items()
        if (was := stored["options"].get(option, getattr(Config, option))) != now
    ]
    if found:
        return found
    found = [
        f"the source of the {option} has changed"
        for option, digest in wanted["sources"].items()
        if stored["sources"].get(option) != digest
    ]
    return found if stored["data"] == wanted["data"] else [*found, "the puzzles differ"]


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

    def identity(self) -> dict[str, Any] | None:
        file = self.path / IDENTITY
        if not file.is_file():
            return None
        try:
            stored = json.loads(file.read_bytes())
            is_newer = stored["format"] > FORMAT
            identity = {key: stored[key] for key in ("options", "sources", "data")}
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{file} is damaged. Restore it, or choose another --out.") from error
        if is_newer:
            raise InputError(f"{file} was written by a newer ravenstream. Upgrade to read it.")
        return identity

    def with_stored_choices(self, config: Config) -> Config:
        """What was left to us stays as we first chose it, so resuming changes no result."""
        stored = self.identity()
        choices = {
            option: stored["options"][option]
            for option in _CHOSEN_FOR_THE_HARDWARE
            if stored and getattr(config, option) in ("auto", None)
        }
        return replace(config, **choices)

    def refuse_another_run(self, identity: dict[str, Any]) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give --out a folder.")
        if stored := self.identity():
            if differences := _differences(stored, identity):
                raise InputError(
                    f"{self.path} holds a different run: {'; '.join(differences)}. "
                    "Choose another --out, or delete that folder."
                )
        elif taken := [name for name in _OURS if (self.path / name).exists()]:
            raise InputError(
                f"{self.path} is not a run folder, and a run would overwrite its {taken[0]}. "
                "Choose another --out."
            )

    @contextmanager
    def claimed(self, identity: dict[str, Any], config: Config) -> Iterator[None]:
        """Sole use of the folder. The system frees the lock of a process that is killed."""
        self.refuse_another_run(identity)
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout as error:
            raise InputError(
                f"Another run is writing {self.path}. Wait for it, or choose another --out."
            ) from error
        with lock:
            self.refuse_another_run(identity)
            for name in (IDENTITY, *_OURS):
                for leftover in self.path.glob(f".{name}.*.partial"):
                    leftover.unlink()
            if not self.is_finished:
                write_whole(
                    self.path / IDENTITY, json.dumps({"format": FORMAT} | identity, indent=1)
                )
                write_whole(self.path / CONFIG, as_toml(replace(config, out=None)))
            yield
