"""Single changes to a panel. Each breaks a rule, so a distractor is wrong by construction."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from itertools import combinations
from operator import itemgetter
from typing import Any

from ravenstream.raven.appearance import Panel, looks
from ravenstream.raven.context import Entity, Figure, RuleGroup, openings
from ravenstream.raven.rules import CONSTANT, DISTRIBUTE_THREE, NUMBER, POSITION, TYPE
from ravenstream.raven.seeded import SeededRandom

Change = tuple[int, int]
"""A component's place in the panel, and one of its attributes."""
SlotSet = tuple[int, ...]

MOST_TRIES = 200


class ExhaustedError(Exception):
    """The rules that were drawn leave too little to choose from."""


@cache
def _slot_sets(total: int, count: int) -> list[SlotSet]:
    return list(combinations(range(total), count))


def possible_changes(groups: Sequence[RuleGroup], panel: Panel) -> list[Change]:
    """What a distractor may change."""
    changes = []
    for place, (group, figure) in enumerate(zip(groups, panel, strict=True)):
        total = len(group.component.slots)
        if total > 1:
            changes.append((place, NUMBER))
        if group.rules[0][1] != NUMBER and len(figure) < total:
            changes.append((place, POSITION))
        for (kind, attribute, _), levels in zip(
            group.rules[1:], group.component.levels, strict=True
        ):
            if len(levels) > 1 and (kind != CONSTANT or group.persistent):
                changes.append((place, attribute))
    return changes


def replaced(panel: Panel, place: int, figure: Figure) -> Panel:
    return (*panel[:place], figure, *panel[place + 1 :])


def relevelled(figure: Figure, attribute: int, levels: Sequence[int]) -> Figure:
    at = attribute - TYPE
    return {
        slot: (*entity[:at], level, *entity[at + 1 :])
        for (slot, entity), level in zip(figure.items(), levels, strict=True)
    }


def only_swaps(group: RuleGroup, attribute: int, old: Figure, new: Figure) -> bool:
    """Whether entities merely trade values, which nobody can tell when they also trade slots."""
    if group.rules[0][:2] != (DISTRIBUTE_THREE, POSITION):
        return False
    at, look = attribute - TYPE, looks(group.component)
    views: tuple[Callable[[Entity], Any], ...] = (itemgetter(at), look.get)
    return any(sorted(map(view, old.values())) == sorted(map(view, new.values())) for view in views)


class Changer:
    """Makes single changes to one panel, and never the same one twice."""

    def __init__(self, random: SeededRandom, groups: Sequence[RuleGroup], panel: Panel) -> None:
        self.random, self.groups, self.panel = random, groups, panel
        self._used: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
        for place, figure in enumerate(panel):
            self._used[place, len(figure)].add(tuple(sorted(figure)))

    def open_counts(self, place: int, room: int = 1) -> list[int]:
        """The other counts that still have `room` unused slot sets."""
        total = len(self.groups[place].component.slots)
        return [
            count
            for count in range(1, total + 1)
            if count != len(self.panel[place]) and self._sets_left(place, count) >= room
        ]

    def _sets_left(self, place: int, count: int) -> int:
        total = len(self.groups[place].component.slots)
        return len(_slot_sets(total, count)) - len(self._used[place, count])

    def _try_slots(self, place: int, count: int) -> list[int] | None:
        slots = self.random.pick(_slot_sets(len(self.groups[place].component.slots), count))
        if slots in self._used[place, count]:
            return None
        self._used[place, count].add(slots)
        return self.random.some(slots, count)

    def slots(self, place: int, count: int) -> list[int]:
        """An unused slot set, in random order."""
        if not self._sets_left(place, count):
            raise ExhaustedError
        while not (slots := self._try_slots(place, count)):
            pass
        return slots

    def levels(self, place: int, attribute: int, *, shared: bool) -> list[int] | None:
        """A new level for each entity, or None when they have had them all."""
        at, figure = attribute - TYPE, self.panel[place]
        levels = self.groups[place].component.levels[at]
        drawn = []
        for slot, entity in figure.items():
            used = self._used[place, attribute, slot]
            left = [level for level in levels if level != entity[at] and level not in used]
            if not left:
                return None
            drawn.append(self.random.pick(left))
            used.add(drawn[-1])
            if shared:
                return drawn * len(figure)
        return drawn

    def change(self, place: int, attribute: int) -> Panel | None:
        """RAVEN's change of one attribute, or None when its values are used up."""
        group, figure, pick = self.groups[place], self.panel[place], self.random.pick
        if attribute == NUMBER:
            if not (counts := self.open_counts(place)):
                return None
            # A repeat redraws the count too, as in the original: counts so repeat less often.
            while not (slots := self._try_slots(place, pick(counts))):
                pass
            types, sizes, colors = map(openings, group.rules[1:], group.component.levels)
            angles = group.component.angles
            new: Figure = {
                slot: (pick(types), pick(sizes), pick(colors), pick(angles)) for slot in slots
            }
        elif attribute == POSITION:
            if not self._sets_left(place, len(figure)):
                return None
            new = dict(zip(self.slots(place, len(figure)), figure.values(), strict=True))
        else:
            if not (levels := self.levels(place, attribute, shared=False)):
                return None
            new = relevelled(figure, attribute, levels)
            if only_swaps(group, attribute, figure, new):
                return self.change(place, attribute)
        return replaced(self.panel, place, new)
