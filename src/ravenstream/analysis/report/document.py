"""What a report says, apart from any file format. Every string in it is plain text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ravenstream.analysis.metrics import Floats
from ravenstream.analysis.significance import half_interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ABSENT = "–"


@dataclass(frozen=True)
class Number:
    value: float | None
    interval: float | None = None
    paper: float | None = None
    mark: str = ""

    @classmethod
    def mean(cls, values: Floats, paper: float | None = None, mark: str = "") -> "Number":
        """The mean of one value a run, with its 95% interval."""
        value = float(values.mean()) if len(values) else None
        return cls(value, half_interval(values), paper, mark)


Cell = str | Number


@dataclass(frozen=True)
class Column:
    key: str
    """Its name in a CSV file."""
    title: str
    spec: str = ".3f"
    """A format for numbers, or "p" for p-values."""

    def number(self, value: float | None) -> str:
        if value is None:
            return ABSENT
        if self.spec == "p":
            return "<0.001" if value < 0.001 else f"{value:.3f}"
        return format(value, self.spec).replace("-", "−")

    def parts(self, cell: Number) -> tuple[str, str, str]:
        """The value, its interval and the paper's value, as text; the last two may be empty."""
        spread = "" if cell.interval is None else f"± {self.number(cell.interval).lstrip('+')}"
        paper = "" if cell.paper is None else f"({self.number(cell.paper).removesuffix('.0')})"
        return self.number(cell.value) + cell.mark, spread, paper

    def text(self, cell: Cell) -> str:
        return cell if isinstance(cell, str) else " ".join(filter(None, self.parts(cell)))


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()
    shaded: bool = False
    """Its numbers are accuracies, to be coloured as a heat map."""

    def texts(self) -> list[list[str]]:
        return [[c.text(cell) for c, cell in zip(self.columns, r, strict=True)] for r in self.rows]

    def numeric(self) -> list[bool]:
        return [isinstance(cell, Number) for cell in self.rows[0]]


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    caption: str
    draw: Callable[["Figure"], None]
    """Called only if the format shows figures."""


@dataclass(frozen=True)
class HeatMaps:
    """Shaded tables side by side: real tables on a page, one figure in a PDF or PNG."""

    name: str
    title: str
    maps: Sequence[Table]


Part = Table | Chart | HeatMaps


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]
    text: Sequence[str] = ()
    folded: bool = False


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    warnings: Sequence[str]
    findings: Sequence[str]
    sections: Sequence[Section]
    headline: Sequence[tuple[str, str]] = ()

    @property
    def parts(self) -> list[Part]:
        return [part for section in self.sections for part in section.parts]

    @property
    def main_table(self) -> Table:
        return next(part for part in self.parts if isinstance(part, Table))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
