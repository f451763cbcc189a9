"""Which options make a method, and which runs may stand in one report."""

from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from typing import Any, TypeVar

from ravenstream.analysis.measurements import Measurements
from ravenstream.config.config import is_marked
from ravenstream.config.roles import Role, Trait
from ravenstream.errors import InputError
from ravenstream.streams import BUILT_IN

Options = dict[str, Any]
Run = TypeVar("Run", bound=Measurements)

CODE = "code"
"""The key under which a method's options hold the version of ravenstream."""


def part_of(option: str) -> str:
    """The part that an option belongs to, or else the option itself."""
    return option.partition(".")[0]


def method_options(run: Measurements) -> Options:
    """The options in force that define the method. Any option not known here counts as one."""
    options = {
        key: _versioned(run, key)
        for key, value in run.config.items()
        # The fingerprint says whether the options about data made a difference.
        if not is_marked(key, Role.DATA, Role.INCIDENTAL, Trait.POOLED)
        if key not in run.unused_options
        if "." in key or (value is not None and value is not False and (key != "blur" or value))
    }
    return options | {CODE: _code(run)}


def _code(run: Measurements) -> str:
    """Results of format 1 have only the version's number."""
    versions = run.environment.get("code") or [run.environment.get("versions", {})]
    return "+".join(
        f"{v.get('ravenstream')}" + (f"@{v['code'][:8]}/torch-{v['torch']}" if "code" in v else "")
        for v in versions
    )


def network(run: Measurements) -> tuple[Any, ...]:
    """The model and the recipe, with any of their options that were changed."""
    parts = ("model", "recipe")
    changed = sorted(key for key in run.changed_options if part_of(key) in parts)
    return *(_versioned(run, part) for part in parts), *(
        (k, str(run.config.get(k))) for k in changed
    )


def _versioned(run: Measurements, option: str) -> Any:
    """An option's value. A plug-in's carries a digest of its code: edited, it is a new method."""
    digest = run.environment.get("sources", {}).get(option, "built in")
    value = run.config.get(option)
    return value if digest == "built in" else f"{value}@{digest[:8]}"


def run_name(run: Measurements) -> str:
    unsaved = f"the {run.config.get('learner')} run of seed {run.config.get('seed')}"
    return unsaved if run.folder is None else str(run.folder)


def _conflict(one: Measurements, other: Measurements) -> str | None:
    """What keeps the figures of these two from meaning the same thing."""
    # A recipe brings its own base epochs, so those need only agree for one network.
    for key in ("split", "base_epochs") if network(one) == network(other) else ("split",):
        if (ours := one.config.get(key) or 0) != (theirs := other.config.get(key) or 0):
            return f"--{key.replace('_', '-')} ({ours} and {theirs})"
    if _puzzles(one) != _puzzles(other):
        return f"their data ({_data_difference(one, other)})"
    return None


def by_stream(runs: Iterable[Run]) -> dict[str, list[Run]]:
    """The built-in streams come first, in their own order."""
    groups: dict[str, list[Run]] = {name: [] for name in BUILT_IN}
    for run in runs:
        groups.setdefault(run.stream, []).append(run)
    return {name: group for name, group in groups.items() if group}


def by_protocol(runs: Sequence[Run]) -> list[list[Run]]:
    """The runs, in groups that can each stand in one report, with a part for each stream."""
    across = zip_longest(*map(_comparable_groups, by_stream(runs).values()), fillvalue=[])
    return [list(chain(*groups)) for groups in across]


def _comparable_groups(runs: Sequence[Run]) -> list[list[Run]]:
    groups: list[tuple[list[Run], dict[object, Run]]] = []
    for run in runs:
        fitting = (g for g in groups if not any(_conflict(o, run) for o in g[1].values()))
        if (group := next(fitting, None)) is None:
            groups.append(group := ([], {}))
        group[0].append(run)
        group[1].setdefault(network(run), run)
    return [members for members, _ in groups]


def check_one_protocol(runs: Sequence[Measurements]) -> None:
    first, *others = _comparable_groups(runs)
    for run in first if others else ():
        if difference := _conflict(run, others[0][0]):
            raise _refusal(run, others[0][0], difference)


def _puzzles(run: Measurements) -> object:
    return run.data.get("fingerprint"), sorted(run.tasks)


def _data_difference(*pair: Measurements) -> str:
    ours, theirs = (
        {
            "tasks": ", ".join(sorted(run.tasks)),
            "answers": run.data.get("answers"),
            "training puzzles": sum(run.data["train"].values()),
            "evaluation puzzles": sum(run.data["test"].values()),
            "--data": run.config.get("data"),
            "--data-seed": run.config.get("data_seed"),
            "--resplit": run.config.get("resplit"),
            "fingerprint": str(run.data.get("fingerprint"))[:12],
        }
        for run in pair
    )
    return "; ".join(f"{k}: {v} and {theirs[k]}" for k, v in ours.items() if v != theirs[k])


def _refusal(one: Measurements, other: Measurements, difference: str) -> InputError:
    return InputError(
        f"{run_name(one)} and {run_name(other)} differ in {difference}, so their figures cannot "
        "be pooled or compared. Report them separately."
    )
