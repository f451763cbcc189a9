"""A job with all that it needs, for a worker that shares no disk with us."""

import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ravenstream import memory
from ravenstream.analysis.measurements import RESULTS_FILE
from ravenstream.config.provenance import Provenance
from ravenstream.config.settings import Settings
from ravenstream.data import Puzzles, load
from ravenstream.data.folders import write_folder
from ravenstream.data.store import is_store
from ravenstream.files import cache_folder, write_whole
from ravenstream.runs.base_cache import base_file
from ravenstream.runs.estimate import Pace
from ravenstream.runs.plan import Plan, curriculum_of
from ravenstream.studies.jobs import Job

Files = Mapping[str, NDArray[np.uint8]]
"""Contents by relative path. Ray shares arrays between a node's workers without copying."""


def _read_files(folder: Path) -> Files:
    files = (file for file in folder.rglob("[!.]*") if file.is_file())
    return {file.relative_to(folder).as_posix(): np.fromfile(file, np.uint8) for file in files}


def _write_files(folder: Path, files: Files) -> None:
    for name in sorted(files, key=lambda name: name == RESULTS_FILE):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_whole(folder / name, files[name].tobytes())


def store_files(puzzles: Puzzles) -> Files:
    with tempfile.TemporaryDirectory() as scratch:
        puzzles.save(folder := Path(scratch) / "store")
        return _read_files(folder)


def store_name(puzzles: Puzzles) -> str:
    return f"sent-{puzzles.fingerprint}-{puzzles.column_rules:d}"


@dataclass(frozen=True)
class RemoteJob:
    settings: Settings
    provenance: Provenance
    base_only: bool
    store: str
    base: bytes | None

    @classmethod
    def of(cls, job: Job) -> "RemoteJob":
        plan, base = job.plan, base_file(job.plan)
        known_base = base.read_bytes() if base.exists() else None
        return cls(
            plan.settings, plan.provenance, job.base_only, store_name(plan.puzzles), known_base
        )

    def _unpack(self, store: Files) -> Plan:
        folder = cache_folder("sweep") / self.store
        write_folder(folder, lambda into: _write_files(into, store), is_done=is_store)
        puzzles = load(folder)
        curriculum = curriculum_of(puzzles, self.settings, self.provenance)
        plan = Plan(self.settings, puzzles, curriculum, self.provenance)
        if self.base:
            write_whole(base_file(plan), self.base)
        return plan

    def pace(self, store: Files) -> Pace:
        return Pace.measure(self._unpack(store))

    def perform(self, share: memory.Share, store: Files) -> Files:
        """On the worker. A retry on the same machine resumes from the checkpoint in its cache."""
        plan = self._unpack(store)
        folder = cache_folder("sweep") / plan.name
        Job(plan.into(folder), self.base_only).perform(share)
        files = _read_files(folder)
        shutil.rmtree(folder, ignore_errors=True)
        return {"base": np.fromfile(base_file(plan), np.uint8)} if self.base_only else files


def deliver(job: Job, files: Files) -> None:
    """Put what a worker sent back where a local job would have left it."""
    plan = job.plan
    if job.base_only:
        write_whole(base_file(plan), files["base"].tobytes())
        return
    with plan.folder.claimed(plan.settings, plan.provenance):
        _write_files(plan.folder.path, files)
