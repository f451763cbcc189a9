"""Three ways to make seven distractors from an answer.

Every change made here breaks a rule, and no two changes of one lineage undo each other, so a
distractor is wrong by construction.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from itertools import combinations
from operator import itemgetter
from typing import Any

from ravenstream.raven.context import ANGLES, Entity, Figure, Plan, openings
from ravenstream.raven.dice import Dice
from ravenstream.raven.drawing import extent
from ravenstream.raven.rules import CONSTANT, DISTRIBUTE_THREE, NUMBER, POSITION, TYPE
from ravenstream.raven.tasks import Component

Panel = tuple[Figure, ...]
Change = tuple[int, int]
"""A component's place in the panel, and one of its attributes."""
SlotSet = tuple[int, ...]


@cache
def looks(component: Component) -> dict[Entity, Entity]:
    """Type, size and color as the eye can tell them: sizes that round to one outline are one."""
    types, sizes, colors = component.levels
    side = component.slots[0].side
    return {
        (shape, size, color, angle): (shape, extent(side, shape, size), color)
        for shape in types
        for size in sizes
        for color in colors
        for angle in ANGLES
    }


def _appearance(plans: Sequence[Plan], panel: Panel) -> Hashable:
    return tuple(
        frozenset(zip(figure, map(looks(plan.component).get, figure.values()), strict=True))
        for plan, figure in zip(plans, panel, strict=True)
    )


@cache
def _slot_sets(total: int, count: int) -> list[SlotSet]:
    return list(combinations(range(total), count))


def _changes(plans: Sequence[Plan], panel: Panel) -> list[Change]:
    """What a distractor may change."""
    changes = []
    for place, (plan, figure) in enumerate(zip(plans, panel, strict=True)):
        total = len(plan.component.slots)
        if total > 1:
            changes.append((place, NUMBER))
        if plan.rules[0][1] != NUMBER and len(figure) < total:
            changes.append((place, POSITION))
        for (kind, attribute, _), levels in zip(plan.rules[1:], plan.component.levels, strict=True):
            if len(levels) > 1 and (kind != CONSTANT or plan.persistent):
                changes.append((place, attribute))
    return changes


def _replaced(panel: Panel, place: int, figure: Figure) -> Panel:
    return (*panel[:place], figure, *panel[place + 1 :])


def _relevelled(figure: Figure, attribute: int, levels: Sequence[int]) -> Figure:
    at = attribute - TYPE
    return {
        slot: (*entity[:at], level, *entity[at + 1 :])
        for (slot, entity), level in zip(figure.items(), levels, strict=True)
    }


def _only_swaps(plan: Plan, attribute: int, old: Figure, new: Figure) -> bool:
    """Whether entities merely trade values, which nobody can tell when they also trade slots."""
    if plan.rules[0][:2] != (DISTRIBUTE_THREE, POSITION):
        return False
    at, look = attribute - TYPE, looks(plan.component)
    views: tuple[Callable[[Entity], Any], ...] = (itemgetter(at), look.get)
    return any(sorted(map(view, old.values())) == sorted(map(view, new.values())) for view in views)


class _Changer:
    """Makes single changes to one panel, and never the same one twice."""

    def __init__(self, dice: Dice, plans: Sequence[Plan], panel: Panel) -> None:
        self.dice, self.plans, self.panel = dice, plans, panel
        self._used: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
        for place, figure in enumerate(panel):
            self._used[place, len(figure)].add(tuple(sorted(figure)))

    def open_counts(self, place: int, room: int = 1) -> list[int]:
        """The other counts that still have `room` unused slot sets."""
        total = len(self.plans[place].component.slots)
        return [
            count
            for count in range(1, total + 1)
            if count != len(self.panel[place]) and self._sets_left(place, count) >= room
        ]

    def _sets_left(self, place: int, count: int) -> int:
        total = len(self.plans[place].component.slots)
        return len(_slot_sets(total, count)) - len(self._used[place, count])

    def _try_slots(self, place: int, count: int) -> list[int] | None:
        slots = self.dice.pick(_slot_sets(len(self.plans[place].component.slots), count))
        if slots in self._used[place, count]:
            return None
        self._used[place, count].add(slots)
        return self.dice.some(slots, count)

    def slots(self, place: int, count: int) -> list[int]:
        """An unused slot set, in random order."""
        while not (slots := self._try_slots(place, count)):
            pass
        return slots

    def levels(self, place: int, attribute: int, *, shared: bool) -> list[int] | None:
        """A new level for each entity, or None when they have had them all."""
        at, figure = attribute - TYPE, self.panel[place]
        levels = self.plans[place].component.levels[at]
        drawn = []
        for slot, entity in figure.items():
            used = self._used[place, attribute, slot]
            left = [level for level in levels if level != entity[at] and level not in used]
            if not left:
                return None
            drawn.append(self.dice.pick(left))
            used.add(drawn[-1])
            if shared:
                return drawn * len(figure)
        return drawn

    def change(self, place: int, attribute: int) -> Panel | None:
        """RAVEN's change of one attribute, or None when its values are used up."""
        plan, figure, pick = self.plans[place], self.panel[place], self.dice.pick
        if attribute == NUMBER:
            if not (counts := self.open_counts(place)):
                return None
            # A repeat redraws the count too, as in the original: counts so repeat less often.
            while not (slots := self._try_slots(place, pick(counts))):
                pass
            types, sizes, colors = map(openings, plan.rules[1:], plan.component.levels)
            new: Figure = {
                slot: (pick(types), pick(sizes), pick(colors), pick(ANGLES)) for slot in slots
            }
        elif attribute == POSITION:
            if not self._sets_left(place, len(figure)):
                return None
            new = dict(zip(self.slots(place, len(figure)), figure.values(), strict=True))
        else:
            if not (levels := self.levels(place, attribute, shared=False)):
                return None
            new = _relevelled(figure, attribute, levels)
            if _only_swaps(plan, attribute, figure, new):
                return self.change(place, attribute)
        return _replaced(self.panel, place, new)


