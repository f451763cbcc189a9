"""What a finished run measured, and the one reader and writer of its result files."""

import csv
import io
import json
import zipfile
import zlib
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ravenstream.analysis.metrics import Floats
from ravenstream.errors import InputError
from ravenstream.files import replacing, write_whole
from ravenstream.streams import DEFAULT_STREAM

FORMAT = 2
RESULTS_FILE, STEPS_FILE = "results.json", "steps.csv"
_ADDED_IN_FORMAT_2: dict[str, Any] = {"changed_options": [], "visits": []}
_ARCHIVES = ("predictions", "replays")
_PREDICTIONS = ("task", "target", "predicted")

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True, kw_only=True, eq=False)
class Measurements:
    tasks: list[str]
    visits: list[int] = field(default_factory=list)
    """The task of each row of R, as an index into `tasks`. By default each comes once."""
    accuracy: Floats
    """R[i][j]: accuracy on task j after visit i, of the weights that the recipe evaluates."""
    live_accuracy: Floats | None = None
    """R of the weights being trained, where an average of them is what is evaluated."""
    metrics: dict[str, float | None]
    omega_reference: str | None = None
    stream_steps: int
    seconds: dict[str, float]
    memory_mb: float
    config: dict[str, Any]
    unused_options: list[str] = field(default_factory=list)
    changed_options: list[str] = field(default_factory=list)
    """The options of parts that differ from their defaults."""
    data: dict[str, Any]
    environment: dict[str, Any]
    anytime: list[dict[str, Any]] = field(default_factory=list, repr=False)
    predictions: Arrays = field(default_factory=dict, repr=False)
    replays: Arrays = field(default_factory=dict, repr=False)
    step_log: Arrays | None = field(default=None, repr=False)
    folder: Path | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "visits", self.visits or list(range(len(self.tasks))))
        rows, size, firsts = len(self.visits), len(self.tasks), list(dict.fromkeys(self.visits))
        if firsts != list(range(size))[: len(firsts)]:
            raise ValueError("visits does not count the tasks in order of their first arrival")
        for name in ("accuracy", "live_accuracy"):
            if name == "accuracy" or self.live_accuracy is not None:
                r = np.asarray(getattr(self, name), dtype=np.float64)
                if r.shape != (rows, size) or not ((r >= 0) & (r <= 1)).all():
                    raise ValueError(f"{name} is not a {rows}×{size} table of fractions")
                object.__setattr__(self, name, r)

    @property
    def order(self) -> tuple[str, ...]:
        """The task of each visit."""
        return tuple(self.tasks[task] for task in self.visits)

    @property
    def stream(self) -> str:
        return str(self.data.get("stream", DEFAULT_STREAM))

    @cached_property
    def steps(self) -> Arrays:
        """The columns of `steps.csv`. No report needs them, so they are read on first use."""
        if self.step_log is not None or not self.folder or not (self.folder / STEPS_FILE).exists():
            return self.step_log or {}
        with (self.folder / STEPS_FILE).open(encoding="utf-8", newline="") as file:
            columns = zip(*csv.reader(file), strict=True)
            return {name: np.array([float(c or "nan") for c in cells]) for name, *cells in columns}

    def to_json(self) -> str:
        """The text of `results.json`."""
        stored = {"format": FORMAT} | {name: getattr(self, name) for name in _JSON_FIELDS}
        return json.dumps(stored, indent=1, default=_plain) + "\n"

    def save(self, folder: str | Path) -> None:
        """Write the result files; `results.json` comes last, since it marks a finished run."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        for name in _ARCHIVES:
            with replacing(folder / f"{name}.npz") as file:
                np.savez_compressed(file, **getattr(self, name))
        if self.step_log is not None:
            write_steps(folder, self.step_log)
        write_whole(folder / RESULTS_FILE, self.to_json())

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Read a finished run's folder."""
        folder = Path(folder)
        path = folder / RESULTS_FILE
        if not path.is_file():
            raise InputError(f"{folder} has no {RESULTS_FILE}, so it is not a finished run.")
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] > FORMAT:
                raise InputError(
                    f"{path} has format {stored['format']}, and this version reads {FORMAT}. "
                    "Upgrade ravenstream."
                )
            stored = _ADDED_IN_FORMAT_2 | stored
            values = {name: stored[name] for name in _JSON_FIELDS}
            values |= {name: _read_arrays(folder / f"{name}.npz") for name in _ARCHIVES}
            result = cls(**values, folder=folder)
            result._check_parts()
            return result
        except InputError:
            raise
        except KeyError as error:
            raise _damaged(path, f"it has no {error}") from error
        except (ValueError, TypeError, AttributeError) as error:
            raise _damaged(path, error) from error

    def _check_parts(self) -> None:
        """Fail on what a report would trip over later, or worse, would not."""
        size, puzzles = len(self.tasks), sum(self.data["test"].values())
        numbers = [self.memory_mb, self.seconds["learn"], sum(self.data["train"].values())]
        numbers += [self.config.get("seed", 0), self.metrics.get("omega") or 0]
        numbers += [point[key] for point in self.anytime for key in ("step", "task")]
        if not (
            all(isinstance(number, int | float) for number in numbers)
            and all(isinstance(name, str) for name in (*self.tasks, *self.unused_options))
            and all(len(point["accuracy"]) == size for point in self.anytime)
            and all(isinstance(code, str) for code in self.environment.get("sources", {}).values())
        ):
            raise ValueError("a value is of the wrong kind")
        if self.predictions:
            shapes = [np.shape(self.predictions.get(key, ())) for key in _PREDICTIONS]
            if shapes != [(puzzles,), (puzzles,), (len(self.visits), puzzles)]:
                raise ValueError("it does not match the predictions.npz beside it")


_JSON_FIELDS = [
    f.name for f in fields(Measurements) if f.name not in (*_ARCHIVES, "step_log", "folder")
]


def write_steps(folder: Path, columns: Arrays) -> None:
    """A number that a step did not give is left empty."""
    cells = (["" if v != v else f"{v:.9g}" for v in column.tolist()] for column in columns.values())
    csv.writer(text := io.StringIO()).writerows([list(columns), *zip(*cells, strict=True)])
    write_whole(folder / STEPS_FILE, text.getvalue())


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _damaged(path: Path, cause: object) -> InputError:
    return InputError(
        f"{path} is damaged: {cause}. Restore it from a copy, or have it written again from the "
        f"run's checkpoint: ravenstream run {path.parent}"
    )


def _read_arrays(path: Path) -> Arrays:
    if not path.exists():
        return {}
    try:
        with path.open("rb") as file, np.load(file) as archive:
            return dict(archive)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise _damaged(path, "it is not a whole .npz archive") from error
