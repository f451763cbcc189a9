import os
from pathlib import Path

import pytest
from hypothesis import settings

import ravenstream as rs
from ravenstream.cli.main import main

BATCH_LEARNERS = ("fine-tune-batch", "distillation", "ewc", "cumulative-replay", "offline")

if "PYTEST_XDIST_WORKER" in os.environ:
    # Each process has a core. PyTorch, which is not yet imported, would spin on both.
    os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAVENSTREAM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def reference():
    """The folder of official files and published figures, which the project does not carry."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("RAVENSTREAM_REFERENCE_DATA", default))
    if not folder.is_dir():
        pytest.skip("no reference data; set RAVENSTREAM_REFERENCE_DATA to its folder")
    return folder


@pytest.fixture(scope="session")
def parts():
    """The file of small models and plug-ins."""
    return str(Path(__file__).with_name("tiny.py"))


@pytest.fixture(scope="session")
def tiny(parts):
    """Makes the configuration of a run that takes a fraction of a second."""

    def configure(**options):
        small = {"order": "cs,lr,d4", "train_per_task": 40, "test_per_task": 10, "threads": 1}
        short = {"base_epochs": 2, "model": f"{parts}:Tiny", "recipe": "compact", "device": "cpu"}
        if options.get("learner") in BATCH_LEARNERS:
            short["epochs"] = 2
        elif options.get("learner") != "fine-tune-stream":
            short["replay"] = 8
        return rs.Config(**small | short | options)

    return configure


@pytest.fixture(scope="session")
def tiny_flags(parts):
    sizes = (
        "--train-per-task 40 --test-per-task 10 --base-epochs 2 --replay 8 --threads 1 --device cpu"
    )
    return ["--model", f"{parts}:Tiny", "--recipe", "compact", *sizes.split()]


@pytest.fixture
def command(capsys):
    """Runs `ravenstream` in this process, giving its status, stdout and stderr."""

    def call(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """As on another user's machine. Calling it gives yet another."""
    made = iter(range(1000))

    def renew():
        monkeypatch.setenv("RAVENSTREAM_CACHE", str(tmp_path / f"cache-{next(made)}"))

    renew()
    return renew


@pytest.fixture
def no_report(monkeypatch):
    """Drawing a run's report takes longer than a tiny run."""
    monkeypatch.setattr(rs.Result, "report", lambda self, path: None)
