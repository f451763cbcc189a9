"""Where the accuracy lies: by task, by rule and attribute, and R itself."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ravenstream.analysis.metrics import Floats
from ravenstream.analysis.puzzles import rule_masks, share_correct
from ravenstream.analysis.report.document import Cell, Column, HeatMaps, Number, Table, count
from ravenstream.analysis.rows import PooledRuns, Row
from ravenstream.raven.rules import RULE_ATTRIBUTES, RULE_KINDS


class Breakdown:
    def __init__(self, study: PooledRuns) -> None:
        self._study = study
        self._masks = rule_masks(study.runs, len(RULE_KINDS), len(RULE_ATTRIBUTES))
        shares = {row: share_correct(row.runs.values()) for row in study.rows}
        self._correct = {row: share for row, share in shares.items() if share is not None}

    def by_task(self) -> Table:
        tasks = self._study.runs[0].tasks
        lines = {
            row.label: np.mean(
                [run.accuracy[-1, list(map(run.tasks.index, tasks))] for run in row.runs.values()],
                axis=0,
            )
            for row in self._study.rows
        }
        return _shaded("tasks", "Final accuracy by task", "method", tasks, lines.items(), ".3f")

    def by_rule(self) -> list[Table]:
        """Nothing where the data has no rules."""
        if self._masks is None or not self._correct:
            return []
        # Every puzzle has a rule on most attributes, so only the ones that change tell anything.
        changing = np.delete(self._masks, RULE_KINDS.index("constant"), axis=1).max(axis=1)
        views = (
            ("rule", RULE_KINDS, self._masks.max(axis=2), "that have at least one such rule"),
            ("attribute", RULE_ATTRIBUTES, changing, "whose rule on it is not constant"),
        )
        return [
            _shaded(
                f"{view}s",
                f"Final accuracy by {view}",
                "method",
                names,
                [(row.label, _accuracies(share, masks)) for row, share in self._correct.items()],
                ".3f",
                [f"Over the puzzles {which}. A puzzle has several rules, so it counts in several."],
            )
            for view, names, masks, which in views
        ]

    def heat_maps(self, row: Row, number: int) -> HeatMaps:
        """R for each order, averaged over seeds, and accuracy by rule and attribute together."""
        maps = []
        for order in row.orders:
            runs = [run for run in row.runs.values() if run.order == order]
            title = f"R, order {self._study.order_name(order)}"
            title += f", mean of {count(len(runs), 'seed')}" if len(runs) > 1 else ""
            versions = {title: [run.accuracy for run in runs]}
            live = [run.live_accuracy for run in runs if run.live_accuracy is not None]
            if len(live) == len(runs) and len(row.orders) == 1:
                versions[f"{title}, live weights"] = live
            for heading, matrices in versions.items():
                lines = zip(order, np.mean(matrices, axis=0), strict=True)
                maps.append(_shaded("matrix", heading, "after learning", runs[0].tasks, lines))
        if self._masks is not None and row in self._correct:
            cells = [
                (kind, _accuracies(self._correct[row], self._masks[:, place]))
                for place, kind in enumerate(RULE_KINDS)
            ]
            title = "Final accuracy by rule and attribute"
            maps.append(_shaded("grid", title, "rule", RULE_ATTRIBUTES, cells))
        return HeatMaps(f"heat-maps-{number}", row.label, maps)


def _accuracies(correct: Floats, masks: NDArray[Any]) -> list[float | None]:
    return [float(correct[mask].mean()) if mask.any() else None for mask in masks.T]


def _shaded(
    name: str,
    title: str,
    corner: str,
    headings: Sequence[str],
    lines: Iterable[tuple[str, Iterable[float | None]]],
    spec: str = ".2f",
    notes: Sequence[str] = (),
) -> Table:
    columns = [Column(corner, corner.capitalize()), *(Column(h, h, spec) for h in headings)]
    rows: list[list[Cell]] = [[label, *map(Number, values)] for label, values in lines]
    return Table(name, title, columns, rows, notes, shaded=True)
