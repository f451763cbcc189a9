"""Three ways to make seven distractors from an answer.

No two changes of one lineage undo each other, so every distractor breaks a rule.
"""

from collections.abc import Callable, Sequence

from ravenstream.raven.appearance import Panel, appearance
from ravenstream.raven.changes import (
    MOST_TRIES,
    Change,
    Changer,
    ExhaustedError,
    only_swaps,
    possible_changes,
    relevelled,
    replaced,
)
from ravenstream.raven.context import Figure, RuleGroup
from ravenstream.raven.rules import CONSTANT, NUMBER, POSITION, TYPE
from ravenstream.raven.seeded import SeededRandom


def raven(random: SeededRandom, groups: Sequence[RuleGroup], answer: Panel) -> list[Panel]:
    """Each distractor differs from the answer in one attribute (Zhang et al., 2019)."""
    changer, changes = Changer(random, groups, answer), possible_changes(groups, answer)
    found = {appearance(groups, answer): answer}
    while len(found) < 8:
        if not changes:
            raise ExhaustedError
        change = random.pick(changes)
        if panel := changer.change(*change):
            found.setdefault(appearance(groups, panel), panel)
        else:
            changes.remove(change)
    return list(found.values())


def fair(random: SeededRandom, groups: Sequence[RuleGroup], answer: Panel) -> list[Panel]:
    """Each distractor differs in one attribute from any earlier candidate (Benny et al., 2021)."""
    tree: list[tuple[Panel, tuple[int, ...]]] = [(answer, ())]
    seen = {appearance(groups, answer)}
    for _ in range(MOST_TRIES):
        parent, changed = random.pick(tree)
        changes = [
            change for change in possible_changes(groups, parent) if change[1] not in changed
        ]
        if not changes:
            continue
        place, attribute = random.pick(changes)
        panel = Changer(random, groups, parent).change(place, attribute)
        if panel and (look := appearance(groups, panel)) not in seen:
            seen.add(look)
            tree.append((panel, (*changed, attribute)))
        if len(tree) == 8:
            return [panel for panel, _ in tree]
    raise ExhaustedError


def impartial(random: SeededRandom, groups: Sequence[RuleGroup], answer: Panel) -> list[Panel]:
    """Every combination of up to three changes, so that no value stands out (Hu et al., 2021)."""
    chosen = sorted(_three_changes(random, groups, answer), key=lambda c: c[1] == NUMBER)
    for _ in range(MOST_TRIES):
        changer, panels = Changer(random, groups, answer), [answer]
        for place, attribute in chosen:
            # Each change doubles the set, and the last takes as many values as it needs to fill it.
            size = 8 if (place, attribute) == chosen[-1] else 2 * len(panels)
            fill = _with_other_counts if attribute == NUMBER else _with_other_values
            panels = fill(changer, (place, attribute), panels, size)
        # Drawing the whole set again, rather than one twin, keeps it symmetric.
        if len({appearance(groups, panel) for panel in panels}) == 8:
            return panels
    raise ExhaustedError


def _three_changes(
    random: SeededRandom, groups: Sequence[RuleGroup], answer: Panel
) -> list[Change]:
    """In I-RAVEN-Mesh, one or two of them are always the mesh's."""
    changes = possible_changes(groups, answer)
    of_mesh = [change for change in changes if groups[change[0]].component.is_mesh]
    if not of_mesh or len(changes) <= 3:
        return random.some(changes, min(3, len(changes)))
    chosen = random.some(of_mesh, random.pick(range(1, len(of_mesh) + 1)))
    chosen += random.some(changes[: -len(of_mesh)], 3 - len(chosen))
    return random.some(chosen, 3)


def _with_other_values(
    changer: Changer, change: Change, panels: list[Panel], size: int
) -> list[Panel]:
    """Fill the set up to `size` with copies of all `panels` at one new value after another."""
    place, filled = change[0], list(panels)
    while len(filled) < size:
        give = _one_value(changer, *change)
        filled += [replaced(panel, place, give(panel[place])) for panel in panels]
    return filled


def _one_value(changer: Changer, place: int, attribute: int) -> Callable[[Figure], Figure]:
    """One new value, as a function that gives it to any candidate."""
    group, figure = changer.groups[place], changer.panel[place]
    if attribute == POSITION:
        slots = changer.slots(place, len(figure))
        return lambda old: dict(zip(slots, old.values(), strict=True))
    shared = group.uniform or group.rules[1 + attribute - TYPE][0] != CONSTANT
    for _ in range(MOST_TRIES):
        fresh = Changer(changer.random, changer.groups, changer.panel)
        levels = fresh.levels(place, attribute, shared=shared) or []
        if not only_swaps(group, attribute, figure, relevelled(figure, attribute, levels)):
            return lambda old: relevelled(old, attribute, levels)
    raise ExhaustedError


def _with_other_counts(
    changer: Changer, change: Change, panels: list[Panel], size: int
) -> list[Panel]:
    """The same for number, where panels that differ in position must go on differing."""
    place = change[0]
    random, held = changer.random, len(changer.panel[place])
    branches = list(dict.fromkeys(tuple(panel[place]) for panel in panels))
    filled = list(panels)
    used: set[int] = set()
    while len(filled) < size:
        if not (counts := changer.open_counts(place, room=len(branches))):
            raise ExhaustedError
        if used.issuperset(counts):
            used.clear()
        used.add(count := random.pick([count for count in counts if count not in used]))
        kept = [*range(held)] * (count // held) + random.some(range(held), count % held)
        slots = {branch: changer.slots(place, count) for branch in branches}
        for panel in panels:
            entities = list(panel[place].values())
            figure = dict(zip(slots[tuple(panel[place])], (entities[i] for i in kept), strict=True))
            filled.append(replaced(panel, place, figure))
    return filled


STYLES = {"impartial": impartial, "raven": raven, "fair": fair}
"""Each returns eight panels of distinct appearance, the answer first."""
