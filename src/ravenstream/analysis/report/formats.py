"""A document as HTML, text, Markdown, CSV or LaTeX. Each escapes all of its text here, once."""

import base64
import csv
import io
import re
from collections.abc import Sequence

from ravenstream.analysis.report import drawing
from ravenstream.analysis.report.document import Cell, Chart, Document, Number, Table
from ravenstream.text import printable

_LATEX = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        # Braces keep these from joining a neighbour in a ligature or an optional argument.
        **{sign: "{" + sign + "}" for sign in "[]*`'"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "Ω": r"$\Omega$",
        "Δ": r"$\Delta$",
        "γ": r"$\gamma$",
        "λ": r"$\lambda$",
        "±": r"$\pm$",
        "−": "$-$",
        "†": r"$^\dagger$",
        "–": "--",
        "’": "'",
    }
)


def as_html(document: Document) -> str:
    import jinja2

    def picture(chart: Chart) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(drawing.as_svg(chart)).decode()

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ravenstream.analysis.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = environment.get_template("report.html")
    return template.render(document=document, picture=picture, heat=drawing.heat)


def text_table(table: Table) -> list[str]:
    """Lines for a terminal, padded but never wrapped: a squeezed table would lose digits."""
    columns = []
    for column, cells in zip(table.columns, zip(*table.rows, strict=True), strict=True):
        # Only the value is right-aligned, so decimal points line up whatever follows them.
        values = [column.number(cell.value) if isinstance(cell, Number) else "" for cell in cells]
        widest = max(map(len, values))
        texts = [
            " " * (widest - len(value)) + printable(column.text(cell))
            for value, cell in zip(values, cells, strict=True)
        ]
        width = max(map(len, (column.title, *texts)))
        columns.append([text.ljust(width) for text in (column.title, *texts)])
    return ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]


def _markdown(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]<>|&~$#@]|:(?=//|\w+:)|(?<=www)\.", r"\\\g<0>", printable(text))
    return re.sub(r"^(\d*)([-+=.)])(?= |[-+=]|$)", r"\1\\\2", text)  # else it starts a list


def markdown_table(table: Table) -> str:
    rule = ["---:" if numeric else "---" for numeric in table.numeric()]
    heading, *body = (
        [_markdown(text) for text in line]
        for line in ([column.title for column in table.columns], *table.texts())
    )
    lines = "\n".join(f"| {' | '.join(line)} |" for line in (heading, rule, *body))
    return (
        "\n\n".join([f"### {_markdown(table.title)}", lines, *map(_markdown, table.notes)]) + "\n"
    )


def as_markdown(document: Document) -> str:
    blocks = [f"# {_markdown(document.title)}"]
    blocks += map(_markdown, (document.subtitle, *document.warnings, *document.findings))
    for section in document.sections:
        if tables := [part for part in section.parts if isinstance(part, Table)]:
            blocks += [f"## {_markdown(section.title)}", *map(_markdown, section.text)]
            blocks += [markdown_table(table).rstrip() for table in tables]
    return "\n\n".join(blocks) + "\n"


def _spreadsheet_text(text: str) -> str:
    """A leading quote keeps a spreadsheet from running a name as a formula."""
    text = printable(text)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def as_csv(table: Table) -> str:
    """Numbers at full precision; intervals and published values get columns of their own."""
    columns: list[Sequence[object]] = []
    for column, cells in zip(table.columns, zip(*table.rows, strict=True), strict=True):
        key = _spreadsheet_text(column.key)
        if not isinstance(cells[0], Number):
            columns.append([key, *map(_spreadsheet_text, cells)])
            continue
        columns.append([key, *(cell.value for cell in cells)])
        extras = {
            "ci95": [cell.interval for cell in cells],
            "paper": [cell.paper for cell in cells],
            "reference": ["published" if cell.mark else None for cell in cells],
        }
        for suffix, values in extras.items():
            if any(value is not None for value in values):
                columns.append([f"{key}_{suffix}", *values])
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows(zip(*columns, strict=True))
    return file.getvalue()


def _latex(text: str) -> str:
    return "{}".join(part.translate(_LATEX) for part in re.split("(?<=-)(?=-)", printable(text)))


def _latex_row(table: Table, row: Sequence[Cell]) -> list[str]:
    """Intervals and published values go in small lines below, to keep the table narrow."""
    cells = [
        column.parts(cell) if isinstance(cell, Number) else (cell, "", "")
        for column, cell in zip(table.columns, row, strict=True)
    ]
    values, *extras = ([_latex(text) for text in line] for line in zip(*cells, strict=True))
    small = [[text and rf"{{\scriptsize {text}}}" for text in line] for line in extras if any(line)]
    return [" & ".join(line) + r" \\" for line in (values, *small)]


def as_latex(tables: Sequence[Table], warnings: Sequence[str]) -> str:
    """One float a table, to be \\input; wide ones shrink to the line."""
    lines = [r"% Needs \usepackage{booktabs,graphicx}.", *(f"% {printable(w)}" for w in warnings)]
    for table in tables:
        heading = " & ".join(_latex(column.title) for column in table.columns) + r" \\"
        body = [line for row in table.rows for line in _latex_row(table, row)]
        alignment = "".join("r" if numeric else "l" for numeric in table.numeric())
        lines += [
            "",
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{_latex(' '.join([table.title + '.', *table.notes]))}}}",
            rf"\label{{tab:{table.name}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignment}}}",
            *(r"\toprule", heading, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"
