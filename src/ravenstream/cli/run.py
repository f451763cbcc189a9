"""`ravenstream run`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import tyro

from ravenstream.cli.terminal import parse, progress_bar, say
from ravenstream.experiment.config import Config


@dataclass(frozen=True)
class Options:
    """Learn the tasks one after another, testing on all of them after each."""

    file: Annotated[Path | None, tyro.conf.Positional, tyro.conf.arg(metavar="CONFIG.toml")] = None
    """Options as TOML. Flags override it, and it overrides the preset."""
    config: Annotated[Config, tyro.conf.arg(name="")] = field(default_factory=Config)
    json: Annotated[bool, tyro.conf.FlagCreatePairsOff] = False
    """Print only results.json on stdout."""


def main(arguments: Sequence[str]) -> None:
    options = parse(Options, "run", arguments)
    if options.file:
        from ravenstream.experiment.config_file import read_config

        options = parse(Options, "run", arguments, Options(config=read_config(options.file)))

    from ravenstream.cli.run_display import LiveRun, announce, print_result
    from ravenstream.experiment.plan import make_plan
    from ravenstream.experiment.run import carry_out

    with progress_bar() as progress:
        plan = make_plan(options.config, progress=progress)
        if not plan.config.out:
            plan = plan.into(Path("runs") / plan.name)
        for note in plan.notes:
            say(f"Note: {note}")
        announce(plan)
        result = carry_out(plan, LiveRun(progress))
    if options.json:
        print(result.to_json(), end="")
    else:
        print_result(result)
