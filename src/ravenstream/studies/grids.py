"""Which runs a study consists of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from ravenstream.config.config import OPTIONS, Config
from ravenstream.config.toml_files import by_option, read_toml
from ravenstream.data import load
from ravenstream.errors import InputError, unknown_name
from ravenstream.paper.published import TABLE_1, TABLE_2
from ravenstream.progress import Progress, silent
from ravenstream.raven.tasks import TASK_NAMES

MOST_RUNS = 2000


@dataclass(frozen=True)
class Grid:
    grid: Mapping[str, Sequence[Any]]
    """Every combination of these is run."""
    fixed: Mapping[str, Any] = field(default_factory=dict)
    is_the_papers: bool = True
    """If so it has the offline bound too, and the three orders where the data allows."""
    folder: Path = Path()
    """Where its relative paths start."""


STUDIES = {
    "table-1": Grid({"learner": list(TABLE_1)}, {"policy": "min-replays"}),
    "table-2": Grid({"policy": list(TABLE_2), "balanced": [False, True]}),
    "replay-size": Grid({"policy": list(TABLE_2), "replay": [8, 16, 32, 64]}),
    "lambda": Grid(
        {"learner": ["distillation", "ewc"], "strength": [1, 10, 100]}, {"split": "val"}
    ),
}


def _read_study(path: Path) -> Grid:
    table = read_toml(path)
    try:
        fixed = by_option(table, (*OPTIONS, "grid", "seeds", "orders"))
        if not isinstance(grid := fixed.pop("grid", {}), dict):
            raise InputError("grid must be a table. Write [grid] on a line of its own.")
        grid = by_option(grid, (*OPTIONS, "seeds", "orders"))
        for option in ("seed", "order"):
            for section in (fixed, grid):
                if option + "s" in section:
                    grid[option] = section.pop(option + "s")
        grid = {
            key: values if isinstance(values, list) else [values] for key, values in grid.items()
        }
        Config(**fixed).anchored(path.parent)
        for option, values in grid.items():
            if not values:
                raise InputError(f"The list of {option} is empty. Give it a value, or remove it.")
            if option in fixed:
                raise InputError(f"{option} is both fixed and in the grid. Keep one.")
            for value in values:
                Config(**{option: value}).anchored(path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return Grid(grid, fixed, is_the_papers=False, folder=path.parent)


def find_study(name: str) -> Grid:
    if name.lower().endswith(".toml"):
        return _read_study(Path(name).expanduser())
    spelling = name.lower().replace("_", "-")
    if spelling not in STUDIES:
        raise unknown_name("study", name, [*STUDIES, "FILE.toml"])
    return STUDIES[spelling]


def _has_ravens_tasks(data: str | None, progress: Progress) -> bool:
    return data is None or set(load(data, progress=progress).task_counts) == set(TASK_NAMES)


def configs_of(
    study: Grid,
    flags: Mapping[str, Any],
    seeds: Sequence[int] = (),
    orders: Sequence[str] = (),
    progress: Progress = silent,
) -> list[Config]:
    """A flag overrides the study, narrowing its grid if it names an axis of it."""
    anchored = Config(**flags).anchored()
    axes: dict[str, Sequence[Any]] = {
        "seed": [0],
        **{option: [value] for option, value in study.fixed.items()},
        **study.grid,
        **{option: [getattr(anchored, option)] for option in flags},
    }
    axes |= {option: values for option, values in (("seed", seeds), ("order", orders)) if values}
    if study.is_the_papers and "order" not in axes and _has_ravens_tasks(anchored.data, progress):
        axes["order"] = ["1", "2", "3"]
    if (count := prod(map(len, axes.values()))) > MOST_RUNS:
        raise InputError(f"The study has {count:,} runs, and the limit is {MOST_RUNS:,}. Split it.")
    chosen = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    if study.is_the_papers:
        chosen += [options | {"learner": "offline"} for options in chosen]
    return [Config(**options).anchored(study.folder) for options in chosen]
