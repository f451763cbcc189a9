"""Which published figures may stand beside a row."""

from ravenstream.analysis.rows import Row
from ravenstream.paper import published

_PAPER = {"model": "rel-base", "recipe": "paper", "base_epochs": 50, "epochs": 50, "replay": 32}
_STRENGTH = {"ewc": 10, "distillation": 1}
# Options that are looked up below, or that leave accuracy as it is.
_FREE = {"learner", "policy", "balanced", "packed", "eval_every", "eviction"}


def on_papers_data(row: Row) -> bool:
    """The paper's sizes, kind of answers, test split and orders."""
    full_size = all(run.data.get("paper_scale") for run in row.runs.values())
    return full_size and set(row.orders) <= set(published.ORDERS)


def paper_values(row: Row) -> dict[str, float]:
    """The paper's figures for exactly this method, by metric; empty if it has none."""
    learner, policy = row.options.get("learner", ""), row.options.get("policy")
    expected = _PAPER | {"strength": _STRENGTH.get(learner)}
    # An option that the paper lacks, such as a buffer limit, must be off.
    as_published = all(
        value == expected.get(key, 0) for key, value in row.options.items() if key not in _FREE
    )
    if not (as_published and on_papers_data(row) and learner in published.TABLE_1):
        return {}
    table_1 = dict(zip(published.TABLE_1_COLUMNS, published.TABLE_1[learner], strict=True))
    table_1["BWT_authors"] = table_1.pop("BWT")
    if learner != "partial-replay":
        return table_1
    if policy not in published.TABLE_2:
        return {}
    table_2 = dict(zip(published.TABLE_2_COLUMNS, published.TABLE_2[policy], strict=True))
    suffix = "_balanced" if row.options.get("balanced") else ""
    values = {metric: table_2[metric + suffix] for metric in ("omega", "A", "FA")}
    return table_1 | values if policy == "min-replays" and not suffix else values
