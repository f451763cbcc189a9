from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ravenstream.errors import InputError
from ravenstream.raven import rules as r
from ravenstream.raven.allowed import AllowedRules
from ravenstream.raven.candidates import STYLES
from ravenstream.raven.checker import fitting_candidates
from ravenstream.raven.drawing import draw
from ravenstream.raven.own_layouts import LayoutTable
from ravenstream.raven.sampler import check_possible, sample
from ravenstream.raven.seeded import SeededRandom
from ravenstream.raven.tasks import TASKS


def drawn_rules(task, count=400, **asked):
    allowed, random = AllowedRules.of(**asked), SeededRandom("test")
    return np.array([[g.rules for g in allowed.draw(random, TASKS[task])] for _ in range(count)])


def options(rules):
    return set(map(tuple, rules[..., :2].reshape(-1, 2).tolist()))


def test_a_table_restricts_only_the_attributes_that_it_names():
    asked = {"Colour": ["progression", "Distribute Three"], "position": "arithmetic"}
    rules = drawn_rules("2x2-grid", rules=asked)
    assert options(rules[:, 0, 0]) == {(r.ARITHMETIC, r.POSITION)}
    assert set(rules[:, 0, 2, 0]) == {0, 1, 2, 3}
    assert set(rules[:, 0, 3, 0]) == {r.PROGRESSION, r.DISTRIBUTE_THREE}


def test_puzzles_about_a_rule_have_raven_s_odds_given_that_they_have_it():
    # Size and color are each constant or arithmetic with equal chance, and not both constant.
    kinds = Counter(
        map(tuple, drawn_rules("center", 3000, rules="arithmetic")[:, 0, :, 0].tolist())
    )
    assert set(kinds) == {(0, 0, 2, 0), (0, 0, 0, 2), (0, 0, 2, 2)}
    assert all(900 < count < 1100 for count in kinds.values())


def test_only_the_attributes_that_are_named_change():
    rules = drawn_rules("3x3-grid", rules="progression,arithmetic", attributes="number")
    assert options(rules[:, 0, 0]) == {(r.PROGRESSION, r.NUMBER), (r.ARITHMETIC, r.NUMBER)}
    assert not rules[:, 0, 1:, 0].any()


def test_what_cannot_vary_in_one_component_is_constant_there():
    rules = drawn_rules("out-in-grid", rules={"color": "arithmetic", "number": "progression"})
    assert (set(rules[:, 0, [0, 3], 0].flat), set(rules[:, 1, 3, 0])) == ({0}, {r.ARITHMETIC})


def test_a_selection_keeps_what_could_have_been_drawn():
    task = TASKS["out-in-center"]
    rules = drawn_rules(task.name)
    met = AllowedRules.of({"color": "progression"}).are_met(rules, task)
    assert met.tolist() == (rules[:, 1, 3, 0] == r.PROGRESSION).tolist()
    kinds = [set(one[..., 0].flat) for one in rules]
    met = AllowedRules.of("arithmetic").are_met(rules, task)
    assert met.tolist() == [found == {r.CONSTANT, r.ARITHMETIC} for found in kinds]
    assert met.any()


def one_component(slots=1, **levels):
    places = [[0.5, 0.14 + 0.24 * k] for k in range(slots)]
    return LayoutTable(name="own", components=[{"slots": places, "side": 0.24, **levels}]).layout()


@pytest.mark.parametrize(
    ("task", "asked", "cause"),
    [
        ("center", {"rules": {"type": "arithmetic"}}, "no arithmetic on type"),
        ("center", {"rules": {"number": "progression"}}, "number and position cannot vary"),
        ("center", {"attributes": "position"}, "none of the rules asked for is possible"),
        ("center", {"rules": "arithmetic", "attributes": "type"}, "none of the rules"),
        ("center", {"rules": {"size": "progression"}, "attributes": "color"}, "No rule on size"),
        ("center", {"rules": "progresion"}, "Did you mean 'progression'"),
        ("center", {"rules": {"size": []}}, "empty"),
        ("center", {"rules": 3}, "Unknown rule '3'"),
        ("out-in-center", {"rules": {"size": "arithmetic"}}, "Out component has too few sizes"),
        (one_component(2), {"rules": {"position": "distribute-three"}}, "too few slots"),
        (one_component(sizes=2, colors=4), {"rules": "constant"}, "eight distinct candidates"),
        (
            one_component(sizes=2),
            {"rules": {"type": "progression", "color": "progression"}},
            "81,536",
        ),
    ],
)
def test_an_impossible_request_is_refused_with_the_reason(task, asked, cause):
    with pytest.raises(InputError, match=cause):
        count = 100_000 if cause == "81,536" else 10
        check_possible(TASKS.get(task, task), AllowedRules.of(**asked), "impartial", count)


KINDS = st.lists(st.sampled_from(r.RULE_KINDS), min_size=1, max_size=3)


@given(
    st.builds(
        one_component,
        st.integers(1, 4),
        sizes=st.sampled_from([3, [2, 3], [1, 3], [0, 5]]),
        colors=st.sampled_from([9, [0, 1], [0, 2], [0, 9]]),
    ),
    st.dictionaries(st.sampled_from(r.RULE_ATTRIBUTES[1:]), KINDS, max_size=2),
    st.sampled_from(list(STYLES)),
    st.booleans(),
)
def test_any_request_is_refused_or_gives_sound_puzzles(layout, rules, answers, mesh):
    layout = layout.with_mesh() if mesh else layout
    try:
        check_possible(layout, allowed := AllowedRules.of(rules), answers, 10)
    except InputError:
        return
    for number in range(10):
        symbols, target = sample(layout, number, answers, 0, allowed)
        assert fitting_candidates(symbols) == [target]
        assert allowed.are_met(symbols.rules[None], layout).all()
        assert len({panel.tobytes() for panel in draw(layout, symbols.entities)[8:]}) == 8
