import math
from itertools import combinations

import numpy as np
import pytest

from ravenstream.errors import InputError
from ravenstream.raven.drawing import draw, silhouette
from ravenstream.raven.layouts import Nuisances
from ravenstream.raven.orders import PuzzleOptions, find_layout, read_layout
from ravenstream.raven.own_layouts import LayoutTable
from ravenstream.raven.random_layouts import random_layout
from ravenstream.raven.sampler import sample
from ravenstream.raven.symbols import CIRCLE
from ravenstream.raven.tasks import TASKS

CENTER = TASKS["center"]


def test_a_file_gives_a_layout_named_after_it(tmp_path):
    file = tmp_path / "diagonal.toml"
    file.write_text(
        "[[component]]\nslots = [[0.25, 0.25], [0.75, 0.75]]\nside = 0.5\nsizes = [1, 3]"
    )
    layout = find_layout(read_layout(file))
    assert (layout.name, layout.slots) == ("diagonal", ((0.25, 0.25, 0.5), (0.75, 0.75, 0.5)))
    assert layout.components[0].levels == (range(1, 6), range(1, 4), range(10))


@pytest.mark.parametrize(
    ("name", "component", "cause"),
    [
        ("own", {"slots": [[0.3, 0.3], [0.5, 0.5]]}, r"\[0.3, 0.3\] and \[0.5, 0.5\] overlap"),
        ("own", {"slots": [[0.1, 0.5]]}, "reaches beyond the panel"),
        ("own", {"slots": [[0.5, 0.5]] * 17}, "at most 16"),
        ("own", {"side": 0.05}, "side has 0.05"),
        ("own", {"side": math.nan}, "finite"),
        ("own", {"sizes": [4, 2]}, "runs backwards"),
        ("own", {"sides": 1}, "Did you mean 'side'"),
        ("Center", {}, "none of RAVEN's names"),
        ("../up", {}, "cannot be named"),
    ],
)
def test_a_bad_layout_is_refused(name, component, cause):
    with pytest.raises(InputError, match=cause):
        LayoutTable(name=name, components=[{"slots": [[0.5, 0.5]], "side": 0.4} | component])


@pytest.mark.parametrize("base", TASKS.values(), ids=TASKS)
def test_the_largest_objects_of_a_random_layout_share_no_pixel(base):
    layouts = [random_layout(base, seed) for seed in range(25)]
    assert len({layout.slots for layout in layouts}) == 25
    for layout in layouts:
        assert [c.levels for c in layout.components] == [c.levels for c in base.components]
        inner = layout.slots[base.structure == "Out_In" :]
        discs = [silhouette(slot, CIRCLE, 5, 3) for slot in inner]
        assert not any((one & other).any() for one, other in combinations(discs, 2))


def test_a_seed_fixes_a_random_layout():
    assert find_layout("cs@3") == PuzzleOptions(layout_seed=3).variant(CENTER).layout
    assert find_layout("center@3").slots == ((0.3567, 0.4716, 0.52),)


def ink_box(panel):
    rows, columns = (np.flatnonzero((panel < 128).any(axis=axis)) for axis in (1, 0))
    return np.array([rows[0], columns[0], rows[-1], columns[-1]])


def test_nuisances_move_shrink_and_thicken_the_same_symbols():
    circles = np.full((64, 9, 4), -1, np.int8)
    circles[:, 0] = (CIRCLE, 1, 0, 3)  # A white circle of radius 40.

    def drawn(**nuisances):
        return draw(CENTER._replace(nuisances=Nuisances(**nuisances)), circles)

    assert ink_box(drawn()[0]).tolist() == [39, 39, 121, 121]
    moves = np.array([ink_box(panel) for panel in drawn(shift=4)]) - [39, 39, 121, 121]
    assert (moves[:, :2] == moves[:, 2:]).all()
    assert set(moves.flat) == set(range(-4, 5))
    # 160 pixels and two margins of 40 are drawn at two thirds of their size.
    assert np.abs(ink_box(drawn(margin=(40, 40))[0]) - [53, 53, 107, 107]).max() <= 1
    for width in (1, 3, 5):
        assert (drawn(line_width=(width, width))[0, 80, :80] == 0).sum() == width
    shaken = CENTER._replace(nuisances=Nuisances(shift=4))
    assert np.array_equal(sample(shaken, 0)[0].entities, sample(CENTER, 0)[0].entities)


def test_lines_that_would_hide_the_color_are_refused():
    with pytest.raises(InputError, match="would hide the color"):
        PuzzleOptions(line_width=[1, 5]).variant(TASKS["out-in-grid"])
