"""A layout: where a puzzle's objects may stand, and how its panels are drawn."""

from typing import NamedTuple

LINE = 6
"""The type of a mesh's entities, after the five shapes."""
MESH_ROW = 2
"""A mesh's place among a puzzle's rule groups, however many components come before it."""
RAVENS_LINE_WIDTH = 3
_FEWEST_SLOTS = 9


class Slot(NamedTuple):
    """A place for one entity, in fractions of the panel."""

    y: float
    x: float
    side: float


class Component(NamedTuple):
    """A group of slots that follows its own four rules. Names are those of the original XML."""

    name: str
    layout: str
    slots: tuple[Slot, ...]
    sizes: range = range(6)
    colors: range = range(10)
    types: range = range(1, 6)
    angles: range = range(8)

    @property
    def levels(self) -> tuple[range, range, range]:
        """The levels that type, size and color may take."""
        return self.types, self.sizes, self.colors

    @property
    def is_mesh(self) -> bool:
        return self.types.start == LINE


_NEAR, _MIDDLE, _FAR = 0.08, 0.5, 0.92
MESH_LINES = (
    *((_NEAR, _NEAR, _MIDDLE, _NEAR), (_MIDDLE, _NEAR, _FAR, _NEAR)),
    (_MIDDLE, _NEAR, _MIDDLE, _MIDDLE),
    *((_FAR, _NEAR, _FAR, _MIDDLE), (_FAR, _MIDDLE, _FAR, _FAR)),
    (_MIDDLE, _MIDDLE, _FAR, _MIDDLE),
    *((_MIDDLE, _FAR, _FAR, _FAR), (_NEAR, _FAR, _MIDDLE, _FAR)),
    (_MIDDLE, _MIDDLE, _MIDDLE, _FAR),
    *((_NEAR, _MIDDLE, _NEAR, _FAR), (_NEAR, _NEAR, _NEAR, _MIDDLE)),
    (_NEAR, _MIDDLE, _MIDDLE, _MIDDLE),
)
"""The two ends (y, x, y, x) of each line: the left edge's halves and its spoke, then the same
for the bottom, right and top. Three slots on is a quarter turn anticlockwise."""
QUARTER_TURN = 3
MESH = Component(
    "Mesh",
    "Mesh_Layout",
    tuple(Slot((y0 + y1) / 2, (x0 + x1) / 2, 0) for y0, x0, y1, x1 in MESH_LINES),
    sizes=range(1),
    colors=range(1),
    types=range(LINE, LINE + 1),
    angles=range(1),
)


class Nuisances(NamedTuple):
    """Changes to the drawing that no rule depends on, in pixels of a 160×160 panel."""

    shift: int = 0
    """Each panel moves by up to this much along each axis."""
    margin: tuple[int, int] = (0, 0)
    """The least and the most blank border; a puzzle's panels share one."""
    line_width: tuple[int, int] = (RAVENS_LINE_WIDTH,) * 2
    """The least and the most, both odd."""


class Layout(NamedTuple):
    name: str
    short_name: str
    folder: str
    structure: str
    components: tuple[Component, ...]
    """One or two of shapes, then the mesh if there is one."""
    nuisances: Nuisances = Nuisances()

    @property
    def has_mesh(self) -> bool:
        return self.components[-1].is_mesh

    def with_mesh(self) -> "Layout":
        return self if self.has_mesh else self._replace(components=(*self.components, MESH))

    @property
    def slots(self) -> tuple[Slot, ...]:
        """The components' slots, one after another."""
        return tuple(slot for component in self.components for slot in component.slots)

    @property
    def spans(self) -> tuple[slice, ...]:
        """Where each component lies in `slots`."""
        spans, start = [], 0
        for component in self.components:
            spans.append(slice(start, start := start + len(component.slots)))
        return tuple(spans)

    @property
    def rows(self) -> list[int]:
        """Where each component lies in a puzzle's rules and uniform flags."""
        return [MESH_ROW if c.is_mesh else place for place, c in enumerate(self.components)]

    @property
    def rule_groups(self) -> int:
        """The length of a puzzle's rules and uniform flags, absent components included."""
        return MESH_ROW + self.has_mesh

    @property
    def entities_shape(self) -> tuple[int, int, int]:
        return 16, max(self.spans[-1].stop, _FEWEST_SLOTS), 4
