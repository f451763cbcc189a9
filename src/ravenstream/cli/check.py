"""`ravenstream check`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tyro.conf import FlagCreatePairsOff, Positional

from ravenstream.cli.terminal import parse, progress_bar, stdout
from ravenstream.errors import InputError
from ravenstream.text import printable

if TYPE_CHECKING:
    from ravenstream.data.audit import Audit

_SHOWN = 3


@dataclass(frozen=True)
class Options:
    """Say what is in a data set, and what is wrong with it. Damaged files make it exit with 2."""

    data: Positional[Path]
    """A folder, a file or an archive of puzzles."""
    against: Path | None = None
    """A second data set, to look for puzzles that the two share."""
    json: FlagCreatePairsOff[bool] = False
    """Print JSON, which names every faulty puzzle and damaged file."""


def _print_counts(found: "Audit") -> None:
    from rich import box
    from rich.table import Table

    puzzles, splits = found.puzzles, list(found.puzzles.split_counts)
    table = Table(box=box.SIMPLE_HEAD)
    table.add_column("task", overflow="fold")
    for heading in (*("no split" if s == "none" else s for s in splits), "all", "context-blind"):
        table.add_column(heading, justify="right")
    blind = found.context_blind_by_task
    rows = [(task, puzzles.select(task), blind.get(task)) for task in puzzles.task_counts]
    for name, part, accuracy in [*rows, ("all", puzzles, found.context_blind_accuracy)]:
        counts = [part.split_counts.get(split, 0) for split in splits] + [len(part)]
        table.add_row(
            printable(name),
            *map("{:,}".format, counts),
            "-" if accuracy is None else f"{accuracy:.3f}",
        )
    stdout.print(table)


def _print_findings(found: "Audit") -> None:
    from ravenstream.data.audit import FAULTS

    lines = [f"{found.with_symbols:,} puzzles have symbols, which tests of the rules need."]
    if found.with_symbols:
        lines.append("Context-blind is the accuracy without the matrix; chance is 0.125.")
    lines.append("Puzzles in which")
    for fault, names in found.faults.items():
        if names is not None:
            more = ", ..." if len(names) > _SHOWN else ""
            examples = f" ({', '.join(names[:_SHOWN])}{more})" if names else ""
            lines.append(f"  {FAULTS[fault]}: {len(names):,}{examples}")
    lines += [f"Damaged files: {len(found.damaged):,}", *found.puzzles.notes]
    stdout.print("\n".join(map(printable, lines)), soft_wrap=True)


def main(arguments: Sequence[str]) -> None:
    options = parse(Options, "check", arguments)
    from ravenstream.data.audit import audit

    with progress_bar() as progress:
        found = audit(options.data, options.against, progress=progress)
    if options.json:
        print(json.dumps(found.as_json(), indent=2))
    elif len(found.puzzles):
        _print_counts(found)
        _print_findings(found)
    if found.damaged:
        rest = len(found.damaged) - 20
        more = [f"... and {rest:,} more; --json lists them all."] if rest > 0 else []
        raise InputError("\n".join(map(printable, found.damaged[:20] + more)))
