"""From symbols to a store's records."""

from ravenstream.data.panels import as_panels
from ravenstream.data.store import Record
from ravenstream.raven.drawing import draw
from ravenstream.raven.symbols import Symbols, split_of


def drawn_record(symbols: Symbols, target: int, number: int) -> Record:
    panels = as_panels(draw(symbols.task, symbols.entities))
    return Record.of(panels, symbols.task.name, split_of(number), target, number, symbols=symbols)