def raven(dice: Dice, plans: Sequence[Plan], answer: Panel) -> list[Panel]:
    """Each distractor differs from the answer in one attribute (Zhang et al., 2019)."""
    changer, changes = _Changer(dice, plans, answer), _changes(plans, answer)
    found = {_appearance(plans, answer): answer}
    while len(found) < 8:
        change = dice.pick(changes)
        if panel := changer.change(*change):
            found.setdefault(_appearance(plans, panel), panel)
        else:
            changes.remove(change)
    return list(found.values())


def fair(dice: Dice, plans: Sequence[Plan], answer: Panel) -> list[Panel]:
    """Each distractor differs in one attribute from any earlier candidate (Benny et al., 2021)."""
    tree: list[tuple[Panel, tuple[int, ...]]] = [(answer, ())]
    seen = {_appearance(plans, answer)}
    while len(tree) < 8:
        parent, changed = dice.pick(tree)
        changes = [change for change in _changes(plans, parent) if change[1] not in changed]
        if not changes:
            continue
        place, attribute = dice.pick(changes)
        panel = _Changer(dice, plans, parent).change(place, attribute)
        if panel and (appearance := _appearance(plans, panel)) not in seen:
            seen.add(appearance)
            tree.append((panel, (*changed, attribute)))
    return [panel for panel, _ in tree]


def impartial(dice: Dice, plans: Sequence[Plan], answer: Panel) -> list[Panel]:
    """Every combination of up to three changes, so that no value stands out (Hu et al., 2021)."""
    changes = _changes(plans, answer)
    chosen = sorted(dice.some(changes, min(3, len(changes))), key=lambda c: c[1] == NUMBER)
    while True:
        changer, panels = _Changer(dice, plans, answer), [answer]
        for place, attribute in chosen:
            if attribute == NUMBER:
                panels = _with_other_counts(changer, place, panels)
            else:
                change = _one_value(changer, place, attribute)
                panels += [_replaced(panel, place, change(panel[place])) for panel in panels]
        # Drawing the whole set again, rather than one twin, keeps it symmetric.
        if len({_appearance(plans, panel) for panel in panels}) == 8:
            return panels


def _one_value(changer: _Changer, place: int, attribute: int) -> Callable[[Figure], Figure]:
    """One new value, as a function that gives it to any candidate."""
    plan, figure = changer.plans[place], changer.panel[place]
    if attribute == POSITION:
        slots = changer.slots(place, len(figure))
        return lambda old: dict(zip(slots, old.values(), strict=True))
    shared = plan.uniform or plan.rules[1 + attribute - TYPE][0] != CONSTANT
    while True:
        fresh = _Changer(changer.dice, changer.plans, changer.panel)
        levels = fresh.levels(place, attribute, shared=shared) or []
        if not _only_swaps(plan, attribute, figure, _relevelled(figure, attribute, levels)):
            return lambda old: _relevelled(old, attribute, levels)


def _with_other_counts(changer: _Changer, place: int, panels: list[Panel]) -> list[Panel]:
    """Fill the set up to eight with copies of all `panels` at one new count after another."""
    dice, held = changer.dice, len(changer.panel[place])
    branches = list(dict.fromkeys(tuple(panel[place]) for panel in panels))
    filled = list(panels)
    used: set[int] = set()
    while len(filled) < 8:
        counts = changer.open_counts(place, room=len(branches))
        if used.issuperset(counts):
            used.clear()
        used.add(count := dice.pick([count for count in counts if count not in used]))
        kept = [*range(held)] * (count // held) + dice.some(range(held), count % held)
        slots = {branch: changer.slots(place, count) for branch in branches}
        for panel in panels:
            entities = list(panel[place].values())
            figure = dict(zip(slots[tuple(panel[place])], (entities[i] for i in kept), strict=True))
            filled.append(_replaced(panel, place, figure))
    return filled


STYLES = {"impartial": impartial, "raven": raven, "fair": fair}
"""Each returns eight panels of distinct appearance, the answer first."""
