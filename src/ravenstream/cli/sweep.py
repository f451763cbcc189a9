"""`ravenstream sweep`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

import tyro

from ravenstream.cli.run_flags import parse_with_config
from ravenstream.cli.terminal import progress_bar, say
from ravenstream.config.config import Config
from ravenstream.errors import InputError


@dataclass(frozen=True)
class Options:
    """Run a study over orders and seeds into --out. Every flag of `run` applies to all its runs."""

    study: tyro.conf.Positional[str]
    """suite, table-1, table-2, replay-size, lambda, or a TOML file with a [grid]."""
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


def main(arguments: Sequence[str]) -> None:
    options, flags = parse_with_config(Options, "sweep", arguments)
    seeds, orders = _seeds(options.seeds), _orders(options.orders)

    from ravenstream.cli.report import show
    from ravenstream.cli.run_display import LiveRun
    from ravenstream.cli.sweep_display import announce, follow
    from ravenstream.studies.grids import find_study
    from ravenstream.studies.sweep import Workers, raise_failures, scheduled, write_reports

    workers = Workers(options.workers, options.runs_per_gpu, options.ray)
    with (
        progress_bar() as progress,
        scheduled(
            find_study(options.study), flags, seeds, orders, workers, LiveRun(progress)
        ) as schedule,
    ):
        announce(schedule)
        if options.dry_run:
            return
        failures = follow(schedule, progress)
    for path, document in write_reports(schedule, failures)[1].items():
        show(document)
        say(f"Wrote {path}")
    raise_failures(schedule, failures)
