import errno
import json
from dataclasses import replace

import numpy as np
import pytest
from filelock import FileLock

import ravenstream as rs
from ravenstream.config.settings import resolve
from ravenstream.paper import published
from ravenstream.runs import base_cache, outcome
from ravenstream.runs.plan import make_plan
from ravenstream.runs.state_file import read_state


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.name != ".lock"}


@pytest.fixture(scope="module")
def finished(tiny, tmp_path_factory):
    config = tiny(out=tmp_path_factory.mktemp("run"), eval_every=30, tensorboard=True)
    return config, rs.run(config)


def test_the_folder_holds_what_the_run_measured(finished):
    _, result = finished
    stored = json.loads((result.folder / "results.json").read_text())
    assert (stored["format"], stored["stream_steps"]) == (2, 80)
    assert stored["tasks"] == ["center", "left-right", "2x2-grid"]
    assert stored["metrics"]["omega"] is None
    assert stored["metrics"]["FA"] == pytest.approx(np.mean(stored["accuracy"][-1]))
    assert stored["memory_mb"] == pytest.approx(120 * 0.1024, rel=0.01)
    seconds = stored["seconds"]
    assert (
        0 < sum(seconds[part] for part in ("data", "base", "learn", "evaluate")) < seconds["total"]
    )
    assert [point["step"] for point in stored["anytime"]] == [0, 30, 40, 60, 80]
    right = result.predictions["predicted"] == result.predictions["target"]
    np.testing.assert_allclose(right.reshape(3, 3, 10).mean(2), result.accuracy)
    assert result.replays["count"].sum() == 80 * 8
    assert (result.folder / "report.html").stat().st_size > 1000


def test_the_saved_model_and_configuration_give_the_runs_figures(finished):
    _, result = finished
    config = rs.read_config(result.folder / "config.toml")
    np.testing.assert_array_equal(
        rs.run(replace(config, tensorboard=False)).accuracy, result.accuracy
    )
    model = rs.load_model(result.folder, device="cpu")
    tests = make_plan(config).curriculum.test
    assert [model.evaluate(part)["accuracy"] for part in tests] == result.accuracy[-1].tolist()


def test_the_tensorboard_log_has_every_point(finished):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    _, result = finished
    events = EventAccumulator(str(result.folder / "tensorboard")).Reload()
    logged = [(event.step, event.value) for event in events.Scalars("accuracy by task/center")]
    np.testing.assert_allclose(
        logged, [(p["step"], p["accuracy"][0]) for p in result.anytime], 1e-6
    )


def test_a_finished_run_is_not_repeated_and_another_is_refused(finished):
    config, result = finished
    assert rs.run(replace(config, threads=None, packed=True)).seconds == result.seconds
    with pytest.raises(rs.InputError, match="--policy was recent-loss and is now random"):
        rs.run(replace(config, policy="random"))
    with pytest.raises(rs.InputError, match="--answers was impartial and is now raven"):
        rs.run(replace(config, answers="raven"))
    assert rs.Result.load(result.folder).seconds == result.seconds


def test_changed_puzzles_or_an_edited_plug_in_are_another_run(tiny, tmp_path):
    policy = tmp_path / "policy.py"
    policy.write_text("from ravenstream.replay.policies import Random as Mine\n")
    config = tiny(out=tmp_path / "run", policy=f"{policy}:Mine", order="cs")
    result = rs.run(config, rs.generate(70))
    again = replace(rs.read_config(tmp_path / "run/config.toml"), out=tmp_path / "again")
    assert rs.run(again).data == result.data
    with pytest.raises(rs.InputError, match="the puzzles differ"):
        rs.run(config, rs.generate(70, seed=1))
    policy.write_text("from ravenstream.replay.policies import MaxTime as Mine\n")
    with pytest.raises(rs.InputError, match="source of the policy has changed"):
        rs.run(config, rs.generate(70))


def test_a_plug_in_edited_during_a_run_stays_as_it_began(tiny, tmp_path):
    class Editor(rs.Watcher):
        def progress(self, stage, done, total):
            if stage.startswith("Base"):
                policy.write_text("half-typed")

    policy = tmp_path / "policy.py"
    policy.write_text("from ravenstream.replay.policies import MaxTime as Mine\n")
    result = rs.run(tiny(policy=f"{policy}:Mine", seed=77), watcher=Editor())
    assert policy.read_text() == "half-typed"
    expected = rs.run(tiny(policy="max-time", seed=77))
    np.testing.assert_array_equal(result.replays["count"], expected.replays["count"])


def test_scores_that_are_not_finite_give_no_accuracy(tiny, parts):
    with pytest.raises(rs.RunError, match="no longer finite"):
        rs.run(tiny(model=f"{parts}:BlindWhenTested", order="cs"))


