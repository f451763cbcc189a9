"""Grids over the options of parts, what a sweep says of them, and its workers' lives."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

import ravenstream as rs
from ravenstream import memory
from ravenstream.analysis.rows import PooledRuns
from ravenstream.config import provenance
from ravenstream.runs.plan import make_plan
from ravenstream.studies import jobs, local_pool
from ravenstream.studies.grids import configs_of, find_study
from ravenstream.studies.ray_pool import RayPool
from ravenstream.studies.shipping import packed_call


@pytest.fixture
def in_process(monkeypatch, no_report):
    """Jobs run in the pool's one thread, which saves starting Python for each."""
    from ravenstream.studies.shipping import make_call

    def worker(packed):
        return SimpleNamespace(outcome=lambda: make_call(packed), stop=lambda: None)

    monkeypatch.setattr(local_pool, "_Worker", worker)
    monkeypatch.setattr("ravenstream.analysis.report.drawing.as_svg", lambda chart: b"")


@pytest.fixture
def sweep(command, tiny_flags, tmp_path, in_process):
    def call(text, *flags):
        (tmp_path / "grid.toml").write_text(text)
        small = "--order", "cs,lr", "--workers", 1, "--out", tmp_path / "out"
        return command("sweep", tmp_path / "grid.toml", *tiny_flags, *small, *flags)

    return call


@pytest.mark.parametrize("key", ['"recipe.rate"', "recipe.rate", "Recipe.rate", '"--recipe.rate"'])
def test_an_option_of_a_part_is_an_axis(key, tmp_path):
    (tmp_path / "a.toml").write_text(
        f"recipe = {{ name = 'scl', flip = true }}\n[grid]\n{key} = [1, 2]"
    )
    recipes = [config.recipe for config in configs_of(find_study(str(tmp_path / "a.toml")), {})]
    assert recipes == [{"name": "scl", "flip": True, "rate": rate} for rate in (1, 2)]


def test_an_option_goes_to_the_parts_that_have_it_and_labels_their_rows(sweep):
    grid = "strength = 3\n[grid]\npolicy = ['recent-loss', 'random']\n'policy.floor' = [0.05, 0.2]"
    status, out, err = sweep(grid)
    assert status == 0 and "3 of 3 runs to do" in err
    assert "--policy.floor has no effect on the policy random" in err
    assert err.count("--strength has no effect on the learner partial-replay") == 1
    for row in ("random  ", "recent-loss, policy.floor=0.05", "recent-loss, policy.floor=0.2"):
        assert f"partial-replay, {row}" in out
    assert "Did you mean 'floor'" in sweep("[grid]\n'policy.flor' = [1]")[2]


def test_every_grid_ends_with_its_reports(sweep, tmp_path):
    status, out, _ = sweep("[grid]\nblur = [0, 0.5]\nsplit = ['val', 'test']")
    assert status == 0 and out.count("recent-loss, blur=0.5  ") == 2
    assert {file.name for file in (tmp_path / "out").glob("*.html")} == {
        "report.html",
        "report-2.html",
    }


def test_edited_code_makes_new_runs_in_rows_apart_and_says_why(
    sweep, command, tmp_path, monkeypatch
):
    for parent in ("MaxTime", "MaxLoss"):
        (tmp_path / "mine.py").write_text(
            f"from ravenstream.replay.policies import {parent} as Mine"
        )
        _, _, err = sweep("policy = 'mine.py:Mine'")
    assert "made again, because the source of the policy has changed" in err
    for module in (provenance, jobs):
        monkeypatch.setattr(module, "built_in_digest", lambda: "0123456789abcdef")
    assert "because ravenstream or a library has changed" in sweep("policy = 'mine.py:Mine'")[2]
    _, out, _ = command("report", tmp_path / "out")
    assert len([line for line in out.splitlines() if line.startswith("partial-replay")]) == 3


def test_how_a_run_is_held_and_how_often_it_is_tested_leave_it_in_its_row(tiny):
    changes = [{}, {"packed": True}, {"eval_every": 30}]
    runs = [rs.run(tiny(order="cs,lr", seed=seed, **change)) for seed, change in enumerate(changes)]
    assert len(PooledRuns(runs).rows) == 1


def test_with_two_bounds_the_report_says_which_one_counts(tiny):
    runs = [
        rs.run(tiny(order="cs,lr", learner=name, epochs=epochs))
        for name, epochs in (("offline", 1), ("offline", 2), ("ewc", 2))
    ]
    assert "Ω is relative to “offline, epochs=2” for “ewc, epochs=2”" in " ".join(
        PooledRuns(runs).notes
    )


