"""Everything about a run that is decided before its first step."""

import hashlib
import json
import math
import time
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ravenstream.catalogue import Sources, pinned, read_source, source_file
from ravenstream.config.config import CATALOGUES, Config, flag
from ravenstream.config.presets import with_preset
from ravenstream.data import Puzzles
from ravenstream.engine.backend import choose_hardware
from ravenstream.engine.engine import Engine
from ravenstream.errors import InputError
from ravenstream.files import cache_folder
from ravenstream.learners.task_data import BATCH_SIZE
from ravenstream.progress import Progress, silent
from ravenstream.runs.assembly import (
    Hardware,
    build_engine,
    check_parts,
    learner_class,
    settled,
    unused_options,
)
from ravenstream.runs.folder import RunFolder
from ravenstream.streams.curriculum import Curriculum, obtain_puzzles, order_name

# These say where things are and how they are held, and never change a result.
_INCIDENTAL = ("preset", "data", "out", "packed", "checkpoint_every", "tensorboard")


@dataclass(frozen=True)
class Plan:
    config: Config
    """With nothing left open."""
    puzzles: Puzzles
    curriculum: Curriculum
    sources: Sources
    """Plug-in files as they were when the plan was made; editing them does not change it."""
    notes: tuple[str, ...] = ()
    data_seconds: float = 0.0

    @cached_property
    def identity(self) -> dict[str, Any]:
        """All that decides the result. Two plans with one identity are the same run."""
        options = {k: v for k, v in asdict(self.config).items() if k not in _INCIDENTAL}
        with pinned(self.sources):
            sources = {
                option: catalogue.source_digest(options[option])
                for option, catalogue in CATALOGUES.items()
                if options[option]
            }
        return {"options": options, "sources": sources, "data": self.curriculum.fingerprint}

    @property
    def name(self) -> str:
        """Readable, and different for each identity."""
        config = self.config
        parts = [
            *(
                name.rpartition(":")[2]
                for name in (config.model, config.learner, config.policy)
                if name
            ),
            config.balanced and "balanced",
            config.replay != Config.replay and f"r{config.replay}",
            config.buffer and f"buffer{config.buffer}",
            config.strength and f"lambda{config.strength:g}",
            config.order in ("1", "2", "3") and f"order{config.order}",
            f"seed{config.seed}",
            hashlib.sha256(json.dumps(self.identity).encode()).hexdigest()[:8],
        ]
        return "_".join(str(part) for part in parts if part)

    @property
    def base_steps(self) -> int:
        return _base_steps(self.config, self.curriculum)

    def engine(self) -> Engine:
        return build_engine(self.config, column_rules=self.puzzles.column_rules)

    def into(self, out: Path) -> "Plan":
        return replace(self, config=replace(self.config, out=str(out)).anchored())


def _base_steps(config: Config, curriculum: Curriculum) -> int:
    return (config.base_epochs or 0) * math.ceil(len(curriculum.train[0]) / BATCH_SIZE)


def _notes(asked: Config, config: Config, generated: bool) -> list[str]:
    notes = [
        f"{flag(option)} has no effect "
        + ("without --buffer." if option == "eviction" else f"on the learner {config.learner}.")
        for option in unused_options(config)
        if getattr(asked, option) != getattr(Config, option)
    ]
    if asked.answers and not generated:
        notes.append("--answers has no effect on data that is given.")
    return notes


def make_plan(
    asked: Config,
    puzzles: Puzzles | None = None,
    progress: Progress = silent,
    hardware: Hardware = choose_hardware,
) -> Plan:
    """Checks every option, then gets the data. A run in `out` keeps its hardware choices."""
    if puzzles is not None and not isinstance(puzzles, Puzzles):
        raise InputError("The data must be Puzzles: use rs.load(path), or Config(data=path).")
    generated = puzzles is None and asked.data is None
    config = with_preset(asked, generated=generated)
    check_parts(config)
    if config.out:
        config = RunFolder(Path(config.out)).with_stored_choices(config)
    settled(config, 0, hardware)  # Refuses a missing device before any data is made.

    started = time.perf_counter()
    if puzzles is None:
        puzzles = obtain_puzzles(config, progress)
    elif config.out:
        # The folder's configuration must lead back to these puzzles.
        copy = cache_folder("data") / puzzles.fingerprint
        puzzles.save(copy)
        config = replace(config, data=str(copy))
    validated = learner_class(config).needs_validation
    curriculum = Curriculum.of(puzzles, config, validated=validated)
    seconds = time.perf_counter() - started

    # The same for every learner, so that they all share one base initialisation.
    steps = _base_steps(config, curriculum) + sum(map(len, curriculum.train[1:]))
    notes = tuple(_notes(asked, config, generated))
    config = replace(
        settled(config, steps, hardware),
        order=order_name(curriculum.tasks, config.order),
        answers=config.answers if generated else None,
    )
    files = (source_file(getattr(config, option) or "") for option in CATALOGUES)
    sources = {file: read_source(file) for file in files if file}
    return Plan(config, puzzles, curriculum, sources, notes, seconds)
