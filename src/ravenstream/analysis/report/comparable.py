"""Which published figures may stand beside a row."""

from ravenstream.analysis.protocol import CODE
from ravenstream.analysis.rows import Row
from ravenstream.paper import published, setting

# Options that are looked up below, or that leave the paper's recipe as it is.
_FREE = {"learner", "policy", "balanced", "eviction", "column_rules", CODE}


def on_papers_data(row: Row) -> bool:
    """The paper's sizes, kind of answers, test split and orders."""
    full_size = all(run.data.get("paper_scale") for run in row.runs.values())
    return full_size and set(row.orders) <= set(published.ORDERS)


def paper_values(row: Row) -> dict[str, float]:
    """The paper's figures for exactly this method, by metric; empty if it has none."""
    learner, policy = row.options.get("learner", ""), row.options.get("policy")
    expected = setting.NETWORK | setting.LEARNING | {"strength": setting.STRENGTHS.get(learner)}
    # An option that the paper lacks, such as a buffer limit, must be off.
    as_published = all(
        value == expected.get(key, 0)
        for key, value in row.options.items()
        if key not in _FREE and "." not in key
    )
    as_published &= not any(run.changed_options for run in row.runs.values())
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
    return table_1 | values if policy == setting.BEST_POLICY and not suffix else values
