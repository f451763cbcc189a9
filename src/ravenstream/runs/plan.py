"""Everything about a run that is decided before its first step."""

import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ravenstream.config.choices import bare_name
from ravenstream.config.config import Config, is_marked
from ravenstream.config.provenance import Provenance
from ravenstream.config.roles import Role
from ravenstream.config.settings import Hardware, Settings, notes_on, resolve
from ravenstream.data import Puzzles, load
from ravenstream.data.cached import saved_copy
from ravenstream.data.store import is_store
from ravenstream.engine.backend import STEPS_THAT_REPAY_COMPILING, choose_hardware
from ravenstream.errors import InputError
from ravenstream.learners.learner import Work
from ravenstream.progress import Progress, silent
from ravenstream.runs.assembly import try_replay_parts
from ravenstream.runs.folder import RunFolder, differences
from ravenstream.streams import DEFAULT_STREAM
from ravenstream.streams.curriculum import SELECTION, Curriculum
from ravenstream.streams.ordering import order_name
from ravenstream.streams.selection import Selection

_LONGEST_NAME = 120


@dataclass(frozen=True)
class Plan:
    settings: Settings
    puzzles: Puzzles
    curriculum: Curriculum
    provenance: Provenance
    notes: Mapping[str, str] = field(default_factory=dict)
    """What the user should be told, by the option or matter that it concerns."""
    data_seconds: float = 0.0

    @property
    def folder(self) -> RunFolder:
        assert self.settings.out
        return RunFolder(Path(self.settings.out))

    @property
    def _readable_name(self) -> str:
        settings, options = self.settings, self.provenance.options
        words = [
            settings.stream.name != DEFAULT_STREAM and settings.stream.name,
            *(bare_name(options[kind] or "") for kind in ("model", "learner", "policy")),
            settings.balanced and "balanced",
            settings.replay != Config.replay and f"r{settings.replay}",
            settings.buffer and f"buffer{settings.buffer}",
            settings.strength and f"lambda{settings.strength:g}",
            *(f"{key.partition('.')[2]}{options[key]}" for key in settings.changed_part_options()),
        ]
        method = "_".join(re.sub(r"[^\w.+-]+", "-", word).strip("-") for word in words if word)
        order = f"_order{settings.order}" if settings.order in ("1", "2", "3") else ""
        return (
            f"{method.encode()[:_LONGEST_NAME].decode(errors='ignore')}{order}_seed{settings.seed}"
        )

    @property
    def name(self) -> str:
        """Readable, and different for each run."""
        return f"{self._readable_name}_{self.provenance.run_key[:8]}"

    @property
    def base_steps(self) -> int:
        return _base_steps(self.settings, self.curriculum)

    @property
    def work(self) -> Work:
        settings, sizes = self.settings, [len(part) for part in self.curriculum.train]
        batch_size = settings.recipe.options["batch_size"]
        learner = settings.learner
        return learner.definition.work(
            settings.learner_options(), learner.options, sizes, batch_size
        )

    def into(self, out: Path) -> "Plan":
        return replace(self, settings=replace(self.settings, out=str(out.absolute())))

    def predecessors(self, parent: Path) -> Iterator[tuple[RunFolder, list[str]]]:
        """Other runs in `parent` with the same options, and how their code or puzzles differ."""
        for path in sorted(parent.glob(f"{self._readable_name}_*")):
            with suppress(InputError):
                stored = RunFolder(path).record() if path.name != self.name else None
                if stored and not self.provenance.option_differences(stored):
                    yield RunFolder(path), differences(self.settings, self.provenance, stored)


def _base_steps(settings: Settings, curriculum: Curriculum) -> int:
    batch_size = settings.recipe.options["batch_size"]
    return settings.base_epochs * math.ceil(len(curriculum.train[0]) / batch_size)


def _selection(settings: Settings) -> Selection:
    return Selection(**{option: getattr(settings, option) for option in Selection.model_fields})


