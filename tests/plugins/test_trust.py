"""A stored file runs only code that this user has run before, or names now; and only its own."""

import json
import sys

import numpy as np
import pytest
import torch

import ravenstream as rs
from ravenstream.runs.state_file import read_tensors, write_tensors

NET = """
from pathlib import Path
from torch import nn
from layers import Activation

Path(__file__).with_name("ran").touch()

def Net(width: int = 16):
    layers = nn.Linear(400, width), Activation(), nn.Linear(width, 8)
    return nn.Sequential(nn.AvgPool2d(16), nn.Flatten(), *layers)
"""

pytestmark = pytest.mark.usefixtures("empty_cache", "no_report")


@pytest.fixture(scope="module")
def panels():
    return rs.generate(1).panels([0])[0]


@pytest.fixture
def made(tiny, tmp_path):
    """A finished run and a saved learner, whose model is a plug-in with a file beside it."""
    (tmp_path / "net.py").write_text(NET)
    (tmp_path / "layers.py").write_text("from torch.nn import ReLU as Activation")
    model = {"name": f"{tmp_path}/net.py:Net", "width": 12}
    config = tiny(model=model, order="cs,lr", train_per_task=6, out=tmp_path / "run")
    rs.run(config)
    rs.load_learner(tmp_path / "run").save(tmp_path / "learner")
    return config


def test_a_strangers_files_run_none_of_their_code(made, tmp_path, empty_cache, command, panels):
    run, trace = tmp_path / "run", tmp_path / "ran"
    expected = rs.load_model(run).predict(panels)
    empty_cache()
    trace.unlink()
    (tmp_path / "net.py").write_text(NET + "# So that it would have to be run anew.")
    openings = [
        lambda: rs.load_model(run),
        lambda: rs.load_model(run / "model.safetensors"),
        lambda: rs.load_learner(run),
        lambda: rs.load_learner(tmp_path / "learner"),
        lambda: rs.run(rs.read_config(run)),
        lambda: rs.run(rs.read_config(run / "config.toml")),
    ]
    for opening in openings:
        with pytest.raises(rs.InputError, match="none of its code was run"):
            opening()
    np.savez(tmp_path / "one.npz", image=panels)
    status, _, err = command("solve", run, tmp_path / "one.npz")
    assert (status, trace.exists()) == (2, False)
    assert f"--model {tmp_path}/net.py:Net" in err

    (tmp_path / "net.py").write_text(NET)
    name = f"{tmp_path}/net.py:Net"
    _, out, _ = command("solve", run, tmp_path / "one.npz", "--json", "--model", name)
    assert json.loads(out)["probabilities"] == pytest.approx(expected, abs=1e-6)
    np.testing.assert_array_equal(rs.load_model(run).predict(panels), expected)


@pytest.mark.parametrize("digest", ["built in", "", None, "its own"])
@pytest.mark.parametrize("form", ["text", "table", "dotted"])
def test_a_record_cannot_pass_other_code_off_as_known(made, tmp_path, digest, form):
    (tmp_path / "other.py").write_text(f"open({str(tmp_path / 'other ran')!r}, 'w').close()")
    name, run = f"{tmp_path}/other.py:Other", tmp_path / "run"
    forms = {
        "text": {"model": name},
        "table": {"model": {"name": name}},
        "dotted": {"model.name": name},
    }
    record = json.loads((run / "run.json").read_text())
    weights, description, _ = read_tensors(run / "model.safetensors", "model")
    for each in (record, description):
        each["options"] |= forms[form]
        each["sources"] |= {} if digest == "its own" else {"model": digest}
    (run / "run.json").write_text(json.dumps(record | {"asked": []}))
    write_tensors(run / "model.safetensors", "model", weights, description)
    (run / "results.json").unlink()
    openings = [
        lambda: rs.load_model(run),
        lambda: rs.run(rs.read_config(run)),
        lambda: rs.run(rs.Config(out=run)),
        lambda: rs.run(made.with_options({"model": None})),
    ]
    for opening in openings:
        with pytest.raises(rs.InputError):
            opening()
    assert not (tmp_path / "other ran").exists()


@pytest.mark.parametrize("edited", ["net.py", "layers.py"])
def test_a_finished_run_keeps_its_own_code(made, tmp_path, panels, edited):
    run, file = tmp_path / "run", tmp_path / edited
    expected = rs.load_model(run, device="cpu").predict(panels)
    file.write_text(file.read_text().replace("ReLU", "Tanh").replace("AvgPool", "MaxPool"))
    for opened in (
        rs.load_model(run, device="cpu"),
        rs.load_learner(run),
        rs.load_learner(tmp_path / "learner"),
    ):
        np.testing.assert_array_equal(opened.predict(panels), expected)
    with pytest.raises(rs.InputError, match="has been edited since"):
        rs.load_model(run, model=f"{tmp_path}/net.py:Net")
    with pytest.raises(rs.InputError, match="the source of the model has changed"):
        rs.run(made)


def test_a_module_counts_as_it_was_imported(tiny, tmp_path, monkeypatch, empty_cache, panels):
    source = NET.replace("from layers import", "from torch.nn import ReLU as")
    (tmp_path / "mynet.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    config = tiny(model="mynet:Net", order="cs,lr", train_per_task=6)
    before = rs.run(config.with_options({"out": tmp_path / "run"}))
    (tmp_path / "mynet.py").write_text(source.replace("ReLU", "Tanh"))
    assert rs.run(config).environment["sources"] == before.environment["sources"]

    del sys.modules["mynet"]
    after = rs.run(config)
    assert after.environment["sources"] != before.environment["sources"]
    empty_cache()
    torch.testing.assert_close(after.module.state_dict(), rs.run(config).module.state_dict())
    with pytest.raises(rs.InputError, match="has been edited since"):
        rs.load_model(tmp_path / "run", model="mynet:Net")
    del sys.modules["mynet"]


def test_two_folders_each_have_their_own_layers_and_hide_no_library(tmp_path):
    for name in ("ReLU", "Tanh"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "net.py").write_text("import json, torch\njson.dumps(1)" + NET)
        (tmp_path / name / "layers.py").write_text(f"from torch.nn import {name} as Activation")
        for library in ("json", "torch"):
            (tmp_path / name / f"{library}.py").write_text("raise SystemExit")
        network = rs.make_learner(rs.Config(model=f"{tmp_path / name}/net.py:Net")).module
        assert type(network[3]).__name__ == name
    assert "layers" not in sys.modules
