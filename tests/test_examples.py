import re
from dataclasses import replace
from pathlib import Path

import pytest
import torch

import ravenstream as rs
from ravenstream.studies.grids import configs_of, find_study

ROOT = Path(__file__).parents[1]


class Stop(rs.Watcher):
    def tested(self, tasks, task, accuracy):
        if task == 1:
            raise KeyboardInterrupt


@pytest.mark.parametrize("file", sorted((ROOT / "examples").glob("*.py")), ids=lambda f: f.name)
def test_an_example_runs_as_its_first_line_says_and_resumes(
    file, command, tiny_flags, tmp_path, monkeypatch
):
    monkeypatch.chdir(ROOT)
    source = file.read_text()
    assert len(source.splitlines()) < 40
    flags = re.match(r'"""ravenstream run (.*)"""', source.replace("700", "50"))[1].split()
    assert command("run", *tiny_flags, "--order", "cs,lr", *flags, "--out", tmp_path / "a")[0] == 0

    monkeypatch.chdir(tmp_path)
    config = replace(rs.read_config("a/config.toml"), out="b", checkpoint_every=0.02)
    assert str(file) in repr(config)
    with pytest.raises(KeyboardInterrupt):
        rs.run(config, watcher=Stop())
    rs.run(config)
    weights = [rs.load_model(folder).engine.model.state_dict() for folder in "ab"]
    torch.testing.assert_close(*weights, atol=0, rtol=0)


def test_the_example_grid_compares_two_policies_over_three_seeds():
    configs = configs_of(find_study(str(ROOT / "examples/compare.toml")), {})
    mine = f"{ROOT / 'examples/my_policy.py'}:HardAndRare"
    expected = {(policy, seed) for policy in (mine, "min-replays") for seed in range(3)}
    assert {(config.policy, config.seed) for config in configs} == expected
