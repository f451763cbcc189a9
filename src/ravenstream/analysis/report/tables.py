"""The report's tables of metrics and tests."""

from collections.abc import Sequence

from ravenstream.analysis.report.comparable import on_papers_data, paper_values
from ravenstream.analysis.report.comparisons import DIFFERENCE, PAPER_LEVEL, Comparison, Family
from ravenstream.analysis.report.document import ABSENT, Cell, Column, Number, Table
from ravenstream.analysis.rows import PooledRuns, Row
from ravenstream.paper import published

METHOD = Column("method", "Method")
METRICS = {
    column.key: column
    for column in (
        Column("omega", "Ω"),
        Column("A", "A"),
        Column("BWT", "BWT", "+z.3f"),
        Column("BWT_live", "Live BWT", "+z.3f"),
        Column("BWT_authors", "Authors’ BWT", "+z.3f"),
        Column("FWT", "FWT"),
        Column("FA", "FA"),
        Column("test_only", "Test-only"),
        Column("FA_live", "Live FA"),
        Column("AAA", "AAA"),
        Column("worst_case", "Worst case"),
        Column("minutes", "Minutes", ",.1f"),
        Column("MB", "MB", ",.1f"),
    )
}
_COSTS = ("minutes", "MB")
_STAND_IN = "†"


def _metric_columns(study: PooledRuns) -> list[Column]:
    shown = {key: any(row.values(key).size for row in study.rows) for key in METRICS}
    shown["omega"] = True
    for key in ("BWT_live", "FA_live"):
        shown[key] &= any(run.live_accuracy is not None for run in study.runs)
    shown["BWT_authors"] = any("BWT_authors" in paper_values(row) for row in study.rows)
    return [column for key, column in METRICS.items() if shown[key]]


def _pooled(row: Row, metric: str) -> Number:
    values, paper = row.values(metric), paper_values(row).get(metric)
    if metric in _COSTS:
        return Number(float(values.mean()), paper=paper)
    return Number.mean(values, paper, _mark(row, metric))


def _mark(row: Row, metric: str) -> str:
    return _STAND_IN if metric == "omega" and row.omega_source == "published" else ""


def main_table(study: PooledRuns) -> Table:
    """The paper's Table 1, for any methods."""
    metrics = _metric_columns(study)
    rows: list[list[Cell]] = [
        [row.label, Number(len(row.runs)), *(_pooled(row, column.key) for column in metrics)]
        for row in study.rows
    ]
    notes = _reading_notes(study.rows)
    if METRICS["FA_live"] in metrics:
        notes.append(
            "Averaged weights lag behind training, which hides forgetting. The Live columns are "
            "of the weights being trained: read them where forgetting is the question."
        )
    if METRICS["test_only"] in metrics:
        notes.append(
            "Test-only: final accuracy on the tasks that never arrive. No other metric has them."
        )
    if METRICS["BWT_authors"] in metrics:
        notes.append(
            "Authors’ BWT leaves out the task just before the current one, as their code does; "
            "it is the figure to set beside the paper’s."
        )
    elif not any(map(paper_values, study.rows)) and all(map(on_papers_data, study.rows)):
        _, average, final, *_ = published.TABLE_2["min-replays"]
        notes.append(
            f"For scale, the paper’s best stream learner, Rel-Base with min-replays, has A "
            f"{average:.3f} and FA {final:.3f} on RAVEN-10000 ({published.CITATION})."
        )
    if len({run.environment.get("hardware") for run in study.runs}) > 1:
        notes.append("The runs used different hardware, so their minutes do not compare.")
    return Table("main", "Metrics", [METHOD, Column("runs", "Runs", "d"), *metrics], rows, notes)


def _reading_notes(rows: Sequence[Row]) -> list[str]:
    notes = []
    if any(len(row.runs) > 1 for row in rows):
        notes.append("Means over orders and seeds, ± a 95% Student interval.")
    if any(len(row.orders) > 1 for row in rows):
        notes[0] += (
            " It includes the spread between orders, so compare rows by the paired tests, not by "
            "whether their intervals overlap."
        )
    sources = {row.omega_source for row in rows}
    if "offline" in sources:
        notes.append("Ω is relative to the offline runs of the same order, model and recipe.")
    if "published" in sources:
        notes.append(f"{_STAND_IN} The paper’s offline accuracies stand in for an offline run.")
    if None in sources:
        notes.append(
            "Ω needs an offline run of the same data, model and recipe for each order: repeat "
            "the command with --learner offline and a new --out, and report the folders together."
        )
    if any(map(paper_values, rows)):
        notes.append(
            f"In parentheses: the published means over all three orders ({published.CITATION})."
        )
    return notes


