"""The report's figures: the paper's Figures 5, 6 and 7, and accuracy along the stream."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ravenstream.analysis import metrics
from ravenstream.analysis.report.document import Chart, Number
from ravenstream.analysis.report.drawing import MUTED, WIDTH, add_legend, colour, panels, wrapped
from ravenstream.analysis.rows import PooledRuns, Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CHANCE = 1 / 8
_DASHES = ("-", "--", ":", "-.")
_MARKERS = "osD^vPX"
_MOST_BINS = 40


def learning_curves(study: PooledRuns) -> Chart:
    caption = (
        "γ is the mean accuracy on all tasks that arrive, seen yet or not (the paper’s Figure 5)."
    )
    return Chart("curves", "Learning curves", caption, partial(_draw_curves, study))


def anytime(study: PooledRuns) -> list[Chart]:
    rows = [row for row in study.rows if row.values("AAA").size]
    caption = (
        "Left: accuracy on the tasks seen so far, whose mean is AAA. Right: the current task’s "
        "accuracy averaged with each earlier task’s lowest since it ended."
    )
    draw = partial(_draw_anytime, study, rows)
    return [Chart("anytime", "Accuracy along the stream", caption, draw)] if rows else []


def replay_counts(study: PooledRuns) -> list[Chart]:
    rows = [
        row
        for row in study.rows
        if all(len(run.replays.get("count", ())) for run in row.runs.values())
    ]
    caption = (
        "How many training puzzles were replayed how often, stacked by task and averaged over "
        "runs, as in the paper’s Figure 6. The last bar includes all higher counts."
    )
    return [Chart("replays", "Replay counts", caption, partial(_draw_counts, rows))] if rows else []


def replay_size(study: PooledRuns) -> list[Chart]:
    groups = study.differing_in("replay")
    caption = "r puzzles are replayed a step, as in the paper’s Figure 7. Bars are 95% intervals."
    draw = partial(_draw_replay_size, study, groups)
    return [Chart("replay-size", "Replay size", caption, draw)] if groups else []


def _styles(rows: Sequence[Row]) -> dict[Row, dict[str, Any]]:
    """A colour for each learner and policy; dashes and markers for their variants."""
    kinds = [(row.options.get("learner"), row.options.get("policy")) for row in rows]
    distinct = list(dict.fromkeys(kinds))
    styles = {}
    for place, (row, kind) in enumerate(zip(rows, kinds, strict=True)):
        hue, variant = distinct.index(kind), kinds[:place].count(kind)
        if len(distinct) == 1:
            hue, variant = place, 0
        styles[row] = {
            "color": colour(hue),
            "linestyle": _DASHES[variant % len(_DASHES)],
            "marker": _MARKERS[(variant + hue // 10) % len(_MARKERS)],
        }
    return styles


def _accuracy_axis(axes: "Axes", label: str) -> None:
    axes.set(ylim=(0, 1.02), ylabel=label)
    axes.axhline(CHANCE, color=MUTED, linewidth=0.8, linestyle=":")
    place = axes.get_yaxis_transform()
    # Outside the axes, as a learner that forgets runs along this line.
    axes.text(1.005, CHANCE, "chance", transform=place, color=MUTED, va="center")


def _draw_curves(study: PooledRuns, figure: "Figure") -> None:
    axes = figure.subplots()
    tasks, visits = study.runs[0].tasks, study.runs[0].visits
    learned = np.arange(1, len(visits) + 1)
    alone = len(study.rows) == len(study.orders) == 1
    lines = []
    for row, style in _styles(study.rows).items():
        mean = np.mean([run.accuracy for run in row.runs.values()], axis=0)
        if alone:
            style = {"color": "black", "marker": "o", "linewidth": 2.4, "zorder": 3}
        (line,) = axes.plot(learned, metrics.gamma(mean, visits), **style)
        lines.append((line, "γ, all tasks" if alone else row.label))
        for place, task in enumerate(tasks if alone else ()):
            (line,) = axes.plot(learned, mean[:, place], ".-", color=colour(place), linewidth=1)
            lines.append((line, task))
    axes.set(xlabel="Tasks learned", xticks=learned)
    _accuracy_axis(axes, "Accuracy" if alone else "γ")
    add_legend(figure, lines)


def _tasks_learned(points: Sequence[dict[str, Any]]) -> metrics.Floats:
    """Each point's place in fractions of a task, since learners take different numbers of steps."""
    ends = {point["task"] + 1: point["step"] for point in points}
    return np.interp([point["step"] for point in points], list(ends.values()), list(ends))


