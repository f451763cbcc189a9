import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import nbformat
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
    source = file.read_text("utf-8")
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


def test_prioritised_replay_is_short_and_uses_no_private_name():
    source = (ROOT / "examples/prioritised_replay.py").read_text("utf-8")
    assert len(source.splitlines()) < 30
    assert not re.search(r"\b_[a-z]|from ravenstream", source)


def test_the_tutorial_tunes_a_policy_from_ipython(tmp_path):
    cells = nbformat.read(ROOT / "examples/tutorial.ipynb", 4).cells
    first, *rest = (cell.source for cell in cells if cell.cell_type == "code")
    assert rest[0] in (ROOT / "examples/prioritised_replay.py").read_text("utf-8")
    smaller = "small |= dict(train_per_task=12, test_per_task=8, base_epochs=1, device='cpu')"
    checks = [
        "assert frame['policy.beta'].tolist() == [0, 1] and set(frame['policy.alpha']) == {0.8}",
        "assert results[0].steps['loss'][-1] != results[1].steps['loss'][-1]",
        "assert 'policy.beta=1' in open('study/report.html', encoding='utf-8').read()",
    ]
    sources = [first, smaller, *(cell.replace(", seeds=[0, 1]", ", seeds=[0]") for cell in rest)]
    shell = (
        "import json, sys; from IPython import InteractiveShell\n"
        "for cell in json.load(sys.stdin): InteractiveShell.instance().run_cell(cell).raise_error()"
    )
    done = subprocess.run(
        [sys.executable, "-c", shell],
        input=json.dumps([*sources, *checks]),
        cwd=tmp_path,
        env=os.environ | {"IPYTHONDIR": str(tmp_path / "ipython")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "22508" in done.stdout