def policy_table(study: PooledRuns, twins: Sequence[tuple[Row, Row]]) -> Table:
    """The paper's Table 2: each policy beside its balanced twin."""
    keys = ("omega", "A", "FA")
    columns = [METRICS[key] for key in keys]
    columns += [Column(f"{c.key}_balanced", f"{c.title}, balanced") for c in columns]
    rows: list[list[Cell]] = [
        [plain.label, *(_pooled(row, key) for row in (plain, balanced) for key in keys)]
        for balanced, plain in twins
    ]
    notes = _reading_notes([row for pair in twins for row in pair])
    return Table("policies", "Unbalanced and balanced replay", [METHOD, *columns], rows, notes)


def comparison_table(family: Family, number: int) -> Table:
    columns = [
        METHOD,
        Column("pairs", "Pairs", "d"),
        Column("omega_difference", "ΔΩ", "+z.3f"),
        Column("A_difference", "ΔA", "+z.3f"),
        DIFFERENCE,
        Column("p_runs", "p, runs", "p"),
        Column("verdict", "Verdict"),
        Column("p_subsets", "p, paper’s test", "p"),
        Column("subsets_significant", f"Below {PAPER_LEVEL}"),
    ]
    rows = [_comparison_cells(comparison) for comparison in family.comparisons]
    notes = [
        f"The paper’s test is left out where {gap}."
        for gap in dict.fromkeys(c.subset_gap for c in family.comparisons if c.subset_gap)
    ]
    if any(c.run_p is None for c in family.comparisons):
        notes.append(
            "Not tested: a verdict needs two or more shared orders or seeds, with some spread "
            "between them. Three is the fewest that is of much use."
        )
    return Table(f"tests-{number}", family.title, columns, rows, [*family.notes, *notes])


def _comparison_cells(c: Comparison) -> list[Cell]:
    below = ABSENT if c.subset_p is None else "yes" if c.subset_p < PAPER_LEVEL else "no"
    tests: list[Cell] = [Number(c.run_p), c.verdict, Number(c.subset_p), below]
    return [c.row.label, Number(c.pairs), c.omega, c.average, c.final, *tests]


def runs_table(study: PooledRuns) -> Table:
    metrics = _metric_columns(study)
    columns = [METHOD, Column("order", "Order"), Column("seed", "Seed", "d"), *metrics]
    rows: list[list[Cell]] = [
        [
            row.label,
            study.order_name(trial[0]),
            Number(trial[1]),
            *(Number(row.scores[trial][c.key], mark=_mark(row, c.key)) for c in metrics),
            str(run.folder or ""),
        ]
        for row in study.rows
        for trial, run in row.runs.items()
    ]
    return Table("runs", "Every run", [*columns, Column("folder", "Folder")], rows)


def setup_table(study: PooledRuns) -> Table:
    data = study.runs[0].data
    facts = {
        "stream": study.runs[0].stream,
        "puzzles": f"{sum(data['train'].values()):,} to train on, "
        f"{sum(data['test'].values()):,} to evaluate on",
        "split": study.runs[0].config.get("split"),
        "answers": data.get("answers") or "not known",
        "data fingerprint": data.get("fingerprint"),
        **{f"order {study.order_name(order)}": ", ".join(order) for order in study.orders},
        **{key.replace("_", "-"): value for key, value in study.shared_options().items()},
    }
    seen: dict[str, dict[str, None]] = {}
    for run in study.runs:
        for key, value in run.environment.items():
            if key in ("sources", "code"):
                continue
            if isinstance(value, dict):
                value = ", ".join(f"{name} {version}" for name, version in value.items())
            seen.setdefault(key, {})[str(value)] = None
    facts |= {key: "; ".join(values) for key, values in seen.items()}
    rows = [[name, str(value)] for name, value in facts.items()]
    return Table("setup", "Setup", [Column("setting", "Setting"), Column("value", "Value")], rows)
