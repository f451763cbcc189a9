import json

import numpy as np
import pytest
from PIL import Image

import ravenstream as rs
from ravenstream.inference.trained_model import PRETRAINED
from ravenstream.raven.drawing import draw


@pytest.mark.parametrize("drawing", [{"layout_seed": 99}, {"benchmark": "i-raven-mesh"}], ids=str)
def test_the_shipped_weights_solve_puzzles_that_they_never_met(drawing):
    assert PRETRAINED.stat().st_size < 1e6
    puzzles = rs.generate(10, seed=99, **drawing)
    assert rs.load_model("pretrained").evaluate(puzzles, "all")["accuracy"] > 0.85


def test_they_solve_a_folder_of_pictures_with_margins(command, tmp_path):
    puzzles = rs.generate(1, seed=99, tasks=["2x2-grid"])
    symbols = next(puzzles.symbols())
    names = [*(f"q{k}" for k in range(8)), *"ABCDEFGH"]
    for name, panel in zip(names, draw(symbols.task, symbols.entities), strict=True):
        Image.fromarray(np.pad(panel, 30, constant_values=255)).save(tmp_path / f"{name}.jpg")
    _, out, _ = command("solve", "pretrained", tmp_path, "--json")
    assert json.loads(out)["answer"] == puzzles.targets[0]


def test_a_learner_can_start_from_them():
    panels = rs.generate(1).panels([0])[0]
    learner = rs.load_learner("pretrained", policy="random", device="cpu")
    expected = rs.load_model("pretrained", device="cpu").predict(panels)
    np.testing.assert_array_equal(learner.predict(panels), expected)
    assert learner.learn(panels, expected.argmax()) == pytest.approx(
        -np.log(expected.max()), abs=1e-3
    )


def test_a_folder_of_that_name_is_the_users(tiny, tmp_path, monkeypatch, no_report):
    monkeypatch.chdir(tmp_path)
    rs.run(tiny(order="cs", out="pretrained"))
    assert type(rs.load_model("pretrained").module).__name__ == "Tiny"
