"""What users get from a run or a sweep: the measurements, and what can be made of them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ravenstream.analysis.measurements import Measurements
from ravenstream.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame
    from torch import nn


@dataclass(frozen=True, kw_only=True, eq=False)
class Result(Measurements):
    """One run. `docs/reports.md` describes every field."""

    make_module: Callable[[], "nn.Module"] | None = field(default=None, repr=False)

    @cached_property
    def module(self) -> "nn.Module":
        """The trained network, with the evaluated weights, on the CPU and in eval mode."""
        if self.make_module is None:
            raise InputError(
                "This result has no network with it. Use rs.load_model(folder).module."
            )
        return self.make_module()

    def to_frame(self) -> "DataFrame":
        return Results([self]).to_frame()

    def report(self, path: str | Path) -> None:
        """Write this run's report; the suffix picks the format."""
        Results([self]).report(path)


def _flat(result: Result) -> dict[str, Any]:
    options = {k: tuple(v) if isinstance(v, list) else v for k, v in result.config.items()}
    final = zip(result.tasks, result.accuracy[-1].tolist(), strict=True)
    return {
        **{key: None if key in result.unused_options else value for key, value in options.items()},
        "stream": result.stream,
        **result.metrics,
        **{f"accuracy.{task}": accuracy for task, accuracy in final},
        **{f"seconds.{activity}": spent for activity, spent in result.seconds.items()},
        "stream_steps": result.stream_steps,
        "memory_mb": result.memory_mb,
        "folder": result.folder and str(result.folder),
    }


class Results(list[Result]):
    def to_frame(self) -> "DataFrame":
        """A row a run, and a column for each option, metric, task and time."""
        try:
            import pandas
        except ImportError as error:
            raise InputError("A data frame needs pandas: pip install pandas.") from error
        return pandas.DataFrame([_flat(result) for result in self])

    def report(self, path: str | Path, **options: Any) -> None:
        """As `write_report`, whose options it takes."""
        from ravenstream.analysis.report.writing import write_report

        write_report(self, path, **options)
