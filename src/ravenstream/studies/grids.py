"""Which runs a study consists of."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from ravenstream.config.choices import CATALOGUES, split_choice
from ravenstream.config.config import OPTIONS, Config, flag
from ravenstream.config.parts import options_of
from ravenstream.config.settings import choice_of
from ravenstream.config.toml_files import by_option
from ravenstream.data import load
from ravenstream.errors import InputError, unknown_name
from ravenstream.options import checked
from ravenstream.paper.published import TABLE_1, TABLE_2
from ravenstream.paper.setting import BEST_POLICY, STRENGTHS
from ravenstream.progress import Progress, silent
from ravenstream.raven.tasks import TASK_NAMES
from ravenstream.streams import BUILT_IN
from ravenstream.streams.description import Budget, StreamTable, as_stream
from ravenstream.toml_tables import read_toml

MOST_RUNS = 2000


@dataclass(frozen=True)
class Grid:
    axes: Mapping[str, Sequence[Any]]
    """Every combination of these is run."""
    fixed: Mapping[str, Any] = field(default_factory=dict)
    is_the_papers: bool = True
    """If so it has the offline bound too, and the three orders where the data allows."""
    folder: Path = Path()
    """Where its relative paths start."""
    budgets: bool = False
    """Whether each stream's budget supplies the options that are left open."""

    @property
    def own_options(self) -> set[str]:
        """Those that we chose, so that the user need not hear that one has no effect."""
        chosen = {*self.axes, *self.fixed} if self.is_the_papers else set()
        return chosen | (Budget.model_fields.keys() if self.budgets else set())


STUDIES = {
    "suite": Grid({"stream": BUILT_IN}, is_the_papers=False, budgets=True),
    "table-1": Grid({"learner": list(TABLE_1)}, {"policy": BEST_POLICY}),
    "table-2": Grid({"policy": list(TABLE_2), "balanced": [False, True]}),
    "replay-size": Grid({"policy": list(TABLE_2), "replay": [8, 16, 32, 64]}),
    "lambda": Grid({"learner": sorted(STRENGTHS), "strength": [1, 10, 100]}, {"split": "val"}),
}


def _with_dotted_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """TOML reads `recipe.rate = …` without quotes as a table."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if key in CATALOGUES and isinstance(value, Mapping):
            flat |= by_option(
                {key if own == "name" else f"{key}.{own}": v for own, v in value.items()}
            )
        else:
            flat[key] = value
    return flat


def _as_list(values: Any) -> list[Any]:
    is_several = isinstance(values, Iterable) and not isinstance(
        values, str | Mapping | StreamTable
    )
    return list(values) if is_several and not callable(values) else [values]


def checked_grid(
    axes: Any, fixed: Mapping[str, Any], folder: Path = Path(), budgets: Any = False
) -> Grid:
    """The user's own. `seeds` and `orders` may stand in either table."""
    if not isinstance(axes, Mapping):
        raise InputError("The grid must be a table of lists. Write [grid] on a line of its own.")
    known = (*OPTIONS, "seeds", "orders")
    axes, fixed = _with_dotted_keys(by_option(axes, known)), dict(fixed)
    for kind in CATALOGUES.keys() & fixed.keys():
        if split_choice(fixed[kind])[0] is None:
            fixed |= _with_dotted_keys({kind: fixed.pop(kind)})
    for option in ("seed", "order"):
        for section in (fixed, axes):
            if option + "s" in section:
                axes[option] = section.pop(option + "s")
    axes = {option: _as_list(values) for option, values in axes.items()}
    Config().with_options(fixed).anchored(folder)
    for option, values in axes.items():
        if not values:
            raise InputError(f"The list of {option} is empty. Give it a value, or remove it.")
        if option in fixed:
            raise InputError(f"{option} is both fixed and in the grid. Keep one.")
        for value in values[:MOST_RUNS]:
            Config().with_options({option: value}).anchored(folder)
    return Grid(
        axes, fixed, is_the_papers=False, folder=folder, budgets=checked("budgets", bool, budgets)
    )


