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
    other = generate(23, tasks=["Up-Down", "d9"])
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
        ({"workers": 0}, "--workers is 0"),
    ],
)
def test_bad_options_are_refused_and_leave_nothing(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        generate_into(tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())
