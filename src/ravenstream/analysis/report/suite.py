"""A report over several streams: one table across them, then each stream's own report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ravenstream.analysis.measurements import Measurements
from ravenstream.analysis.report.contents import compose
from ravenstream.analysis.report.document import (
    Cell,
    Column,
    Document,
    Number,
    Section,
    Table,
    count,
)
from ravenstream.analysis.report.tables import METHOD
from ravenstream.analysis.rows import PooledRuns


def compose_suite(
    streams: Mapping[str, Sequence[Measurements]], notes: Sequence[str], against: str | None
) -> Document:
    studies = {name: PooledRuns(runs) for name, runs in streams.items()}
    reports = {name: compose(study, against=against) for name, study in studies.items()}
    overview = _overview(studies)
    sections = [
        Section(
            f"Stream {name}",
            [replace(part, name=f"{name}-{part.name}") for part in report.parts],
            [report.subtitle, *report.findings],
            folded=True,
        )
        for name, report in reports.items()
    ]
    explained = dict.fromkeys(t for r in reports.values() for s in r.sections for t in s.text)
    runs = sum(len(study.runs) for study in studies.values())
    return Document(
        title=f"{count(len(overview.rows), 'method')} on {len(studies)} streams",
        subtitle=count(runs, "run"),
        warnings=[*notes, *(f"{name}: {w}" for name, r in reports.items() for w in r.warnings)],
        findings=[],
        sections=[Section("Results", [overview]), *sections, Section("Terms", [], [*explained])],
    )


def _overview(studies: Mapping[str, PooledRuns]) -> Table:
    finals: dict[str, dict[str, Number]] = {}
    for name, study in studies.items():
        for row in study.rows:
            finals.setdefault(row.label, {})[name] = Number.mean(row.values("FA"))
    rows: list[list[Cell]] = []
    for label, found in finals.items():
        values = [number.value for number in found.values() if number.value is not None]
        mean = float(np.mean(values)) if len(values) == len(studies) else None
        rows.append([label, *(found.get(name, Number(None)) for name in studies), Number(mean)])
    columns = [METHOD, *(Column(name, name) for name in studies), Column("mean", "Mean")]
    notes = [
        "Means over orders and seeds, ± a 95% Student interval where there are several. A label "
        "names the options that differ within a stream; each stream's setup has the others."
    ]
    return Table("main", "Final accuracy by stream", columns, rows, notes)
