import json
import shutil

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def exported(command, tmp_path):
    options = ("--per-task", 10, "--tasks", "cs, lr", "--format", "raven", "--answers", "raven")
    assert command("generate", tmp_path / "data", *options)[0] == 0
    return tmp_path / "data"


def test_generate_then_check(command, exported):
    status, out, _ = command("check", exported, "--json")
    report = json.loads(out)
    assert (status, report["puzzles"], report["answers"]) == (0, 20, "raven")
    assert report["splits"] == {"train": 12, "val": 4, "test": 4}
    assert report["tasks"] == {"center": 10, "left-right": 10}
    assert report["answer_twins"] == report["cross_split_duplicates"] == report["ambiguous"] == 0
    assert report["context_blind_accuracy"] == 1


def test_generate_replaces_nothing(command, exported):
    status, _, err = command("generate", exported, "--per-task", 1)
    assert (status, len(list(exported.rglob("*.npz")))) == (2, 20)
    assert "not an empty folder" in err


def test_check_finds_every_planted_fault(command, exported):
    folder = exported / "center_single"
    shutil.copy(folder / "RAVEN_0_train.npz", folder / "RAVEN_18_test.npz")
    twin, wrong = (dict(np.load(folder / f"RAVEN_{k}_train.npz")) for k in (1, 2))
    twin["image"][8 + (twin["target"] + 1) % 8] = twin["image"][8 + twin["target"]]
    np.savez(folder / "RAVEN_1_train.npz", **twin)
    np.savez(folder / "RAVEN_2_train.npz", **{**wrong, "target": (wrong["target"] + 1) % 8})
    (folder / "RAVEN_3_train.npz").write_bytes(b"")
    (folder / "RAVEN_4_train.xml").write_text("<Data>")

    status, out, err = command("check", exported, "--json")
    report = json.loads(out)
    assert (status, report["puzzles"], len(report["damaged"])) == (2, 20, 2)
    assert "RAVEN_3_train.npz" in err
    assert "RAVEN_4_train.xml" in err
    assert report["faulty_puzzles"] == {
        "answer_twins": ["center_single/RAVEN_1_train.npz"],
        "repeated_candidates": ["center_single/RAVEN_1_train.npz"],
        "wrong_answers": ["center_single/RAVEN_2_train.npz"],
        "ambiguous": ["center_single/RAVEN_2_train.npz"],
        "cross_split_duplicates": ["center_single/RAVEN_18_test.npz"],
    }
    assert "very image: 1 (center_single/RAVEN_1_train.npz)" in command("check", exported)[1]
    # What `check` could read must not pass for the whole data set afterwards.
    assert command("show", exported, "-o", exported.parent / "a.png")[0] == 2


def test_check_against_a_second_set(command, exported, tmp_path):
    command("generate", tmp_path / "other", "--per-task", 3, "--answers", "raven")
    _, out, _ = command("check", exported, "--against", tmp_path / "other", "--json")
    assert json.loads(out)["shared_with_other"] == 6


def test_check_on_real_files(command, reference):
    port = json.loads(command("check", reference / "files/python3-port", "--json")[1])
    assert port["faulty_puzzles"]["answer_twins"] == [
        "in_distribute_four_out_center_single/RAVEN_23_train.npz"
    ]
    probes = json.loads(command("check", reference / "files/probes", "--json")[1])
    assert (probes["tasks"], probes["context_blind_accuracy"]) == ({"progression": 1}, None)


def test_show_draws_the_puzzle_and_tells_its_rules(command, exported, tmp_path):
    choice = ("--task", "Left-Right", "--split", "test", "--index", 1)
    status, out, _ = command("show", exported, *choice, "-o", tmp_path / "a.png")
    arrays = np.load(next(exported.glob("left*/RAVEN_9_test.npz")))
    assert status == 0
    assert f"RAVEN_9_test.npz (test). The answer is candidate {arrays['target']}." in out
    assert "\nRight. Number and position: constant; type: " in out
    with Image.open(tmp_path / "a.png") as picture:
        assert np.array_equal(np.asarray(picture)[24:184, 24:184, 0], arrays["image"][0])
    assert "from 0 to 19" in command("show", exported, "--index", 20)[2]
    assert "does not name a picture" in command("show", exported, "-o", tmp_path / "a.npz")[2]
