import json
from dataclasses import replace

import numpy as np
import pytest

from ravenstream.analysis.report import find_results
from ravenstream.analysis.result import Result
from ravenstream.errors import InputError


def edit(folder, **changes):
    path = folder / "results.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_result_survives_saving(make_run, tmp_path):
    run = make_run(eval_every=10)
    run = replace(run, live_accuracy=run.accuracy / 2)
    run.save(tmp_path)
    loaded = Result.load(tmp_path)
    assert loaded.folder == tmp_path
    np.testing.assert_equal(vars(replace(loaded, folder=None)), vars(run))


def test_a_run_is_not_finished_until_every_file_is_written(make_run, tmp_path):
    (tmp_path / "replays.npz").mkdir()
    with pytest.raises(OSError):
        make_run().save(tmp_path)
    with pytest.raises(InputError, match="not a finished run"):
        Result.load(tmp_path)


def test_a_newer_format_is_refused(make_run, tmp_path):
    make_run().save(tmp_path)
    edit(tmp_path, format=99)
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        Result.load(tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        {"accuracy": [[0.5]]},
        {"accuracy": None},
        {"accuracy": [[75.0] * 7] * 7},
        {"config": []},
        {"seconds": {}},
        {"data": {}},
        {"memory_mb": "much"},
        {"anytime": [{"step": 0, "task": 0, "accuracy": [0.5]}]},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_wrong_value_is_damage(make_run, tmp_path, change):
    make_run().save(tmp_path)
    edit(tmp_path, **change)
    with pytest.raises(InputError, match=r"results\.json is damaged"):
        Result.load(tmp_path)


@pytest.mark.parametrize("kept", [0, 0.5])
@pytest.mark.parametrize("name", ["results.json", "predictions.npz", "replays.npz"])
def test_a_file_cut_short_is_named(make_run, tmp_path, name, kept):
    make_run().save(tmp_path)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: int(len(content) * kept)])
    with pytest.raises(InputError, match=f"{name} is damaged"):
        Result.load(tmp_path)


def test_another_runs_predictions_are_refused(make_run, tmp_path):
    replace(make_run(), predictions=make_run(test=5).predictions).save(tmp_path)
    with pytest.raises(InputError, match="does not match the predictions"):
        Result.load(tmp_path)


def test_finding_reads_each_run_once_and_names_the_rest(make_run, tmp_path):
    for name in ("good", "deep/er/good", "broken", ".hidden"):
        make_run().save(tmp_path / name)
    (tmp_path / "broken/results.json").write_text("{")
    (tmp_path / "running").mkdir()
    for folder in (tmp_path, tmp_path / "running"):
        (folder / "config.toml").touch()
    (tmp_path / "deep/loop").symlink_to(tmp_path)
    told = []
    found = find_results([tmp_path, tmp_path / "good/results.json"], told.append)
    assert {run.folder for run in found} == {tmp_path / "good", tmp_path / "deep/er/good"}
    assert len(found) == len(told) == 2
    assert "broken/results.json is damaged" in told[0]
    assert "running is unfinished" in told[1]
    with pytest.warns(UserWarning, match="Left out"):
        find_results(tmp_path)


def test_finding_nothing_says_why(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        find_results([tmp_path / "absent"])
    with pytest.raises(InputError, match="holds no runs"):
        find_results([tmp_path])
    (tmp_path / "config.toml").touch()
    with pytest.raises(InputError, match="unfinished"):
        find_results([tmp_path])
