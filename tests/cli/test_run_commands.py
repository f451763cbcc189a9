import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import ravenstream as rs
from ravenstream.cli.main import COMMANDS


def test_flags_override_the_file_which_overrides_the_preset(
    command, tiny_flags, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.toml").write_text(
        "policy = 'max-time'\nseed = 5\nbalanced = true\norder = 'cs,ud'"
    )
    status, out, err = command("run", "a.toml", *tiny_flags, "--seed=0", "--no-balanced", "--json")
    config = json.loads(out)["config"]
    assert (status, config["policy"], config["seed"], config["balanced"]) == (
        0,
        "max-time",
        0,
        False,
    )
    assert "80 training puzzles in 2 tasks: about" in err
    status, out, err = command("run", "a.toml", *tiny_flags, "--seed=0", "--no-balanced")
    assert (status, len(list((tmp_path / "runs").iterdir()))) == (0, 1)
    assert "already finished" in err and "FA " in out


def test_evaluate_and_solve_agree_with_the_library(command, tiny, tmp_path):
    rs.run(tiny(out=tmp_path / "run", order="cs"))
    puzzles, model = rs.generate(10), rs.load_model(tmp_path / "run")
    puzzles.save(tmp_path / "data")
    _, out, _ = command(
        "evaluate", tmp_path / "run", "--data", tmp_path / "data", "--split", "val", "--json"
    )
    val = puzzles.select(split="val")
    right = model.predict(val.panels(slice(None))).argmax(1) == val.targets
    found = json.loads(out)
    assert (found["accuracy"], found["puzzles"], found["split"]) == (right.mean(), 14, "val")
    assert len(found["tasks"]) == 7

    panels = puzzles.panels([0])[0]
    np.savez(tmp_path / "one.npz", image=panels)
    _, out, _ = command(
        "solve", tmp_path / "run", tmp_path / "one.npz", "--json", "-o", tmp_path / "a.png"
    )
    assert json.loads(out)["probabilities"] == pytest.approx(model.predict(panels), abs=1e-6)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--data", "nowhere"], "nowhere"),
        (["nothing.toml"], "nothing.toml"),
        (["--order", "centre,lr"], "Did you mean 'center'"),
        (["--order", "4"], "--order is '4'"),
        (["--order", "cs,center"], "twice"),
        (["--device", "cuda:99"], "no device cuda:99"),
        (["--policy", "absent.py:Mine"], "absent.py"),
        (["--policy", "{parts}:Negatve"], "Did you mean 'Negative'"),
        (["--policy", "{parts}:Tiny"], "must be a subclass"),
        (["--policy", "{parts}:Negative"], "weights that are negative"),
        (["--policy", "{parts}:Misspelt"], "Did you mean weight?"),
        (["--policy", "{parts}:Mistaken"], "tiny.py, line "),
        (["--policy", "{parts}:TooWide"], "shape (1,) here, but gave Tensor (1, 8)"),
        (["--model", "{parts}:Misshapen"], "to a (B, 8) tensor"),
        (["--train-per-task", "99999999"], "--train-per-task is 99999999"),
        (["--seed", "9" * 400], "--seed is far too large"),
        (["--learner", "der++", "--learner.alhpa", "1"], "Did you mean 'alpha'"),
        (["--learner", "der++", "--learner.alpha", "-1"], "must be a number from 0"),
        (["--learner", "ewc", "--learner.strength", "1"], "Use --strength"),
        (["--policy", "random", "--policy.floor", "1"], "has no option 'floor'"),
        (["--recipie.rate", "1"], "Did you mean 'recipe'"),
        (["--recipe.optimiser", "adamw"], "Did you mean 'adam'"),
        (["--recipe.rate"], "--recipe.rate is True"),
        (["--recipe.rate", "nan"], "--recipe.rate is 'nan'"),
        (["--model", "{parts}:Sized"], "needs a value for width. Give --model.width"),
        (["--learner", "ravenstream:StreamLearner"], "must define step"),
    ],
)
def test_bad_input_gets_one_message(command, tiny_flags, parts, arguments, message, tmp_path):
    arguments = [argument.format(parts=parts) for argument in arguments]
    status, out, err = command("run", *tiny_flags, "--out", tmp_path, *arguments)
    assert (status, out, err.count("ravenstream: ")) == (2, "", 1)
    assert message in err.splitlines()[-1]


def test_data_without_a_split_is_offered_one(command, tiny_flags, tmp_path):
    source = rs.generate(70, tasks=["center"])
    rs.Puzzles.from_arrays(source.panels(slice(None)), source.targets, "[red]x").save(
        tmp_path / "data"
    )
    arguments = ["run", *tiny_flags, "--data", tmp_path / "data", "--out", tmp_path / "run"]
    status, _, err = command(*arguments)
    assert status == 2 and "--resplit" in err
    status, out, _ = command(*arguments, "--resplit")
    assert status == 0 and "[red]x" in out


def test_help_needs_no_heavy_library():
    script = (
        "import sys, contextlib; from ravenstream.cli.main import main\n"
        f"for name in {list(COMMANDS)}:\n"
        "    with contextlib.suppress(SystemExit): main([name, '--help'])\n"
        "assert not {'torch', 'numpy', 'matplotlib'} & set(sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.count("usage:") == len(COMMANDS)


def test_signals_save_the_run_and_a_kill_leaves_no_lock(command, tiny, tiny_flags, tmp_path):
    checkpoint = tmp_path / "run/checkpoint.safetensors"
    arguments = ["run", *tiny_flags, "--order", "1", "--out", str(tmp_path / "run")]
    for number in (signal.SIGINT, signal.SIGKILL, signal.SIGTERM):
        before = checkpoint.exists() and checkpoint.stat().st_mtime_ns
        line = [sys.executable, "-m", "ravenstream", *arguments, "--checkpoint-every", "0"]
        with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
            while before == (checkpoint.exists() and checkpoint.stat().st_mtime_ns):
                assert process.poll() is None
                time.sleep(0.01)
            time.sleep(0.2)
            process.send_signal(number)
            err = process.communicate()[1]
        if number != signal.SIGKILL:
            assert process.returncode == 130
            assert err.endswith("Run the same command to go on.\n")
    assert command(*arguments)[0] == 0
    rs.run(tiny(order=1, out=tmp_path / "alone"))
    ours, alone = (rs.load_model(tmp_path / name).engine.model for name in ("run", "alone"))
    assert all((a == b).all() for a, b in zip(ours.parameters(), alone.parameters(), strict=True))
