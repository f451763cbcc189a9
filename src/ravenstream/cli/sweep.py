"""`ravenstream sweep`."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import tyro

from ravenstream.cli.run import typed_options
from ravenstream.cli.terminal import parse, progress_bar, say
from ravenstream.config.config import Config
from ravenstream.errors import InputError, RunError
from ravenstream.progress import Progress

if TYPE_CHECKING:
    from ravenstream.studies.schedule import Sweep


@dataclass(frozen=True)
class Options:
    """Run a study over orders and seeds into --out. Every flag of `run` applies to all its runs."""

    study: tyro.conf.Positional[str]
    """table-1, table-2, replay-size, lambda, or a TOML file with a [grid]."""
    seeds: tuple[str, ...] = ()
    """The seeds, such as 0 1 2 or 0,1,2. Default: --seed."""
    orders: tuple[str, ...] = ()
    """Several values of --order. Default: 1 2 3 for the paper's studies."""
    workers: int | None = None
    """Runs at once. Default: as many as the cores, memory or GPUs hold."""
    runs_per_gpu: int = 1
    """Runs that share each GPU."""
    ray: Annotated[str | None, tyro.conf.arg(metavar="ADDRESS")] = None
    """Run on the Ray cluster at this address, such as auto or host:6379."""
    dry_run: tyro.conf.FlagCreatePairsOff[bool] = False
    """Show the plan and its estimated time, and stop."""
    config: Annotated[Config, tyro.conf.arg(name="")] = field(default_factory=Config)


def _seeds(words: Sequence[str]) -> list[int]:
    parts = " ".join(words).replace(",", " ").split()
    if not all(part.isdecimal() for part in parts):
        raise InputError(f"--seeds is {' '.join(words)}. Give whole numbers, such as 0 1 2.")
    return [int(part) for part in parts]


def _orders(words: Sequence[str]) -> list[str]:
    """Commas separate numbered orders, but also the tasks within one order."""
    groups = (
        re.findall(r"\d+", word) if re.fullmatch(r"[\d,\s]+", word) else [word] for word in words
    )
    return [order for group in groups for order in group]


def _announce(sweep: "Sweep") -> None:
    from ravenstream.runs.estimate import caveat, in_words
    from ravenstream.runs.folder import RunFolder

    for plan in sweep.plans:
        say(f"{RunFolder(Path(str(plan.config.out))).status:<7}{plan.name}")
    if to_do := len(sweep.unfinished):
        say(
            f"{to_do} of {len(sweep.plans)} runs to do, and {len(sweep.missing_bases)} base "
            f"initialisations, {sweep.pool.size} at once: "
            f"about {in_words(sweep.estimated_seconds())}.{caveat(sweep.unfinished)}"
        )


def _follow(sweep: "Sweep", progress: Progress) -> dict[str, str]:
    """Carry it out, and return why each failed run did."""
    failures, total = {}, len(sweep.unfinished) + len(sweep.missing_bases)
    progress("Training", 0, total)
    for count, (job, failure) in enumerate(sweep.carry_out(), 1):
        name = f"the base initialisation for {job.plan.name}" if job.base_only else job.plan.name
        say(f"{count}/{total} {'failed' if failure else 'finished'}: {name}")
        progress("Training", count, total)
        if failure and not job.base_only:
            failures[name] = failure
    return failures


def main(arguments: Sequence[str]) -> None:
    options = parse(Options, "sweep", arguments)

    from ravenstream.studies.grids import configs_of, find_study

    flags = typed_options(options.config, arguments)
    study, seeds, orders = find_study(options.study), _seeds(options.seeds), _orders(options.orders)
    with progress_bar() as progress:
        configs = configs_of(study, flags, seeds, orders, progress)
    first = configs[0]
    if not first.out:
        raise InputError("Give the sweep a folder: --out DIR.")
    if options.runs_per_gpu < 1 or (options.workers is not None and options.workers < 1):
        raise InputError("--workers and --runs-per-gpu must be at least 1.")

    from ravenstream.analysis.report import write_report
    from ravenstream.analysis.result import Result
    from ravenstream.cli.report import show
    from ravenstream.engine.backend import choose_device
    from ravenstream.studies.jobs import Pool
    from ravenstream.studies.local_pool import LocalPool
    from ravenstream.studies.ray_pool import RayPool
    from ravenstream.studies.schedule import Sweep

    out, sizes = Path(first.out), (first.threads or 1, options.workers, options.runs_per_gpu)
    pool: Pool = (
        RayPool(options.ray, first.device, *sizes)
        if options.ray
        else LocalPool(choose_device(first.device), *sizes)
    )
    with closing(pool), progress_bar() as progress:
        sweep = Sweep.of(configs, out, pool, progress)
        _announce(sweep)
        if options.dry_run:
            return
        failures = _follow(sweep, progress)

    failed = [f"{name} failed: {why}" for name, why in failures.items()]
    if results := [
        Result.load(out / plan.name) for plan in sweep.plans if plan.name not in failures
    ]:
        try:
            show(write_report(results, out / "report.html", notes=failed))
            say(f"Wrote {out / 'report.html'}")
        except InputError as refusal:
            say(f"No joint report: {refusal}")
    if failed:
        count_line = (
            f"{len(failed)} of {len(sweep.plans)} runs failed. The same command tries them again."
        )
        raise RunError("\n".join([count_line, *failed]))
