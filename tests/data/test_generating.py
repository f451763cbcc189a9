import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ravenstream.data import generate, generate_into, load
from ravenstream.data.audit import audit
from ravenstream.errors import InputError


def test_a_puzzle_does_not_depend_on_the_size_or_the_other_tasks(small):
    other = generate(23, tasks={"Up-Down", "d9"})
    assert other.task_names == ("3x3-grid", "up-down")
    assert other.select("ud").take(slice(10)).fingerprint == small.select("ud").fingerprint
    assert small.split_counts == {"train": 42, "val": 14, "test": 14}
    assert generate(10, seed=1).fingerprint != small.fingerprint


def test_workers_need_no_main_guard_and_change_nothing(small, tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text("import ravenstream as rs\nprint(rs.generate(10, workers=2).fingerprint)")
    environment = {**os.environ, "RAVENSTREAM_CACHE": str(tmp_path / "cache")}
    done = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (small.fingerprint + "\n", "")


def test_concurrent_callers_make_the_data_once():
    starts = []

    def call(_):
        return generate(5, seed=77, progress=lambda _, done, total: starts.append(done == 0))

    with ThreadPoolExecutor(3) as pool:
        assert len({puzzles.fingerprint for puzzles in pool.map(call, range(3))}) == 1
    assert sum(starts) == 1


@pytest.mark.parametrize("form", ["store", "raven", "symbols"])
def test_export_then_import_is_the_identity(small, tmp_path, form):
    assert generate_into(tmp_path / "out", 10, format=form) == 70
    again = load(tmp_path / "out")
    assert (again.fingerprint, again.answers, again.notes) == (small.fingerprint, "impartial", ())
    for ours, theirs in zip(small.symbols(), again.symbols(), strict=True):
        assert ours.task == theirs.task
        assert all(map(np.array_equal, ours[1:], theirs[1:]))


def test_exported_files_have_the_original_s_keys(reference, tmp_path):
    generate_into(tmp_path, 1, format="raven", tasks=["center"])
    name = "center_single/RAVEN_0_train.npz"
    ours, theirs = np.load(tmp_path / name), np.load(reference / "files/official" / name)
    for key in theirs:
        assert (ours[key].dtype, ours[key].shape) == (theirs[key].dtype, theirs[key].shape)


@pytest.mark.parametrize("answers", ["impartial", "raven", "fair"])
def test_generated_data_passes_the_audit(answers):
    found = audit(generate(150, answers=answers, tasks=["out-in-grid"]))
    assert found.with_symbols == 150
    assert not any(found.faults.values())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"per_task": 0}, "--per-task is 0"),
        ({"per_task": 10**12}, "from 1 to 1,000,000"),
        ({"answers": "ravn"}, "Did you mean 'raven'"),
        ({"tasks": ["mine"]}, "Unknown task"),
        ({"tasks": []}, "No task"),
        ({"benchmark": "a-i-raven/colr"}, "Did you mean 'a-i-raven/color'"),
        ({"benchmark": "a-i-raven/size", "rules": "arithmetic"}, "chooses its own rules"),
        ({"rules": {"number": "arithmetic"}}, "center cannot have 'number: arithmetic'"),
        ({"shift": 11}, "shift has 11"),
        ({"line_width": 2}, "must be 1, 3"),
        ({"workers": 0}, "--workers is 0"),
    ],
)
def test_bad_options_are_refused_and_leave_nothing(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        generate_into(tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


OWN = {
    "name": "ring",
    "components": [
        {"slots": [[0.2, 0.2], [0.2, 0.8], [0.8, 0.8], [0.8, 0.2]], "side": 0.3},
        {"slots": [[0.5, 0.5]], "side": 0.4, "colors": [2, 6]},
    ],
}


@pytest.mark.parametrize("form", ["store", "raven", "symbols"])
@pytest.mark.parametrize(
    "options",
    [
        {"tasks": "cs,4c", "benchmark": "i-raven-mesh"},
        {"tasks": "d4", "benchmark": "a-i-raven/position"},
        {"tasks": [OWN, "lr@2"], "mesh": True, "shift": 3, "margin": [0, 20], "line_width": [1, 3]},
    ],
    ids=["mesh", "regime", "own"],
)
def test_any_kind_of_puzzle_survives_export_and_import(tmp_path, options, form):
    generate_into(tmp_path / "out", 10, format=form, **options)
    made, again = generate(10, **options), load(tmp_path / "out")
    assert (again.fingerprint, again.notes, again.column_rules) == (made.fingerprint, (), False)
    for ours, theirs in zip(made.symbols(), again.symbols(), strict=True):
        assert ours.task == theirs.task
        assert all(map(np.array_equal, ours[1:], theirs[1:]))
    assert not any(audit(again).faults.values())


def test_a_regime_s_validation_split_has_the_rules_of_training():
    puzzles = generate(40, tasks="center", benchmark="a-i-raven/color")
    assert puzzles.rules.shape == (40, 2, 4, 3)
    assert (puzzles.rules[:, 0, 3, 0] != 0).tolist() == (puzzles.splits == 2).tolist()


def test_the_command_takes_rules_and_shows_a_mesh(command, tmp_path):
    flags = "--per-task 2 --tasks cs --mesh --margin 0 9 --rules type=constant number=arithmetic"
    assert command("generate", tmp_path / "out", *flags.split())[0] == 0
    words = command("show", tmp_path / "out", "-o", tmp_path / "puzzle.png")[1]
    assert "type: constant" in words
    assert "Mesh. Number: arithmetic" in words
