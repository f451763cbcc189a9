"""RAVEN's `.xml` files, which give the symbols of the `.npz` of the same name."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from ravenstream.data.readers.entries import Entry, reading
from ravenstream.data.readers.reader import Description, Reader, Step, Work
from ravenstream.raven.annotation import from_xml


def _describe(entry: Entry) -> Description:
    with reading(entry, "XML"):
        return Description(entry.name, from_xml(entry.read()))


class XmlReader(Reader):
    @staticmethod
    def companions(file: Path) -> Iterable[str]:
        pair = (file.with_suffix(suffix) for suffix in (".npz", ".xml"))
        return [other.name for other in pair if other.exists()]

    def take(self, entry: Entry) -> Work:
        if self.context.needs_targets:
            yield Step(partial(_describe, entry), entry.size)
