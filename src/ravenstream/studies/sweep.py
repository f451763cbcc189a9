"""A sweep from start to end: its runs planned, carried out and reported."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ravenstream.analysis.protocol import by_protocol
from ravenstream.analysis.report import write_report
from ravenstream.analysis.report.document import Document
from ravenstream.analysis.result import Results
from ravenstream.config.config import Config, as_config
from ravenstream.data import Puzzles
from ravenstream.errors import InputError, RunError
from ravenstream.runs.folder import REPORT
from ravenstream.runs.run import stored_result
from ravenstream.runs.watcher import Watcher
from ravenstream.studies.grids import Grid, checked_grid, configs_of
from ravenstream.studies.jobs import Job, Pool
from ravenstream.studies.local_pool import LocalPool
from ravenstream.studies.ray_pool import RayPool
from ravenstream.studies.schedule import Schedule


class Workers(NamedTuple):
    at_once: int | None = None
    runs_per_gpu: int = 1
    ray: str | None = None

    def pool(self, config: Config) -> Pool:
        if self.runs_per_gpu < 1 or (self.at_once is not None and self.at_once < 1):
            raise InputError("--workers and --runs-per-gpu must be at least 1.")
        sizes = config.device.lower(), config.threads or 1, self.at_once, self.runs_per_gpu
        return RayPool(self.ray, *sizes) if self.ray else LocalPool(*sizes)


@contextmanager
def scheduled(
    grid: Grid,
    flags: Mapping[str, Any],
    seeds: Sequence[int],
    orders: Sequence[Any],
    workers: Workers,
    watcher: Watcher,
    shared: Config | None = None,
    puzzles: Puzzles | None = None,
) -> Iterator[Schedule]:
    """Plans every run, and says what the user should know of them. Leaving stops the workers."""
    notes: list[str] = []
    configs = configs_of(grid, flags, seeds, orders, watcher.progress, shared, notes)
    if not (out := configs[0].out):
        raise InputError("Give the sweep a folder: --out DIR.")
    with closing(workers.pool(configs[0])) as pool:
        schedule = Schedule.of(configs, Path(out), pool, watcher.progress, puzzles)
        ours = grid.own_options
        for note in [*notes, *(note for option, note in schedule.notes if option not in ours)]:
            watcher.note(note)
        yield schedule


def follow(schedule: Schedule, watcher: Watcher) -> Iterator[tuple[Job, str | None]]:
    """Carry it out, telling the watcher how far it is."""
    total = len(schedule.unfinished) + len(schedule.missing_bases)
    watcher.progress("Training", 0, total)
    for count, ended in enumerate(schedule.carry_out(), 1):
        watcher.progress("Training", count, total)
        yield ended


def write_reports(
    schedule: Schedule, failures: Mapping[str, str]
) -> tuple[Results, dict[Path, Document]]:
    """One report, or one for each group of runs where their puzzles or protocols differ."""
    finished = [plan.folder.path for plan in schedule.plans if plan.name not in failures]
    results, documents = Results(map(stored_result, finished)), {}
    groups = by_protocol(results)
    for number, group in enumerate(groups, 1):
        path = finished[0].with_name(REPORT if number == 1 else f"report-{number}.html")
        notes = [f"{name} failed: {why}" for name, why in failures.items()]
        if len(groups) > 1:
            notes.append(
                f"This is report {number} of {len(groups)}: runs on other puzzles, splits or base "
                "epochs cannot stand in one."
            )
        documents[path] = write_report(group, path, notes=notes)
    return results, documents


def raise_failures(schedule: Schedule, failures: Mapping[str, str]) -> None:
    if failures:
        count = f"{len(failures)} of {len(schedule.plans)} runs failed."
        count += " The same command tries them again."
        raise RunError(
            "\n".join([count, *(f"{name} failed: {why}" for name, why in failures.items())])
        )


class _Warns(Watcher):
    def note(self, message: str) -> None:
        warnings.warn(message, stacklevel=5)


def sweep(
    config: Config | None = None,
    grid: Mapping[str, Any] | None = None,
    *,
    seeds: Sequence[int] | None = None,
    orders: Sequence[Any] | None = None,
    budgets: bool = False,
    out: str | Path | None = None,
    data: Puzzles | None = None,
    workers: int | None = None,
    runs_per_gpu: int = 1,
    ray: str | None = None,
    watcher: Watcher | None = None,
) -> Results:
    """Run `config` with every combination of `grid`, such as {"policy.floor": [0.05, 0.2]}.

    Each run gets a folder in `out`, and the same call skips or resumes them. With `budgets`,
    each stream's budget supplies the options that are left open.
    """
    repeats = {"seeds": seeds, "orders": orders}
    axes = checked_grid(
        grid or {}, {key: v for key, v in repeats.items() if v is not None}, budgets=budgets
    )
    shared, watcher, flags = as_config(config), watcher or _Warns(), {"out": out} if out else {}
    pool = Workers(workers, runs_per_gpu, ray)
    with scheduled(axes, flags, (), (), pool, watcher, shared, data) as schedule:
        ended = follow(schedule, watcher)
        failures = {job.plan.name: why for job, why in ended if why and not job.base_only}
    results, _ = write_reports(schedule, failures)
    raise_failures(schedule, failures)
    return results
