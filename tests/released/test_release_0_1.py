"""What release 0.1.0 computed and stored, as `record.py` recorded it."""

import json
import pkgutil
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

import ravenstream as rs
from ravenstream.analysis.report import find_results, write_report

HERE = Path(__file__).parent
RECORD = runpy.run_path(str(HERE / "record.py"))
EXPECTED = json.loads((HERE / "expected.json").read_bytes())
PARTS = {kind: name for kind, name in RECORD["ALL_PLUG_INS"].items() if isinstance(name, str)}
PARTS["model"] = RECORD["SHARED"]["model"]

pytestmark = pytest.mark.usefixtures("empty_cache", "no_report")


def assert_losses(found, expected):
    """Equal to the last bit on the processor that recorded them. Others round differently."""
    np.testing.assert_allclose(found, expected, rtol=2e-3, atol=1e-4)


@pytest.fixture
def copy(tmp_path):
    return lambda name: shutil.copytree(HERE / name, tmp_path / name)


@pytest.fixture(scope="module")
def panels():
    return rs.load(HERE / "store").panels([0])[0]


@pytest.mark.parametrize("name", RECORD["TRAJECTORIES"])
def test_every_network_learner_policy_and_plug_in_follows_its_losses(name, tmp_path):
    found = RECORD["trajectory"](name, tmp_path)
    assert_losses(found["losses"], EXPECTED["trajectories"][name]["losses"])


@pytest.mark.parametrize("name", EXPECTED["tensors"])
def test_every_network_has_the_tensors_that_it_had(name):
    network = rs.make_learner(rs.Config(model=name, device="cpu")).module
    shapes = (f"{key}{list(tensor.shape)}" for key, tensor in network.state_dict().items())
    assert " ".join(shapes) == EXPECTED["tensors"][name]


@pytest.mark.parametrize("name", [name for name in RECORD["FOLDERS"] if "unfinished" in name])
def test_an_unfinished_run_goes_on_as_it_would_have_and_records_both_versions(name, copy, tmp_path):
    config = rs.Config(**RECORD["SHARED"] | RECORD["FOLDERS"][name], out=copy(name))
    if (
        config.data is None
        and rs.generate(20, tasks=["cs", "lr", "d4"]).fingerprint
        != rs.load(HERE / "store").fingerprint
    ):
        pytest.skip("this version of OpenCV draws other pixels")
    with RECORD["losses"](tmp_path) as losses, pytest.warns(UserWarning, match="Both versions"):
        result = rs.run(config)
    expected = EXPECTED["folders"][name]
    assert 0 < len(losses) < len(expected["losses"])
    assert_losses(losses, expected["losses"][-len(losses) :])
    assert result.accuracy[:2].tolist() == expected["accuracy"][:2]
    record = json.loads((result.folder / "run.json").read_bytes())
    assert record["format"] == 2
    assert record["versions"] == result.environment["code"]
    assert ["code" in version for version in record["versions"]] == [False, True]


def test_an_unfinished_run_goes_on_from_its_folder_alone(copy, command):
    status, out, _ = command("run", copy("unfinished"), "--data", HERE / "store", "--json")
    config = json.loads(out)["config"]
    assert (status, config["learner"], config["replay"]) == (0, "der++", 4)


def test_a_new_option_is_not_taken_for_an_old_runs(copy):
    config = rs.Config(**RECORD["SHARED"] | RECORD["FOLDERS"]["unfinished"], out=copy("unfinished"))
    for option in ("passes", "learner.alpha", "recipe.final_share", "policy.cap"):
        with pytest.raises(rs.InputError, match=option.replace("_", "-")):
            rs.run(config.with_options({option: 2 if option == "passes" else 0.5}))


def test_a_finished_run_opens_whole_and_is_left_as_it_was(copy, panels, tmp_path):
    folder = copy("finished")
    config = rs.Config(**RECORD["SHARED"] | RECORD["FOLDERS"]["finished"], out=folder)
    with pytest.warns(UserWarning, match="from another version"):
        result = rs.run(config)
    assert result.accuracy.tolist() == EXPECTED["folders"]["finished"]["accuracy"]
    assert all(
        (folder / f.name).read_bytes() == f.read_bytes() for f in (HERE / "finished").iterdir()
    )
    model = rs.load_model(folder, precision="float32", device="cpu")
    np.testing.assert_allclose(model.predict(panels), EXPECTED["model"], atol=1e-3)
    learner = rs.load_learner(folder, data=HERE / "store")
    np.testing.assert_allclose(learner.predict(panels), EXPECTED["model"], atol=1e-3)
    assert len(learner.method.buffer) == 36

    new = rs.run(config.with_options({"out": None}))
    rows = write_report([*find_results(folder), new], tmp_path / "both.md").main_table.rows
    assert len(rows) == 2
    assert all("code=" in row[0] for row in rows)


def test_stored_plug_ins_run_once_they_are_named(copy, panels):
    folder, saved = copy("finished-plug-ins"), HERE / "learner.safetensors"
    for open_it in (lambda: rs.load_model(folder), lambda: rs.load_learner(saved)):
        with pytest.raises(rs.InputError, match="If you trust that code, name it: --model"):
            open_it()
    opened = [
        rs.load_model(folder, model=PARTS["model"], precision="float32", device="cpu"),
        rs.load_learner(saved, **PARTS),
        rs.load_learner(folder, data=HERE / "store"),
    ]
    for each in opened:
        np.testing.assert_allclose(each.predict(panels), EXPECTED["learner"], atol=1e-4)
    assert len(opened[1].method.buffer) == 16
    assert np.isfinite(opened[1].learn(panels, 0))


def test_the_names_that_its_docs_show_are_there():
    names = "Batch BatchLearner Config Eviction InputError PartialReplay Policy Puzzles Recipe "
    names += "Records Result RunError StreamLearner Watcher generate load load_learner load_model "
    assert all(
        callable(getattr(rs, name)) for name in (names + "make_learner read_config run").split()
    )
    places = "data:generate_into data:read_puzzle data:as_panels data.audit:audit "
    places += "raven.checker:fitting_candidates analysis.result:Result analysis.report:write_report"
    assert all(callable(pkgutil.resolve_name(f"ravenstream.{place}")) for place in places.split())
