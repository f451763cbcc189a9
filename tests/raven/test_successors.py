import numpy as np
import pytest

from ravenstream.raven import rules as r
from ravenstream.raven.annotation import from_xml
from ravenstream.raven.candidates import STYLES
from ravenstream.raven.checker import fitting_candidates
from ravenstream.raven.drawing import draw
from ravenstream.raven.meta_arrays import rules_from_meta_matrix, successors_meta_arrays
from ravenstream.raven.orders import PuzzleOptions
from ravenstream.raven.sampler import sample
from ravenstream.raven.seeded import SeededRandom
from ravenstream.raven.symbols import Symbols
from ravenstream.raven.tasks import TASKS

CENTER_WITH_MESH = TASKS["center"].with_mesh()
LINES = {"position": 0, "type": 1, "size": 2, "color": 3}


@pytest.mark.parametrize(
    ("regime", "kept"),
    [
        *((name, dict.fromkeys(name.split("-"), r.CONSTANT)) for name in LINES),
        ("color-size", {"color": r.CONSTANT, "size": r.CONSTANT}),
        ("ColorType", {"color": r.CONSTANT, "type": r.CONSTANT}),
        ("size-type", {"size": r.CONSTANT, "type": r.CONSTANT}),
        ("color-progression", {"color": r.PROGRESSION}),
        ("color-arithmetic", {"color": r.ARITHMETIC}),
        ("color-distributethree", {"color": r.DISTRIBUTE_THREE}),
    ],
)
def test_a_regime_trains_on_its_kept_rule_and_tests_on_all_others(regime, kept):
    task, random = TASKS["out-in-grid"], SeededRandom(regime)
    variant = PuzzleOptions(benchmark=f"a-i-raven/{regime}").variant(task)
    train, test = (
        np.array([allowed.draw(random, task)[1].rules for _ in range(100)])[..., 0]
        for allowed in variant[1:]
    )
    for name, line in LINES.items():
        every = {0, 1, 3} if name == "type" else {0, 1, 2, 3}
        expected = ({kept[name]}, every - {kept[name]}) if name in kept else (every, every)
        assert (set(train[:, line]), set(test[:, line])) == expected


def test_a_mesh_turns_a_quarter_anticlockwise():
    row = [{0, 11}, {3, 2}, {6, 5}]
    entities = np.full(CENTER_WITH_MESH.entities_shape, -1, np.int8)
    entities[:, 0] = (1, 0, 0, 3)
    for panel, lines in enumerate([*row * 3, *[{4, 3}] * 6, {0, 11}]):
        entities[panel, [1 + line for line in lines]] = (6, 0, 0, 0)
    rules = np.array([[(0, 0, 0), (0, 3, 0), (0, 4, 0), (0, 5, 0)]] * 3, np.int8)
    rules[1], rules[2, 0] = r.NO_RULE, (r.PROGRESSION, r.POSITION, 2)
    puzzle = Symbols(CENTER_WITH_MESH, entities, rules, np.array([0, -1, 0], np.int8))
    assert puzzle.is_in_grammar()
    assert fitting_candidates(puzzle) == [0]
    # Points on the lines 0, 11, 3 and 2.
    middles = draw(CENTER_WITH_MESH, entities)[:2, [46, 30, 147, 80], [12, 80, 46, 30]]
    assert middles.tolist() == [[0, 0, 255, 255], [255, 255, 0, 0]]


@pytest.mark.parametrize("answers", STYLES)
@pytest.mark.parametrize("name", ["center", "out-in-grid"])
def test_mesh_puzzles_have_eight_images_of_which_one_fits(name, answers):
    task = TASKS[name].with_mesh()
    for number in range(120):
        symbols, target = sample(task, number, answers)
        assert fitting_candidates(symbols) == [target]
        assert len({panel.tobytes() for panel in draw(task, symbols.entities[8:])}) == 8
        if answers == "impartial":
            assert len({mesh.tobytes() for mesh in symbols.entities[8:, -12:]}) > 1


def test_the_successors_files_are_read_drawn_and_described_as_they_are(reference):
    files = [*reference.glob("files/i-raven-mesh/*/*.xml"), *reference.glob("files/a-i-*/*/*.xml")]
    assert len(files) == 18
    for file in files:
        symbols, arrays = from_xml(file.read_bytes()), np.load(file.with_suffix(".npz"))
        assert fitting_candidates(symbols) == [arrays["target"]]
        assert np.abs(draw(symbols.task, symbols.entities).astype(int) - arrays["image"]).max() <= 8
        assert (rules_from_meta_matrix(arrays["meta_matrix"]) == symbols.rules)[..., :2].all()
        for key, ours in successors_meta_arrays(symbols, int(arrays["target"])).items():
            # Beside a change of number, other changes cannot all be seen.
            rows = ours[:, 0] == 0 if key == "meta_answer_mods" else slice(None)
            assert np.array_equal(ours[rows], arrays[key][rows]), (file, key)
