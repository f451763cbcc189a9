"""`ravenstream run`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import tyro

from ravenstream.cli.terminal import parse, progress_bar, say
from ravenstream.config.config import OPTIONS, Config, flag


@dataclass(frozen=True)
class Options:
    """Learn the tasks one after another, testing on all of them after each."""

    file: Annotated[Path | None, tyro.conf.Positional, tyro.conf.arg(metavar="[CONFIG.toml]")] = (
        None
    )
    """Options as TOML. Flags override it, and it overrides the preset."""
    config: Annotated[Config, tyro.conf.arg(name="")] = field(default_factory=Config)
    json: Annotated[bool, tyro.conf.FlagCreatePairsOff] = False
    """Print only results.json on stdout."""


def typed_options(config: Config, arguments: Sequence[str]) -> dict[str, Any]:
    """Those that were given as flags, even with their default values."""
    words = {word.partition("=")[0].replace("_", "-").replace("--no-", "--") for word in arguments}
    return {option: getattr(config, option) for option in OPTIONS if flag(option) in words}


def main(arguments: Sequence[str]) -> None:
    options = parse(Options, "run", arguments)
    config = options.config
    if options.file:
        from ravenstream.config.toml_files import read_config

        config = replace(read_config(options.file), **typed_options(config, arguments))

    from ravenstream.cli.run_display import LiveRun, announce, print_result
    from ravenstream.runs.plan import make_plan
    from ravenstream.runs.run import carry_out

    with progress_bar() as progress:
        plan = make_plan(config, progress=progress)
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
