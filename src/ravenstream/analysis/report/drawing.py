"""How figures look, and how they become bytes. Matplotlib is imported only to draw."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from ravenstream.analysis.report.document import Chart, HeatMaps, Number, Table
from ravenstream.text import printable

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDTH = 10.0
MUTED = "#667085"
# Okabe and Ito's colours, which colour-blind readers can tell apart, and four more.
_PALETTE = "0072b2 e69f00 009e73 cc79a7 56b4e9 8c6d31 d55e00 333333 7b52ab 9aa0a6".split()  # noqa: SIM905
# Light enough throughout for dark text.
_HEAT = np.array([(255, 255, 238), (214, 239, 185), (135, 209, 190), (66, 160, 216)])
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a dollar in a user's name is a dollar
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "ravenstream",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "figure.labelsize": "medium",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#e6e9ee",
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.handlelength": 2.6,
}


def colour(place: int) -> str:
    return "#" + _PALETTE[place % len(_PALETTE)]


def heat(accuracy: float) -> str:
    """The fill colour for an accuracy."""
    stops = np.linspace(0, 1, len(_HEAT))
    fill = bytes(round(np.interp(accuracy, stops, channel)) for channel in _HEAT.T)
    return f"#{fill.hex()}"


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(printable(text), width, break_on_hyphens=False)


def panels(
    figure: "Figure", number: int, across: int, height: float, shared: bool = False
) -> list["Axes"]:
    across = min(across, number)
    down = -(-number // across)
    figure.set_size_inches(WIDTH, max(3, height * down + 0.5))
    grid = list(figure.subplots(down, across, sharex=shared, sharey=shared, squeeze=False).flat)
    for place in range(number, len(grid)):
        grid[place].remove()
        grid[place - across].tick_params(labelbottom=True)
    return grid[:number]


def add_legend(
    figure: "Figure", entries: Sequence[tuple["Artist", str]], below: bool = False
) -> None:
    """A legend outside the axes; the figure grows to hold it."""
    labels = [wrapped(label, 62 if below else 46) for _, label in entries]
    columns = 2 if below else 1
    needed = 0.2 * sum(label.count("\n") + 1 for label in labels) / columns + 0.3
    height = figure.get_figheight()
    figure.set_figheight(height + needed - 0.6 if below else max(height, needed))
    place: Any = "outside lower center" if below else "outside right upper"
    # Matplotlib hides a label that starts with an underscore, so the texts are set afterwards.
    legend = figure.legend([a for a, _ in entries], ["-"] * len(entries), loc=place, ncols=columns)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


def _draw_heat_map(axes: "Axes", table: Table) -> None:
    from matplotlib.patches import Rectangle

    for y, (_, *cells) in enumerate(table.rows):
        for x, cell in enumerate(cells):
            if isinstance(cell, Number) and cell.value is not None:
                fill = heat(cell.value)
                box = Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=fill, edgecolor="white")
                axes.add_artist(box).set_in_layout(False)
                text = table.columns[x + 1].text(cell)
                axes.text(x, y, text, ha="center", va="center", in_layout=False)
    across = [wrapped(column.title, 24) for column in table.columns[1:]]
    axes.set_xticks(range(len(across)), across, rotation=35, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(table.rows)), [wrapped(str(row[0]), 24) for row in table.rows])
    axes.set(xlim=(-0.5, len(across) - 0.5), ylim=(len(table.rows) - 0.5, -0.5), frame_on=False)
    axes.set(title=table.title, ylabel=table.columns[0].title)
    axes.tick_params(length=0)
    axes.grid(False)


@contextmanager
def _drawn(part: Chart | HeatMaps) -> Iterator["Figure"]:
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(WIDTH, 3.9), layout="constrained")
        if isinstance(part, Chart):
            part.draw(figure)
        else:
            grid = panels(figure, len(part.maps), across=2, height=3.7)
            for axes, table in zip(grid, part.maps, strict=True):
                _draw_heat_map(axes, table)
            figure.suptitle(wrapped(part.title, 100))
        yield figure


def as_svg(part: Chart) -> bytes:
    with _drawn(part) as figure, io.BytesIO() as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text
        figure.savefig(file, format="svg", metadata={"Date": None})
        return file.getvalue()


def as_png(part: Chart | HeatMaps) -> bytes:
    with _drawn(part) as figure, io.BytesIO() as file:
        figure.savefig(file, format="png", dpi=200)
        return file.getvalue()


def as_pdf(parts: Sequence[Chart | HeatMaps]) -> bytes:
    """A figure a page."""
    import matplotlib
    from matplotlib.backends.backend_pdf import PdfPages

    file = io.BytesIO()
    # Fonts are embedded as the file closes, so the style must outlast the figures.
    with matplotlib.rc_context(_STYLE), PdfPages(file, metadata={"CreationDate": None}) as pages:
        for part in parts:
            with _drawn(part) as figure:
                pages.savefig(figure)
    return file.getvalue()
