"""What `ravenstream run` shows: the estimate, R as it fills, and the final table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ravenstream.analysis.metrics import gamma, summarise
from ravenstream.analysis.result import Result
from ravenstream.cli.terminal import say, stdout
from ravenstream.progress import Progress
from ravenstream.raven.tasks import TASKS
from ravenstream.runs.estimate import Pace, caveat, in_words
from ravenstream.runs.folder import REPORT
from ravenstream.runs.plan import Plan
from ravenstream.runs.watcher import Watcher
from ravenstream.text import printable

_METRICS = {"omega": "Ω", "worst_case": "worst case", "test_only": "test-only"}


def _short(task: str) -> str:
    return TASKS[task].short_name if task in TASKS else printable(task)


def _lines(
    tasks: Sequence[str], headings: Sequence[str], rows: Sequence[Sequence[float]]
) -> list[str]:
    """Padded but never wrapped or squeezed, as a table of many tasks would lose its digits."""
    labels = [f"{task} ({_short(task)})" if task in TASKS else printable(task) for task in tasks]
    cells = [list(headings), *([f"{value:.3f}" for value in row] for row in rows)]
    left, widths = max(map(len, ["after", *labels])), [max(len(h), 5) + 2 for h in headings]
    return [
        label.ljust(left) + "".join(map(str.rjust, line, widths))
        for label, line in zip(["after", *labels], cells, strict=True)
    ]


def announce(plan: Plan) -> None:
    settings = plan.settings
    if plan.folder.is_finished:
        return
    pace = Pace.measure(plan)
    seconds = pace.base_seconds(plan) + pace.seconds_after_base(plan)
    method = ", ".join(
        repr(part) for part in settings.parts if part.kind not in ("eviction", "recipe")
    )
    say(f"{method}; recipe {settings.recipe!r}; {settings.precision} on {settings.device}.")
    say(
        f"{len(plan.curriculum):,} training puzzles in {len(set(plan.curriculum.visits))} tasks: "
        f"about {in_words(seconds)} from start to end.{caveat([plan])}"
    )


class LiveRun(Watcher):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._has_heading = False

    def progress(self, stage: str, done: int, total: int, /) -> None:
        self._progress(stage, done, total)

    def note(self, message: str) -> None:
        say(f"Note: {message}")

    def tested(self, tasks: Sequence[str], task: int, accuracy: Sequence[float]) -> None:
        heading, *rows = _lines(tasks, list(map(_short, tasks)), [accuracy] * len(tasks))
        say(rows[task] if self._has_heading else f"{heading}\n{rows[task]}")
        self._has_heading = True


def print_result(result: Result) -> None:
    title = f"Accuracy on the {result.config['split']} split after each task"
    title += " (the mean leaves out test-only tasks)" * ("test_only" in result.metrics)
    rows = np.column_stack([result.accuracy, gamma(result.accuracy, result.visits)]).tolist()
    table = _lines(result.order, [*map(_short, result.tasks), "mean"], rows)
    stdout.print("\n".join([title, *table, ""]), soft_wrap=True)

    known = {name: value for name, value in result.metrics.items() if value is not None}
    lines = ["   ".join(f"{_METRICS.get(name, name)} {value:.3f}" for name, value in known.items())]
    if result.live_accuracy is not None and len(set(result.visits)) > 1:
        live = summarise(result.live_accuracy, visits=result.visits)
        lines.append(f"Without weight averaging: BWT {live['BWT']:.3f}, FA {live['FA']:.3f}.")
    if result.omega_reference:
        lines.append("Ω is against the paper's published offline accuracies.")
    else:
        lines.append("For Ω, give `ravenstream report` a run with --learner offline too.")
    lines.append(
        f"{result.stream_steps:,} steps after the base task; {in_words(result.seconds['total'])}; "
        f"{result.memory_mb:,.0f} MB beyond the network; recipe {result.config['recipe']}."
    )
    lines.append(f"Report: {Path(str(result.folder)) / REPORT}")
    stdout.print("\n".join(map(printable, lines)), soft_wrap=True)
