"""`ravenstream run`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

import tyro

from ravenstream.cli.run_flags import describe_parts, parse_with_config
from ravenstream.cli.terminal import progress_bar
from ravenstream.config.config import Config


@dataclass(frozen=True)
class Options:
    """Learn the tasks one after another, testing on all of them after each.

    Parts have options of their own, such as --learner.alpha 0.3 or --recipe.rate 1e-3.
    """

    file: Annotated[Path | None, tyro.conf.Positional, tyro.conf.arg(metavar="[CONFIG]")] = None
    """Options as TOML, or a run folder to go on with. Flags override it, and it the preset."""
    config: Annotated[Config, tyro.conf.arg(name="")] = field(default_factory=Config)
    list_options: Annotated[bool, tyro.conf.FlagCreatePairsOff] = False
    """List the options of the chosen model, learner, policy, eviction rule and recipe, and stop."""
    json: Annotated[bool, tyro.conf.FlagCreatePairsOff] = False
    """Print only results.json on stdout."""


def main(arguments: Sequence[str]) -> None:
    options, flags = parse_with_config(Options, "run", arguments)

    from ravenstream.cli.run_display import LiveRun, announce, print_result
    from ravenstream.config.toml_files import read_config
    from ravenstream.runs.plan import make_plan
    from ravenstream.runs.run import carry_out

    config = (read_config(options.file) if options.file else Config()).with_options(flags)
    if options.list_options:
        return describe_parts(config)
    with progress_bar() as progress:
        plan = make_plan(config, progress=progress)
        if not plan.settings.out:
            # A run that another version left unfinished goes on in its own folder.
            folders = (old for old, found in plan.predecessors(Path("runs")) if not found)
            begun = next((old.path for old in folders if old.status == "begun"), None)
            plan = plan.into(Path("runs") / plan.name)
            if begun and plan.folder.status == "to do":
                plan = make_plan(replace(config, out=str(begun)), progress=progress)
        watcher = LiveRun(progress)
        for note in plan.notes.values():
            watcher.note(note)
        announce(plan)
        result = carry_out(plan, watcher)
    if options.json:
        print(result.to_json(), end="")
    else:
        print_result(result)