def test_a_worker_with_other_code_of_ours_refuses(tiny, tmp_path, in_process, monkeypatch):
    monkeypatch.setattr(jobs, "built_in_digest", lambda: "edited")
    with pytest.raises(rs.RunError, match="another version of ravenstream"):
        rs.sweep(tiny(order="cs"), out=tmp_path)


def test_a_part_travels_with_its_modules_as_they_are_in_memory(tiny, tmp_path, monkeypatch):
    (tmp_path / "rates.py").write_text("RATE = 1")
    (tmp_path / "stale.py").write_text(
        "import ravenstream as rs\nFACTOR = 2\nclass Mine(rs.Policy):\n"
        "    def score(self, puzzles): return puzzles.loss\n"
        "    def rate(self):\n        import rates\n        return FACTOR * rates.RATE"
    )
    monkeypatch.syspath_prepend(tmp_path)
    import rates
    import stale

    rates.RATE, stale.FACTOR = 3, 5
    policy = make_plan(tiny(policy=stale.Mine)).settings.policy
    worker = local_pool._Worker(
        packed_call(eval, "part().rate()", {"part": policy}, parts=[policy])
    )
    del sys.modules["rates"], sys.modules["stale"]
    assert worker.outcome() == 15


def test_workers_share_the_memory_that_there_is(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 4e9)
    assert local_pool.LocalPool("cpu", 1, None, 1).size == 1
    assert local_pool.LocalPool("cpu", 1, 4, 1)._share.host_bytes == 1e9


def test_the_sweeps_own_process_leaves_the_gpu_to_its_workers(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    monkeypatch.setattr(local_pool, "_Worker", lambda call: SimpleNamespace(outcome=lambda: "cuda"))
    pool = local_pool.LocalPool("auto", 1, 4, 4)
    assert (pool.call(os.getpid), pool._share.of_gpu) == ("cuda", 0.25)


@pytest.mark.parametrize(("gigabytes", "raw"), [(64, True), (12, False), (None, False)])
def test_ray_jobs_ask_for_their_memory_and_wait_for_a_cluster_to_grow(
    tiny, gigabytes, raw, monkeypatch, recwarn
):
    node = {"CPU": 4, "memory": gigabytes * 1e9} if gigabytes else {"memory": 1e9}
    asked = []
    task = SimpleNamespace(options=lambda memory: asked.append(memory) or task, remote=lambda *_: 0)
    ray = SimpleNamespace(
        init=lambda *_, **__: None,
        nodes=lambda: [{"Alive": True, "Resources": node}],
        remote=lambda **_: lambda function: task,
        put=lambda files: None,
    )
    monkeypatch.setitem(sys.modules, "ray", ray)
    pool, plan = RayPool("cluster", "cpu", 1, None, 1), make_plan(tiny())
    pool.start(jobs.Job(plan))
    assert asked == [3e9 + 120 * (102_400 if raw else 10_000)]
    assert pool.room > pool.size == (4 if gigabytes else 1)
    assert any("waits for the cluster" in str(note.message) for note in recwarn) == (not gigabytes)


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("number", ["SIGKILL", "SIGINT"])
def test_workers_stop_with_their_sweep(tiny_flags, tmp_path, number):
    (tmp_path / "grid.toml").write_text("order = 'cs'")
    flags = [*tiny_flags, "--base-epochs", "100000", "--checkpoint-every", "0.2", "--out", "out"]
    line = [sys.executable, "-m", "ravenstream", "sweep", "grid.toml", *flags]
    with subprocess.Popen(
        line, cwd=tmp_path, stderr=subprocess.PIPE, text=True, process_group=0
    ) as sweep:
        # It is killed while its worker trains, or interrupted while that starts.
        workers = []
        while not workers or (number == "SIGKILL" and not list(tmp_path.glob("out/*/checkpoint*"))):
            assert sweep.poll() is None
            time.sleep(0.05)
            with suppress(psutil.Error):  # Another child may end meanwhile.
                workers = [c for c in psutil.Process(sweep.pid).children() if "-P" in c.cmdline()]
        if number == "SIGINT":
            os.killpg(sweep.pid, signal.SIGINT)
        else:
            sweep.kill()
        # The workers share its stderr, which therefore ends only when they do.
        err = sweep.communicate(timeout=50)[1]
    assert "Traceback" not in err
    assert number == "SIGKILL" or err.endswith("Run the same command to go on.\n")
