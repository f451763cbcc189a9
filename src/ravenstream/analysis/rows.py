"""Runs pooled into rows: one row a method, over its orders and seeds."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ravenstream.analysis import metrics
from ravenstream.analysis.measurements import Measurements
from ravenstream.analysis.metrics import Floats
from ravenstream.analysis.protocol import (
    Options,
    check_one_protocol,
    method_options,
    network,
    part_of,
    run_name,
)
from ravenstream.errors import InputError
from ravenstream.paper import published

_FOLDERS = r"^.*[/\\](?=[^/\\]+\.py:)|^__main__:"
_DIGEST = r"@[0-9a-f]{8}$"

Order = tuple[str, ...]
Trial = tuple[Order, int]
"""An order and a seed. Methods that share one saw the same stream."""


@dataclass(eq=False)
class Row:
    options: Options
    runs: dict[Trial, Measurements] = field(default_factory=dict)
    label: str = ""
    omega: dict[Trial, float | None] = field(default_factory=dict)
    omega_source: str | None = None
    """Either "offline" or "published": a row never mixes the two."""
    omega_bound: "Row | None" = None

    @cached_property
    def scores(self) -> dict[Trial, dict[str, float | None]]:
        # Averages over evaluations are comparable only if those are equally frequent.
        is_mixed = len({run.config.get("eval_every") for run in self.runs.values()}) > 1
        absent = metrics.anytime_metrics([]) if is_mixed else {}
        return {
            trial: _scores(run) | absent | {"omega": self.omega.get(trial)}
            for trial, run in self.runs.items()
        }

    @property
    def orders(self) -> list[Order]:
        return list(dict.fromkeys(order for order, _ in self.runs))

    def values(self, metric: str, trials: Iterable[Trial] | None = None) -> Floats:
        """One value a run; empty unless every run has the metric."""
        found = [self.scores[trial][metric] for trial in (self.runs if trials is None else trials)]
        return np.array([] if None in found else found, dtype=np.float64)


class PooledRuns:
    """Any runs of one protocol, and what a reader must know about how they were pooled."""

    def __init__(self, results: Iterable[Measurements]) -> None:
        results = sorted(results, key=lambda run: _trial_rank(_trial(run)))
        if not results:
            raise InputError("There are no runs to report. Give at least one.")
        check_one_protocol(results)
        self.notes: list[str] = []
        self.rows: list[Row] = []
        for run in results:
            self._add(run)
        self.rows.sort(key=_row_rank)
        self.runs = [run for row in self.rows for run in row.runs.values()]
        self.orders = list(dict.fromkeys(run.order for run in results))
        self._varying = _varying(self.rows)
        for row in self.rows:
            row.label = self.label(row)
            self._find_omega(row)
        if sum(row.options.get("learner") == "offline" for row in self.rows) > 1:
            self._say_which_bounds()
        if any(row.runs.keys() != self.rows[0].runs.keys() for row in self.rows):
            self.notes.append(
                "The rows do not all cover the same orders and seeds, so their means are not like "
                "for like. Comparisons use only the orders and seeds that both sides have."
            )

    def label(self, row: Row, without: str = "") -> str:
        """The learner, its policy and whichever options tell the rows apart."""
        leading = ["learner", "policy", "balanced", "replay"]
        parts = []
        for key in dict.fromkeys([*leading, *row.options]):
            if without in (key, part_of(key)) or key not in row.options:
                continue
            value = self._short(key, row.options[key])
            if key in ("learner", "policy"):
                parts.append(value)
            elif key == "balanced" or self._tells_apart(key, row):
                name = "r" if key == "replay" else key.replace("_", "-")
                parts.append(
                    name if row.options[key] is True and "." not in key else f"{name}={value}"
                )
        return ", ".join(parts)

    def _tells_apart(self, key: str, row: Row) -> bool:
        """A part's option does so if it differs between rows that have that very part."""
        if "." not in key:
            return key in self._varying
        part = part_of(key)
        alike = (other for other in self.rows if other.options.get(part) == row.options[part])
        return any(other.options.get(key, row.options[key]) != row.options[key] for other in alike)

    def shared_options(self) -> dict[str, str]:
        """The options left out of the labels, as text."""
        labelled = {"learner", "policy", "balanced"}
        labelled |= {key for row in self.rows for key in row.options if self._tells_apart(key, row)}
        shared: dict[str, dict[str, None]] = {}
        for row in self.rows:
            for key in (key for key in row.options if key not in labelled):
                text = self._short(key, row.options[key])
                if "." in key and part_of(key) in self._varying:
                    text += f" ({self._short(part_of(key), row.options[part_of(key)])})"
                shared.setdefault(key, {})[text] = None
        return {key: "; ".join(texts) for key, texts in shared.items()}

    def differing_in(self, option: str) -> list[list[Row]]:
        """Each set of two or more rows that are alike but for one option."""
        rests = [
            {k: v for k, v in r.options.items() if option not in (k, part_of(k))} for r in self.rows
        ]
        groups: dict[int, list[Row]] = {}
        for row, rest in zip(self.rows, rests, strict=True):
            groups.setdefault(rests.index(rest), []).append(row)
        return [group for group in groups.values() if len(group) > 1]

    def order_name(self, order: Order) -> str:
        """The paper's orders keep their numbers; others are lettered."""
        if order in published.ORDERS:
            return str(published.ORDERS.index(order) + 1)
        place = [other for other in self.orders if other not in published.ORDERS].index(order)
        return chr(ord("A") + place % 26) * (place // 26 + 1)

    def _add(self, run: Measurements) -> None:
        options = method_options(run)
        row = next((row for row in self.rows if row.options == options), None)
        if row is None:
            self.rows.append(row := Row(options))
        kept = row.runs.setdefault(_trial(run), run)
        if np.array_equal(kept.accuracy, run.accuracy):
            row.runs[_trial(run)] = max(kept, run, key=lambda each: len(each.anytime))
        else:
            self.notes.append(
                f"Left out: {run_name(run)} has the method, order and seed of {run_name(kept)} "
                "but other results, as after a change of device or precision. Only the "
                "latter is counted; report them separately to see both."
            )

    def _short(self, key: str, value: Any) -> str:
        """A plug-in's file loses its folders and its digest, unless they tell two apart."""
        if not isinstance(value, str):
            return str(value).removesuffix(".0")
        others = {str(row.options[key]) for row in self.rows if key in row.options} - {value}
        for parts in (f"{_FOLDERS}|{_DIGEST}", _DIGEST, _FOLDERS):
            short = re.sub(parts, "", value)
            if all(re.sub(parts, "", other) != short for other in others):
                return short
        return value

    def _say_which_bounds(self) -> None:
        for bound in self.rows:
            if users := [f"“{row.label}”" for row in self.rows if row.omega_bound is bound]:
                self.notes.append(f"Ω is relative to “{bound.label}” for {', '.join(users)}.")

    def _find_omega(self, row: Row) -> None:
        offline = [other for other in self.rows if other.options.get("learner") == "offline"]
        offline.sort(key=lambda o: sum(row.options.get(k) != v for k, v in o.options.items()))
        for bound in offline:
            found = {trial: _omega(run, bound) for trial, run in row.runs.items()}
            if None not in found.values():
                row.omega, row.omega_source, row.omega_bound = found, "offline", bound
                return
        if all(run.omega_reference == "published" for run in row.runs.values()):
            row.omega = {trial: run.metrics.get("omega") for trial, run in row.runs.items()}
            row.omega_source = "published"


def shared_trials(rows: Sequence[Row]) -> list[Trial]:
    return [trial for trial in rows[0].runs if all(trial in row.runs for row in rows)]


def _trial(run: Measurements) -> Trial:
    return run.order, run.config.get("seed", 0)


def _omega(run: Measurements, bound: Row) -> float | None:
    """Against the offline run of the same seed, or else the mean of those of the same order."""
    alike = [o for o in bound.runs.values() if (o.order, network(o)) == (run.order, network(run))]
    chosen = [other for other in alike if _trial(other) == _trial(run)] or alike
    if not chosen:
        return None
    offline = np.mean([metrics.gamma(o.accuracy, o.visits) for o in chosen], axis=0)
    return metrics.omega(run.accuracy, offline, run.visits)


def _scores(run: Measurements) -> dict[str, float | None]:
    weights = run.accuracy if run.live_accuracy is None else run.live_accuracy
    live = metrics.summarise(weights, visits=run.visits)
    is_square = len(run.tasks) > 1 and list(run.order) == run.tasks
    return {
        "test_only": None,
        **metrics.summarise(run.accuracy, visits=run.visits),
        **metrics.anytime_metrics(run.anytime, run.visits),
        "BWT_live": live["BWT"],
        "FA_live": live["FA"],
        "BWT_authors": metrics.authors_bwt(run.accuracy) if is_square else None,
        "minutes": run.seconds["learn"] / 60,
        "MB": run.memory_mb,
    }


def _varying(rows: Sequence[Row]) -> set[str]:
    """The options on which the rows that use them disagree."""
    varying = set()
    for key in {key for row in rows for key in row.options if "." not in key}:
        users = [row for row in rows if key not in next(iter(row.runs.values())).unused_options]
        values = [row.options.get(key) for row in users]
        if any(value != values[0] for value in values):
            varying.add(key)
    return varying


def _rank(value: Any, known: Sequence[Any] = ()) -> tuple[int, float, str]:
    """Known values in their own order, then numbers by size, then the rest as text."""
    if value in known:
        return 0, known.index(value), ""
    return (1, value, "") if isinstance(value, int | float) else (2, 0, str(value))


def _trial_rank(trial: Trial) -> tuple[Any, ...]:
    return _rank(trial[0], published.ORDERS), trial[1]


def _row_rank(row: Row) -> tuple[Any, ...]:
    rest = {k: v for k, v in row.options.items() if "." not in k}
    own = [(key, _rank(value)) for key, value in row.options.items() if "." in key]
    learner = _rank(rest.pop("learner", None), list(published.TABLE_1))
    policy = _rank(rest.pop("policy", None), list(published.TABLE_2))
    balanced = rest.pop("balanced", False)
    return (
        learner,
        len(rest),
        [(key, _rank(rest[key])) for key in sorted(rest)],
        balanced,
        policy,
        own,
    )