def _draw_anytime(study: PooledRuns, rows: Sequence[Row], figure: "Figure") -> None:
    both = figure.subplots(1, 2, sharey=True)
    styles, lines = _styles(study.rows), []
    for row in rows:
        histories = [run.anytime for run in row.runs.values()]
        places = [_tasks_learned(history) for history in histories]
        grid = np.unique(np.concatenate(places))
        curves = zip(
            *(metrics.anytime_curves(run.anytime, run.visits) for run in row.runs.values()),
            strict=True,
        )
        for axes, of_runs in zip(both, curves, strict=True):
            mean = np.mean([np.interp(grid, *run) for run in zip(places, of_runs, strict=True)], 0)
            (line,) = axes.plot(grid, mean, **styles[row] | {"marker": "", "linewidth": 1.3})
        lines.append((line, row.label))
    for axes, label in zip(both, ("Accuracy on tasks seen", "Worst-case accuracy"), strict=True):
        axes.set(xlabel="Tasks learned", xticks=range(1, len(study.orders[0]) + 1))
        _accuracy_axis(axes, label)
    add_legend(figure, lines, below=True)


def _draw_counts(rows: Sequence[Row], figure: "Figure") -> None:
    runs = [run for row in rows for run in row.runs.values()]
    highest = max(int(np.quantile(run.replays["count"], 0.99)) for run in runs)
    width = highest // _MOST_BINS + 1
    bins, tasks = highest // width + 1, list(dict.fromkeys(runs[0].order))
    edges = np.arange(bins + 1) * width - 0.5
    named = all(run.order == runs[0].order for run in runs)
    grid = panels(figure, len(rows), across=4 if len(rows) > 3 else 3, height=2.1, shared=True)
    for axes, row in zip(grid, rows, strict=True):
        heights = np.zeros((len(tasks) + 1, bins))
        for run in row.runs.values():
            bar = np.minimum(run.replays["count"].astype(int) // width, bins - 1)
            np.add.at(heights[1:], (run.replays["task"], bar), 1 / len(row.runs))
        tops = heights.cumsum(axis=0)
        layers = [
            axes.stairs(tops[t + 1], edges, baseline=tops[t], fill=True, color=colour(t), lw=0)
            for t in range(len(tasks))
        ]
        axes.set_title(wrapped(row.label, 26 if len(rows) > 2 else 44), fontsize=9)
        axes.locator_params(nbins=4, integer=True)
    figure.supxlabel("Times replayed")
    figure.supylabel("Puzzles")
    names = tasks if named else [f"task {place + 1}" for place in range(len(tasks))]
    add_legend(figure, list(zip(layers, names, strict=True)))


def _draw_replay_size(study: PooledRuns, groups: Sequence[Sequence[Row]], figure: "Figure") -> None:
    figure.set_size_inches(WIDTH, 4)
    axes = figure.subplots()
    sources = {row.omega_source for group in groups for row in group}
    metric, label = "A", "A (Ω needs offline runs)"
    if sources in ({"offline"}, {"published"}):
        metric, label = "omega", "Ω" if "offline" in sources else "Ω, by the paper’s offline runs"
    sizes = sorted({row.options.get("replay", 0) for group in groups for row in group})
    styles, lines = _styles([group[0] for group in groups]), []
    for place, group in enumerate(groups):
        means = [Number.mean(row.values(metric)) for row in group]
        # Set slightly apart, so that the intervals do not hide one another.
        nudge = 0.16 * ((place + 0.5) / len(groups) - 0.5)
        drawn = axes.errorbar(
            [sizes.index(row.options.get("replay", 0)) + nudge for row in group],
            np.array([mean.value for mean in means]),
            [mean.interval or 0 for mean in means],
            elinewidth=0.7,
            **styles[group[0]],
        )
        lines.append((drawn.lines[0], study.label(group[0], without="replay")))
    axes.set_xticks(range(len(sizes)), [str(size) for size in sizes])
    axes.set(xlabel="r", ylabel=label)
    add_legend(figure, lines)