def curriculum_of(
    puzzles: Puzzles, settings: Settings, record: Provenance | None, progress: Progress = silent
) -> Curriculum:
    validated = settings.learner.definition.needs_validation
    version = record.data["selection"] if record else SELECTION
    return _selection(settings).curriculum(
        puzzles, validated=validated, version=version, progress=progress
    )


def _puzzles(settings: Settings, record: Provenance | None, progress: Progress) -> Puzzles:
    """A run keeps its own puzzles if its data has gone, or the generator now gives others."""
    if record and record.store and is_store(Path(record.store)):
        now = settings.flat()
        asks_the_same = all(
            record.options.get(option) == now[option]
            for option in now
            if option == "data" or (is_marked(option, Role.DATA) and option != "order")
        )
        if asks_the_same and not (settings.data and Path(settings.data).exists()):
            return load(record.store, progress=progress)
    if settings.data:
        return load(settings.data, progress=progress)
    return _selection(settings).generate(progress)


def plan_of(
    config: Config,
    puzzles: Puzzles | None = None,
    record: Provenance | None = None,
    progress: Progress = silent,
    hardware: Hardware = choose_hardware,
) -> Plan:
    """Checks every option, then gets the data. `record` is of a run that this may go on with."""
    if puzzles is not None and not isinstance(puzzles, Puzzles):
        raise InputError("The data must be Puzzles: use rs.load(path), or Config(data=path).")
    remembered = record.remembered_for(config) if record else {}
    generated = puzzles is None and config.data is None
    settings = resolve(config, generated=generated, remembered=remembered, hardware=hardware)
    try_replay_parts(settings)

    started = time.perf_counter()
    if puzzles is None:
        puzzles = _puzzles(settings, record, progress)
    elif settings.out:
        # The folder's options must lead back to these puzzles.
        settings = replace(settings, data=str(saved_copy(puzzles)))
    curriculum = curriculum_of(puzzles, settings, record, progress)
    seconds = time.perf_counter() - started

    choices: dict[str, Any] = {"order": order_name(curriculum, settings.order)}
    if config.column_rules is None:
        choices["column_rules"] = puzzles.column_rules
    if config.compile == "auto" and "compile" not in remembered:
        # The same for every learner, so that they all share one base initialisation.
        steps = _base_steps(settings, curriculum) + sum(map(len, curriculum.train[1:]))
        is_long = steps >= STEPS_THAT_REPAY_COMPILING
        choices |= hardware(settings.device, settings.precision, "auto", is_long)
    settings = replace(settings, **choices)
    store = str(puzzles.store.source) if isinstance(puzzles.store.source, Path) else None
    provenance = Provenance.of(settings, data=curriculum.facts(), store=store)
    notes = notes_on(config, settings) | ({"copies": curriculum.note} if curriculum.note else {})
    return Plan(settings, puzzles, curriculum, provenance, notes, seconds)


def make_plan(config: Config, puzzles: Puzzles | None = None, progress: Progress = silent) -> Plan:
    """A run that is already in `out` keeps whatever was left open as it was first chosen."""
    if not config.out:
        return plan_of(config, puzzles, progress=progress)
    folder, notes = RunFolder(Path(config.out).expanduser().absolute()), {}
    record = folder.record()
    if record and not folder.is_finished and puzzles is None and config == Config(out=config.out):
        config = replace(record.config(), out=config.out)
        if set(record.asked) - {"out"}:
            notes["out"] = f"The run in {folder.path} goes on with the options recorded there."
    plan = plan_of(config, puzzles, record, progress)
    folder.refuse_another_run(plan.settings, plan.provenance)
    if record and record.versions[-1] != plan.provenance.versions[-1]:
        other = "another version of ravenstream or PyTorch"
        notes["version"] = (
            f"This result is from {other}. For this version's, give a new --out."
            if folder.is_finished
            else f"This run began with {other}. Both versions are recorded."
        )
    provenance = plan.provenance.continuing(record) if record else plan.provenance
    return replace(plan, provenance=provenance, notes={**plan.notes, **notes})
