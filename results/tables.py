"""Rewrite the study's tables in docs/results.md from the runs kept here.

Our figures are those of `ravenstream report`. It sets the paper's only beside the paper's own
network and scale; the page says how ours differ, and so has them in every row.
"""

import re
from functools import cache
from pathlib import Path

import numpy as np

from ravenstream.analysis.report import find_results
from ravenstream.analysis.report.comparisons import families
from ravenstream.analysis.report.document import Column, Number, Table
from ravenstream.analysis.report.formats import markdown_table
from ravenstream.analysis.report.tables import METHOD, METRICS, comparison_table
from ravenstream.analysis.rows import PooledRuns
from ravenstream.paper import published

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "results.md"
RARELY = 8


def name(row):
    balanced = ", balanced" if row.options.get("balanced") else ""
    return row.options.get("policy", row.options["learner"]) + balanced


def measured(row, keys, paper=()):
    paper = dict(zip(keys, paper, strict=False))
    return [
        Number(row.values(key).mean(), paper=paper.get(key))
        if key in ("minutes", "MB")
        else Number.mean(row.values(key), paper.get(key))
        for key in keys
    ]


def by_learner(study, keys, paper):
    rows = [
        [row.options["learner"], *measured(row, keys, paper.get(row.options["learner"], ()))]
        for row in study.rows
        if "policy" not in row.options or name(row) == "min-replays"
    ]
    return [METHOD, *map(METRICS.get, keys)], rows


def learners(study):
    keys = ["omega", "A", "BWT_authors", "FWT", "minutes", "MB"]
    return by_learner(study, keys, published.TABLE_1)


def forgetting(study):
    return by_learner(study, ["FA", "FA_live", "BWT", "BWT_live"], {})


def policies(study):
    keys, rows = ["omega", "A", "FA"], []
    for row in study.rows:
        if "policy" in row.options:
            paper = published.TABLE_2.get(row.options["policy"], ())
            paper = paper[3:] if row.options.get("balanced") else paper
            rows.append([name(row), Number(len(row.runs)), *measured(row, keys, paper)])
    return [METHOD, Column("orders", "Orders", "d"), *map(METRICS.get, keys)], rows


def by_order(study):
    keys = ["FA", "FA_live", "A"]
    orders = [Column("order", f"FA, order {study.order_name(order)}") for order in study.orders]
    rows = [[name(row), *map(Number, row.values("FA")), *measured(row, keys)] for row in study.rows]
    return [METHOD, *orders, *map(METRICS.get, keys)], rows


def differences(found, wanted):
    rows = []
    for family in found:
        table = comparison_table(family, 1)
        pairs = zip(family.comparisons, table.rows, strict=True)
        rows += [[name(c.row), *cells[1:]] for c, cells in pairs if wanted(c.row, c.baseline)]
    return table.columns, rows


def against_random(study):
    # Of two policies alone, a report would take min-replays as the baseline.
    found = families(study, study.rows[0].label if len(study.rows) == 2 else None)
    return differences(
        found, lambda row, base: base.options["policy"] == "random" != row.options.get("policy")
    )


def against_unbalanced(study):
    return differences(families(study), lambda row, base: name(row) == f"{name(base)}, balanced")


def replay_counts(study):
    columns = [
        Column("rarely", f"Puzzles replayed under {RARELY} times", ".1%"),
        Column("first", "Replays that go to the first task", ".1%"),
    ]
    rows = []
    for row in study.rows:
        if name(row) in published.TABLE_2:
            replays = [run.replays for run in row.runs.values()]
            count, task = (np.concatenate([r[key] for r in replays]) for key in ("count", "task"))
            shares = (count < RARELY).mean(), count[task == 0].sum() / count.sum()
            rows.append([name(row), *map(Number, shares)])
    return [METHOD, *columns], rows


@cache
def kept(folder):
    return PooledRuns(find_results(HERE / folder))


def rebuilt(page):
    """A table follows a line such as `<!-- policies of study -->`: a function and a folder here."""

    def table(match):
        columns, rows = globals()[match[2]](kept(match[3]))
        return match[1] + markdown_table(Table("", "", columns, rows)).partition("\n\n")[2]

    return re.sub(r"(<!-- (\w+) of (\S+) -->\n)(?:\|.*\n)*", table, page)


if __name__ == "__main__":
    PAGE.write_text(rebuilt(PAGE.read_text("utf-8")), "utf-8")
