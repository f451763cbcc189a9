"""Tables, figures and significance tests over any runs, in the format that a path asks for."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from ravenstream.analysis.measurements import Measurements
from ravenstream.analysis.protocol import by_stream
from ravenstream.analysis.report import drawing, formats
from ravenstream.analysis.report.contents import compose
from ravenstream.analysis.report.document import Chart, Document, HeatMaps, Table
from ravenstream.analysis.report.suite import compose_suite
from ravenstream.analysis.rows import PooledRuns
from ravenstream.errors import InputError, unknown_name
from ravenstream.files import write_whole

SUFFIXES = (".html", ".md", ".csv", ".tex", ".pdf", ".png")

Named = TypeVar("Named", bound=Table | Chart | HeatMaps)


def write_report(
    results: Iterable[Measurements],
    path: str | Path,
    *,
    only: str | None = None,
    against: str | None = None,
    notes: Sequence[str] = (),
) -> Document:
    """Write the report of `results` to `path`, whose suffix picks the format.

    `only` names one table or figure, `against` the row that all others are compared with, and
    `notes` are shown at the top.
    """
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'report.html'}.")
    if suffix not in SUFFIXES:
        raise InputError(f"{path} names no report format. End it in one of {', '.join(SUFFIXES)}.")
    results = list(results)
    if len(streams := by_stream(results)) > 1:
        document = compose_suite(streams, notes, against)
    else:
        document = compose(PooledRuns(results), notes, against)
    content = _render(document, suffix, only)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, content)
    return document


def _render(document: Document, suffix: str, only: str | None) -> str | bytes:
    if suffix == ".html":
        if only is not None:
            raise InputError("--only does not apply to a page. Give -o another format, or drop it.")
        return formats.as_html(document)
    if suffix in (".pdf", ".png"):
        figures = [part for part in document.parts if not isinstance(part, Table)]
        figures.sort(key=lambda figure: isinstance(figure, HeatMaps))
        figures = _chosen("figure", figures, only)
        return drawing.as_pdf(figures) if suffix == ".pdf" else drawing.as_png(figures[0])
    tables = _chosen("table", [part for part in document.parts if isinstance(part, Table)], only)
    if suffix == ".csv":
        return formats.as_csv(tables[0])
    if suffix == ".tex":
        return formats.as_latex(tables, document.warnings)
    return formats.as_markdown(document) if only is None else formats.markdown_table(tables[0])


def _chosen(kind: str, parts: list[Named], only: str | None) -> list[Named]:
    names = [part.name for part in parts]
    if only is None:
        return parts
    if only not in names:
        raise unknown_name(f"--only {kind}", only, names)
    return [parts[names.index(only)]]
