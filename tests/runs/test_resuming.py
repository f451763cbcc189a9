"""A folder goes on with its recorded options and its own puzzles."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

import ravenstream as rs
from ravenstream.config import presets, provenance
from ravenstream.learners.der import DarkExperienceReplay
from ravenstream.raven import sampler
from ravenstream.runs.plan import make_plan

pytestmark = pytest.mark.usefixtures("no_report")


class StopInSecondTask(rs.Watcher):
    def tested(self, tasks, task, accuracy):
        if task == 2:
            raise KeyboardInterrupt


def begin(config, data=None):
    with pytest.raises(KeyboardInterrupt):
        rs.run(config, data, watcher=StopInSecondTask())


def assert_same(one, other):
    torch.testing.assert_close(one.module.state_dict(), other.module.state_dict(), atol=0, rtol=0)
    np.testing.assert_array_equal(one.accuracy, other.accuracy)


def upgrade(monkeypatch):
    monkeypatch.setattr(provenance, "built_in_digest", lambda: "0123456789abcdef")


def test_an_upgrade_that_changes_defaults_and_the_generator_changes_no_begun_run(
    tiny, tmp_path, monkeypatch
):
    config = tiny(learner="der++", out=tmp_path)
    alone = rs.run(replace(config, out=None))
    begin(config)
    upgrade(monkeypatch)
    monkeypatch.setitem(presets.PRESETS, "quick", presets.PRESETS["quick"] | {"policy": "max-loss"})
    monkeypatch.setattr(DarkExperienceReplay.__init__, "__defaults__", (0.9, 0.9))
    monkeypatch.setattr(sampler, "sample", None)
    monkeypatch.setattr(sampler, "VERSION", 99)
    with pytest.warns(UserWarning, match="Both versions are recorded"):
        resumed = rs.run(config)
    assert_same(resumed, alone)
    assert resumed.environment["code"][1:] == [
        alone.environment["code"][0] | {"code": "0123456789abcdef"}
    ]
    assert (resumed.config["policy"], resumed.config["learner.alpha"]) == ("recent-loss", 0.1)


def test_an_option_that_was_asked_for_is_not_taken_for_a_default(tiny, tmp_path):
    config = tiny(policy={"name": "recent-loss", "cap": 1}, average=0.5, out=tmp_path)
    begin(config)
    for change in ({"policy": "recent-loss"}, {"average": None}, {"preset": "paper"}):
        with pytest.raises(rs.InputError, match="holds a different run"):
            rs.run(replace(config, **change))
    with pytest.warns(UserWarning, match="with the options recorded there"):
        assert rs.run(rs.Config(out=tmp_path)).config["policy.cap"] == 1
    with pytest.raises(rs.InputError, match=f"ravenstream run {tmp_path}"):
        rs.run(replace(config, seed=1))


def test_the_same_command_finds_its_run_after_an_upgrade(
    command, tiny, tiny_flags, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    begin(tiny(out=f"runs/{make_plan(tiny()).name}"))
    upgrade(monkeypatch)
    _, out, err = command("run", *tiny_flags, "--order", "cs,lr,d4", "--json")
    assert "Resuming" in err and len(json.loads(out)["environment"]["code"]) == 2
    assert len(list((tmp_path / "runs").iterdir())) == 1


def test_a_run_whose_data_has_gone_goes_on_from_the_cache(tiny, tmp_path):
    rs.data.generate_into(tmp_path / "data", 70, format="symbols", tasks=["cs", "lr", "d4"])
    config = tiny(data=tmp_path / "data", out=tmp_path / "run")
    alone = rs.run(replace(config, out=None))
    begin(config)
    shutil.rmtree(tmp_path / "data")
    assert_same(rs.run(config), alone)


class Meddler(rs.PartialReplay):
    """Changes all that it can in the engine, once."""

    def after_base(self, base, epochs, last_logits):
        super().after_base(base, epochs, last_logits)
        self.engine.recipe = replace(self.engine.recipe, optimiser="adam", flip=True)
        self.engine.reset_optimisers()
        self.engine.model.head.bias.requires_grad_(False)
        for group in self.engine.optimisers.param_groups:
            group["lr"] = 0.01 * torch.rand(()).item()


def test_what_a_learner_changed_in_the_engine_is_kept(tiny, tmp_path):
    config = tiny(learner=Meddler, out=tmp_path)
    begin(config)
    assert_same(rs.run(config), rs.run(replace(config, out=None)))


@pytest.mark.parametrize("lost", ["results.json", "model.safetensors"])
def test_the_advice_for_a_lost_file_brings_it_back(tiny, command, tmp_path, lost):
    result = rs.run(tiny(out=tmp_path, order="cs,lr"))
    assert result.module
    (tmp_path / lost).write_text("{") if lost.endswith("json") else (tmp_path / lost).unlink()
    with pytest.raises(rs.InputError, match=f"ravenstream run {tmp_path}$"):
        rs.load_model(tmp_path), rs.Result.load(tmp_path)
    assert command("run", tmp_path)[0] == 0
    assert_same(rs.run(rs.read_config(tmp_path)), result)
