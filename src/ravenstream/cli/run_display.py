"""What `ravenstream run` shows: the estimate, R as it fills, and the final table."""

from collections.abc import Sequence
from pathlib import Path

from rich.box import SIMPLE_HEAD
from rich.table import Table

from ravenstream.analysis.metrics import summarise
from ravenstream.analysis.result import Result
from ravenstream.cli.terminal import say, stdout
from ravenstream.progress import Progress
from ravenstream.raven.tasks import TASKS
from ravenstream.runs.estimate import Pace, caveat, in_words
from ravenstream.runs.folder import REPORT, RunFolder
from ravenstream.runs.plan import Plan
from ravenstream.runs.watcher import Watcher

_METRICS = {"omega": "Ω", "worst_case": "worst case"}


def _short(task: str) -> str:
    return TASKS[task].short_name if task in TASKS else task[:6]


def announce(plan: Plan) -> None:
    config, folder = plan.config, RunFolder(Path(str(plan.config.out)))
    folder.refuse_another_run(plan.identity)
    if folder.is_finished:
        return
    pace = Pace.measure(plan)
    seconds = pace.base_seconds(plan) + pace.seconds_after_base(plan)
    method = ", ".join(filter(None, (config.model, config.learner, config.policy)))
    say(f"{method}; recipe {config.recipe}; {config.precision} on {config.device}.")
    say(
        f"{plan.curriculum.bounds[-1]:,} training puzzles in {len(plan.curriculum.tasks)} tasks: "
        f"about {in_words(seconds)} from start to end.{caveat([plan])}"
    )


class LiveRun(Watcher):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def progress(self, stage: str, done: int, total: int, /) -> None:
        self._progress(stage, done, total)

    def note(self, message: str) -> None:
        say(message)

    def tested(self, tasks: Sequence[str], task: int, accuracy: Sequence[float]) -> None:
        width = max(map(len, [*tasks, "after"]))
        if not task:
            say(f"{'after':<{width}}" + "".join(f"{_short(name):>7}" for name in tasks))
        say(f"{tasks[task]:<{width}}" + "".join(f"{value:7.3f}" for value in accuracy))


def print_result(result: Result) -> None:
    title = f"Accuracy on the {result.config['split']} split after each task"
    table = Table("after", title=title, box=SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in (*map(_short, result.tasks), "mean"):
        table.add_column(heading, justify="right")
    for task, row in zip(result.tasks, result.accuracy, strict=True):
        label = f"{task} ({_short(task)})" if task in TASKS else task
        table.add_row(label, *(f"{value:.3f}" for value in (*row, row.mean())))
    stdout.print(table)

    known = {name: value for name, value in result.metrics.items() if value is not None}
    lines = ["   ".join(f"{_METRICS.get(name, name)} {value:.3f}" for name, value in known.items())]
    if result.live_accuracy is not None and len(result.tasks) > 1:
        live = summarise(result.live_accuracy)
        lines.append(f"Without weight averaging: BWT {live['BWT']:.3f}, FA {live['FA']:.3f}.")
    if result.omega_reference:
        lines.append("Ω is against the paper's published offline accuracies.")
    elif result.config["learner"] != "offline":
        lines.append(
            "For Ω, repeat with --learner offline and give both runs to `ravenstream report`."
        )
    lines.append(
        f"{result.stream_steps:,} steps after the base task; {in_words(result.seconds['total'])}; "
        f"{result.memory_mb:,.0f} MB beyond the network; recipe {result.config['recipe']}."
    )
    lines.append(f"Report: {Path(str(result.folder)) / REPORT}")
    stdout.print("\n".join(lines), soft_wrap=True)
