"""What goes into a report, and in what order."""

from collections.abc import Sequence

from ravenstream.analysis.report import charts, comparisons, tables
from ravenstream.analysis.report.breakdown import Breakdown
from ravenstream.analysis.report.document import Document, Number, Part, Section, Table, count
from ravenstream.analysis.rows import PooledRuns
from ravenstream.analysis.significance import SUBSETS
from ravenstream.streams import DEFAULT_STREAM

_MOST_SENTENCES = 6
_MEANINGS = {
    "FA": "final accuracy",
    "test_only": "on tasks never trained on",
    "A": "accuracy on tasks seen",
    "BWT": "backward transfer",
    "BWT_live": "backward transfer, live weights",
    "omega": "share of offline accuracy",
}
_METRICS = (
    "A: accuracy on the tasks seen so far. BWT: later change on earlier tasks; negative means "
    "forgetting. FWT: accuracy on tasks not yet seen. FA: final accuracy on all tasks; chance is "
    "0.125. Ω: accuracy as a share of an offline learner’s. Minutes: learning after the base task. "
    "MB: memory beyond the network."
)
_TESTS = (
    "Read the verdict. It comes from a paired t-test of final accuracy over runs with the same "
    f"order and seed, at level {comparisons.RUN_LEVEL}, Holm-corrected within each table. "
    "“Unclear” means that the gap could be run-to-run noise, not that the methods are equal. The "
    "± is a 95% interval for one comparison, uncorrected.",
    f"The paper’s test is Welch’s t-test on {SUBSETS} random subsets of the puzzles, "
    f"Holm-corrected, at level {comparisons.PAPER_LEVEL}. It asks only whether these trained "
    "networks differ, so it can call a lucky seed significant.",
)
_HEAT_MAPS = "In R, a row is the moment after learning a task, and a column is the task tested."


def compose(study: PooledRuns, notes: Sequence[str] = (), against: str | None = None) -> Document:
    one_method = len(study.rows) == 1
    main, breakdown = tables.main_table(study), Breakdown(study)
    twins, families = comparisons.balanced_twins(study), comparisons.families(study, against)

    results: list[Part] = [main, *([tables.policy_table(study, twins)] if twins else [])]
    tests = [tables.comparison_table(f, number) for number, f in enumerate(families, 1)]
    curves = [charts.learning_curves(study), *charts.anytime(study)]
    maps = [breakdown.heat_maps(row, number) for number, row in enumerate(study.rows, 1)]
    sections = [
        Section("Results", results, [_METRICS]),
        Section("Are the differences real?", tests, _TESTS),
        Section("Learning", curves),
        Section("Heat maps", maps, [_HEAT_MAPS], folded=not one_method),
        Section("Replay", [*charts.replay_size(study), *charts.replay_counts(study)]),
        Section("Tasks and rules", [breakdown.by_task(), *breakdown.by_rule()]),
        Section("Details", [tables.setup_table(study), tables.runs_table(study)], folded=True),
    ]

    compared = [comparison for family in families for comparison in family.comparisons]
    findings = comparisons.best_strengths(study)
    if len(compared) <= _MOST_SENTENCES:
        findings += [comparison.sentence() for comparison in compared]
    return Document(
        title=study.rows[0].label if one_method else f"{len(study.rows)} methods compared",
        subtitle=_subtitle(study),
        warnings=[*notes, *study.notes],
        findings=findings,
        sections=[section for section in sections if section.parts],
        headline=_headline(main) if one_method else (),
    )


def _subtitle(study: PooledRuns) -> str:
    shared, first = study.shared_options(), study.runs[0]
    split = "validation" if first.config.get("split") == "val" else "test"
    facts = [
        *([] if first.stream == DEFAULT_STREAM else [f"stream {first.stream}"]),
        count(len(study.runs), "run"),
        *(f"{key} {shared[key]}" for key in ("model", "recipe") if key in shared),
        count(len(first.tasks), "task"),
        count(len(study.orders), "order"),
        count(len({seed for row in study.rows for _, seed in row.runs}), "seed"),
        count(sum(first.data["test"].values()), f"{split} puzzle"),
        *([f"{first.data['answers']} answers"] if first.data.get("answers") else []),
    ]
    return " · ".join(facts)


def _headline(main: Table) -> list[tuple[str, str]]:
    found = {
        column.key: column.number(cell.value) + cell.mark
        for column, cell in zip(main.columns, main.rows[0], strict=True)
        if isinstance(cell, Number) and cell.value is not None
    }
    return [(found[key], meaning) for key, meaning in _MEANINGS.items() if key in found]