def test_two_runs_cannot_write_one_folder(tiny, tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(rs.InputError, match="Another run is writing"):
        rs.run(tiny(out=tmp_path))
    assert contents(tmp_path) == {}


def test_a_users_own_files_are_never_overwritten(tiny, tmp_path):
    (tmp_path / "config.toml").write_text("# mine")
    with pytest.raises(rs.InputError, match=r"would overwrite its config\.toml"):
        rs.run(tiny(out=tmp_path))
    assert contents(tmp_path) == {"config.toml": b"# mine"}


def test_a_full_disk_loses_no_checkpoint(tiny, finished, tmp_path, monkeypatch):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    class FillsTheDisk(rs.Watcher):
        def tested(self, tasks, task, accuracy):
            if task == 1:
                self.before = contents(tmp_path)
                monkeypatch.setattr("os.fsync", no_space)

    with pytest.raises(OSError, match=r"checkpoint\.safetensors"):
        rs.run(tiny(out=tmp_path), watcher=(watcher := FillsTheDisk()))
    assert contents(tmp_path) == watcher.before
    monkeypatch.undo()
    np.testing.assert_array_equal(rs.run(tiny(out=tmp_path)).accuracy, finished[1].accuracy)


def test_a_loss_that_is_not_finite_stops_the_run_and_is_never_saved(tiny, parts, tmp_path):
    with pytest.raises(rs.RunError, match="no longer finite"):
        rs.run(tiny(out=tmp_path, model=f"{parts}:Exploding", checkpoint_every=0))
    state = read_state(tmp_path / "checkpoint.safetensors", "checkpoint")
    assert len(state["history"]["accuracy"]) == 1
    assert all(tensor.isfinite().all() for tensor in state["engine"]["networks"].values())


@pytest.mark.parametrize(
    "damage", [lambda b: b[:100], lambda b: b[:-1] + bytes([b[-1] ^ 1]), lambda b: b""]
)
def test_damage_is_named_in_a_model_and_mended_in_the_cache(finished, tiny, damage, tmp_path):
    _, result = finished
    (tmp_path / "model.safetensors").write_bytes(
        damage((result.folder / "model.safetensors").read_bytes())
    )
    with pytest.raises(rs.InputError, match=r"model\.safetensors is damaged"):
        rs.load_model(tmp_path)
    cached = base_cache.base_file(make_plan(tiny()))
    cached.write_bytes(damage(cached.read_bytes()))
    np.testing.assert_array_equal(rs.run(tiny()).accuracy, result.accuracy)


def test_an_unused_option_gets_a_note_and_makes_no_other_run(tiny):
    with pytest.warns(UserWarning, match="--policy has no effect on the learner ewc"):
        rs.run(tiny(learner="ewc", policy="max-loss", order="cs"))
    plans = [make_plan(tiny(learner="ewc", policy=policy)) for policy in ("max-loss", "random")]
    assert plans[0].provenance.run_key == plans[1].provenance.run_key


@pytest.mark.parametrize("blur", [0, 0.5, 1])
def test_each_puzzle_arrives_once_and_neighbours_overlap_along_a_ramp(blur):
    blank = np.broadcast_to(np.uint8(255), (2, 16, 80, 80))
    puzzles = [rs.Puzzles.from_arrays(blank, [0, 0]).take([0] * 4000)] * 3
    curriculum = replace(
        make_plan(rs.Config(train_per_task=1, test_per_task=1)).curriculum,
        tasks=list("abc"),
        visits=[0, 1, 2],
        train=puzzles,
    )
    arrivals = curriculum.arrivals(seed=0, blur=blur)
    assert sorted(arrivals) == list(range(12000))
    assert arrivals[:4000].tolist() == list(range(4000))
    share_of_last = (curriculum.task_at[arrivals[4000:]] == 2).reshape(8, 1000).mean(1)
    time = (np.arange(8) + 0.5) / 4 - 1
    np.testing.assert_allclose(share_of_last, np.clip(0.5 + time / (blur or 1e-9), 0, 1), atol=0.05)


def test_the_published_bound_stands_in_only_in_the_papers_setting(tiny, finished, monkeypatch):
    config = rs.Config(model="rel-base", base_epochs=50)
    paper = resolve(config)
    assert outcome._is_papers_setting(paper, {"paper_scale": True})
    assert not outcome._is_papers_setting(paper, finished[1].data)
    for change in ({"model": "compact"}, {"recipe.rate": 1e-3}, {"model.width": 8}):
        other = resolve(config.with_options(change))
        assert not outcome._is_papers_setting(other, {"paper_scale": True})
    monkeypatch.setattr(outcome, "_is_papers_setting", lambda config, data: True)
    result = rs.run(tiny(order=2, train_per_task=2))
    expected = np.mean(result.accuracy.mean(1) / published.OFFLINE_GAMMA[1])
    assert (result.metrics["omega"], result.omega_reference) == (
        pytest.approx(expected),
        "published",
    )