def _read_study(path: Path) -> Grid:
    table = read_toml(path)
    try:
        fixed = by_option(table, (*OPTIONS, "grid", "seeds", "orders", "budgets"))
        axes, budgets = fixed.pop("grid", {}), fixed.pop("budgets", False)
        return checked_grid(axes, fixed, path.parent, budgets)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def find_study(name: str) -> Grid:
    if name.lower().endswith(".toml"):
        return _read_study(Path(name).expanduser())
    spelling = name.lower().replace("_", "-")
    if spelling not in STUDIES:
        raise unknown_name("study", name, [*STUDIES, "FILE.toml"])
    return STUDIES[spelling]


def _has_papers_orders(config: Config, progress: Progress) -> bool:
    """Whether the stream is RAVEN's seven tasks in no order of its own."""
    stream = as_stream(config.stream)
    if stream.tasks or stream.layouts:
        return False
    return not config.data or set(load(config.data, progress=progress).task_counts) == set(
        TASK_NAMES
    )


def with_budget(config: Config, given: Collection[str] = ()) -> Config:
    """The stream's budget, for each option that is at its default and was not `given`."""
    budget = as_stream(config.stream).budget.model_dump(exclude_none=True)
    return config.with_options(
        {
            option: value
            for option, value in budget.items()
            if option not in given and getattr(config, option) == getattr(Config, option)
        }
    )


def _without_foreign_options(
    shared: Config, chosen: list[dict[str, Any]], folder: Path, notes: list[str]
) -> list[dict[str, Any]]:
    """Where the part varies, an option goes to those that have it. If none has, it is an error."""
    chosen = [dict(options) for options in chosen]
    for key in {key for key in chosen[0] if "." in key}:
        kind, _, name = key.partition(".")
        sources = []
        for options in chosen:
            config = shared.with_options({k: v for k, v in options.items() if "." not in k})
            sources.append(split_choice(choice_of(config.anchored(folder), kind))[0])
        distinct = {source if isinstance(source, str) else id(source): source for source in sources}
        lacking = [source for source in distinct.values() if name not in options_of(kind, source)]
        if len(lacking) < len(distinct):
            names = (getattr(source, "__name__", source) for source in lacking)
            notes += [f"{flag(key)} has no effect on the {kind} {name}." for name in names]
            for options, source in zip(chosen, sources, strict=True):
                if source in lacking:
                    del options[key]
    return chosen


def configs_of(
    grid: Grid,
    flags: Mapping[str, Any],
    seeds: Sequence[int] = (),
    orders: Sequence[Any] = (),
    progress: Progress = silent,
    shared: Config | None = None,
    notes: list[str] | None = None,
) -> list[Config]:
    """A flag overrides the grid, narrowing it if it names an axis. Both override `shared`."""
    plain = {option: value for option, value in flags.items() if "." not in option}
    anchored = Config(**plain).anchored()
    shared = (shared or Config()).with_options(
        {k: v for k, v in grid.fixed.items() if "." not in k}
    )
    axes: dict[str, Sequence[Any]] = {
        **{option: [value] for option, value in grid.fixed.items() if "." in option},
        **grid.axes,
        **{option: [getattr(anchored, option, value)] for option, value in flags.items()},
    }
    axes |= {option: values for option, values in (("seed", seeds), ("order", orders)) if values}
    axes = {"seed": [shared.seed]} | axes
    if grid.is_the_papers and "order" not in axes and _has_papers_orders(anchored, progress):
        axes["order"] = ["1", "2", "3"]
    if (count := prod(map(len, axes.values()))) > MOST_RUNS:
        raise InputError(f"The study has {count:,} runs, and the limit is {MOST_RUNS:,}. Split it.")
    chosen = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    if grid.is_the_papers:
        chosen += [options | {"learner": "offline"} for options in chosen]
    chosen = _without_foreign_options(shared, chosen, grid.folder, [] if notes is None else notes)
    configs = [shared.with_options(options).anchored(grid.folder) for options in chosen]
    return [with_budget(c, {*axes, *grid.fixed}) for c in configs] if grid.budgets else configs
