"""`ravenstream report`: tables, figures and significance tests over any runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import tyro

from ravenstream.cli.terminal import parse, say, stdout
from ravenstream.errors import InputError

if TYPE_CHECKING:
    from ravenstream.analysis.report.document import Document


@dataclass(frozen=True)
class Options:
    """Tables, figures and significance tests over any runs."""

    folders: Annotated[tuple[Path, ...], tyro.conf.Positional, tyro.conf.arg(metavar="DIR...")]
    """Run or sweep folders; every run below them is read."""
    out: Annotated[Path | None, tyro.conf.arg(aliases=["-o"], metavar="FILE")] = None
    """.html (all), .md or .tex (tables), .pdf (figures), .csv or .png (one of them).
    Without it: report.html, inside DIR if there is just one."""
    only: Annotated[str | None, tyro.conf.arg(metavar="NAME")] = None
    """Write one table or figure, by the name in its corner on the page, such as runs or curves."""
    against: Annotated[str | None, tyro.conf.arg(metavar="ROW")] = None
    """Compare every row with this one, named as in the main table."""


def main(arguments: Sequence[str]) -> None:
    options = parse(Options, "report", arguments)
    if not options.folders:
        raise InputError("Give one or more run or sweep folders: ravenstream report DIR...")
    from ravenstream.analysis.report import find_results, write_report

    notes: list[str] = []
    results = find_results(options.folders, notes.append)
    home = options.folders[0].expanduser()
    inside = len(options.folders) == 1 and home.is_dir()
    path = options.out or (home if inside else Path()) / "report.html"
    show(write_report(results, path, only=options.only, against=options.against, notes=notes))
    say(f"Wrote {path}")


def show(document: "Document") -> None:
    """The main table and the findings on stdout; what was left out on stderr."""
    from ravenstream.analysis.report.formats import text_table
    from ravenstream.text import printable

    table = document.main_table
    for block in ([document.subtitle], text_table(table), table.notes, document.findings):
        if block:
            stdout.print("\n".join(map(printable, block)) + "\n", soft_wrap=True)
    for warning in document.warnings:
        say(printable(warning))
