import re
import shutil

import pytest
import torch

import ravenstream as rs
from ravenstream.runs.state_file import read_tensors
from ravenstream.studies.grids import configs_of, find_study
from ravenstream.studies.local_pool import LocalPool
from ravenstream.studies.ray_pool import RayPool
from ravenstream.studies.schedule import Schedule


@pytest.mark.parametrize(
    ("study", "flags", "runs"),
    [
        ("table-1", {}, 7),
        ("table-2", {}, 14 + 1),
        ("table-2", {"balanced": False}, 7 + 1),
        ("replay-size", {}, 28 + 1),
        ("lambda", {}, 6 + 1),
    ],
)
def test_the_papers_studies_share_their_bases_and_bounds(study, flags, runs, tmp_path):
    flags = flags | {"train_per_task": 2, "test_per_task": 1}
    configs = configs_of(find_study(study), flags, seeds=[0, 1])
    sweep = Schedule.of(configs, tmp_path, LocalPool("cpu", 1, 1, 1), lambda *progress: None)
    assert len(sweep.plans) == runs * 3 * 2
    assert len(sweep.missing_bases) == 3 * 2
    assert sum(plan.settings.learner.name == "offline" for plan in sweep.plans) == 3 * 2
    assert {plan.settings.split for plan in sweep.plans} == {"val" if study == "lambda" else "test"}


class InstantPool(list):
    """Lists the jobs that it is given, and ends each at once."""

    size = room = 1
    start = list.append

    def call(self, function, *arguments):
        return function(*arguments)

    def wait(self):
        return [(self[-1], None)]


def test_bases_start_first_and_then_the_longest_runs(tmp_path):
    flags = {"train_per_task": 2, "test_per_task": 1, "epochs": 10}
    configs = configs_of(find_study("table-1"), flags, orders=["1", "2"])
    sweep = Schedule.of(configs, tmp_path, InstantPool(), lambda *progress: None)
    started = [
        "base" if j.base_only else j.plan.settings.learner.name for j, _ in sweep.carry_out()
    ]
    longest = ["base", "offline", "cumulative-replay", "partial-replay"]
    assert started[:8:2] == started[1:8:2] == longest
    assert started[-2:] == ["fine-tune-stream"] * 2


def test_an_estimate_says_that_offline_may_take_longer(command, tiny_flags, tmp_path):
    for learner, said in (("offline", True), ("ewc", False)):
        (grid := tmp_path / "grid.toml").write_text(f"learner = '{learner}'")
        _, _, err = command("sweep", grid, *tiny_flags, "--out", tmp_path / "out", "--dry-run")
        assert "about" in err and ("five times" in err) == said


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[grid]\npolicies = ['random']", "Did you mean 'policy'"),
        ("[grid]\npolicy = ['randm']", "Did you mean 'random'"),
        ("[grid]\npolicy = []", "empty"),
        ("replay = 8\n[grid]\nreplay = [16]", "both fixed and in the grid"),
        (f"seeds = {list(range(99))}\n[grid]\nreplay = {list(range(99))}", "limit"),
    ],
    ids=range(5),
)
def test_a_wrong_grid_is_refused(command, text, message, tmp_path):
    (tmp_path / "grid.toml").write_text(text)
    status, _, err = command("sweep", tmp_path / "grid.toml", "--out", tmp_path / "out")
    assert status == 2 and message in err
    assert not (tmp_path / "out").exists()


def outcomes(folder):
    runs = [file.parent for file in folder.glob("*/results.json")]
    return {
        run.name: (
            read_tensors(run / "model.safetensors", "model")[0],
            rs.Result.load(run).accuracy,
        )
        for run in runs
    }


@pytest.fixture(scope="module")
def study(parts, tmp_path_factory):
    """Two runs on one base: one kills its worker while the fuse exists, and one cannot work."""
    folder = tmp_path_factory.mktemp("study")
    shutil.copy(parts, folder / "mine.py")
    (folder / "grid.toml").write_text(
        "order = 'cs,lr'\nlearner = 'mine.py:DiesOnce'\n"
        "[grid]\npolicy = ['max-loss', 'mine.py:Negative']"
    )
    return folder


@pytest.fixture
def sweep(study, command, tiny_flags, tmp_path, monkeypatch):
    monkeypatch.setenv("RAVENSTREAM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TINY_FUSE", str(study / "fuse"))
    (study / "fuse").touch()
    return lambda *flags: command("sweep", study / "grid.toml", *tiny_flags, *flags)


def test_a_local_sweep_outlives_failures_names_them_and_skips_what_is_done(sweep, tmp_path):
    flags = "--out", tmp_path / "out", "--workers", 2
    status, _, err = sweep(*flags)
    assert status == 1
    assert "2 of 2 runs to do, and 1 base initialisations, 2 at once: about" in err
    assert "1/3 finished: the base initialisation" in err
    assert re.search(r"Negative\w* failed: The policy Negative gives weights", err)
    assert re.search(r"max-loss\S* failed: Its worker died", err)

    status, out, err = sweep(*flags, "--policy", "max-loss")
    assert status == 0 and "and 0 base initialisations" in err and "FA" in out
    assert (tmp_path / "out/report.html").exists()
    status, _, err = sweep(*flags, "--dry-run")
    assert status == 0 and "1 of 2 runs to do" in err and "done   Tiny" in err
    assert len(list((tmp_path / "cache/base").glob("*.safetensors"))) == 1


@pytest.fixture
def cluster(sweep, tmp_path, monkeypatch):
    """Two nodes on loopback, each with a cache of its own."""
    utilities = pytest.importorskip("ray.cluster_utils")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)
    # Even with the dashboard and statistics off, this process would ask cloud metadata services.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
    nodes = utilities.Cluster()
    try:
        for name in ("first", "second"):
            with monkeypatch.context() as patch:
                patch.setenv("RAVENSTREAM_CACHE", str(tmp_path / name))
                nodes.add_node(num_cpus=1, node_ip_address="127.0.0.1", object_store_memory=10**8)
        yield nodes.address
    finally:
        nodes.shutdown()


def test_ray_survives_a_death_needs_no_shared_disk_and_agrees_with_a_local_run(
    study, sweep, cluster, tmp_path, monkeypatch
):
    def hiding_the_plug_in(pool, job, start=RayPool.start):
        (study / "mine.py").unlink(missing_ok=True)
        start(pool, job)

    source = (study / "mine.py").read_bytes()
    monkeypatch.setattr(RayPool, "start", hiding_the_plug_in)
    status, _, err = sweep("--out", tmp_path / "ray", "--ray", cluster, "--seeds", "0,1")
    (study / "mine.py").write_bytes(source)
    assert status == 1 and "2 of 4 runs failed" in err and "gives weights that are negative" in err
    assert not (study / "fuse").exists()
    assert all(list((tmp_path / node / "sweep").iterdir()) for node in ("first", "second"))

    monkeypatch.setenv("RAVENSTREAM_CACHE", str(tmp_path / "local cache"))
    assert sweep("--out", tmp_path / "local", "--policy", "max-loss", "--seeds", 0, 1)[0] == 0
    on_ray = outcomes(tmp_path / "ray")
    assert len(on_ray) == 2
    torch.testing.assert_close(on_ray, outcomes(tmp_path / "local"), atol=0, rtol=0)
