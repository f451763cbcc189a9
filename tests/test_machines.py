"""Containers, Slurm, Windows and a full memory, as far as they can be imitated here."""

import io
import sys

import psutil
import pytest
import torch

import ravenstream as rs
from ravenstream import memory
from ravenstream.cli.main import main
from ravenstream.engine.engine import Engine
from ravenstream.runs.state_file import read_state, write_state

MB = 1 << 20
VERSION_2 = {
    "job/memory.max": 900 * MB,
    "job/memory.current": 500 * MB,
    "job/memory.stat": f"anon 1\ninactive_file {60 * MB}\nactive_file {40 * MB}",
    "job/step/memory.max": "max",
}
VERSION_1 = {
    "memory/memory.limit_in_bytes": 700 * MB,
    "memory/memory.usage_in_bytes": 300 * MB,
    "memory/memory.stat": f"total_inactive_file {100 * MB}",
}


@pytest.mark.parametrize(
    ("membership", "files"),
    [("0::/job/step", VERSION_2), ("5:cpu:/\n4:memory:/docker/not-mounted\n0::/", VERSION_1)],
)
def test_a_containers_limit_counts(membership, files, tmp_path, monkeypatch):
    for name, content in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(content))
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    assert memory.available_bytes() == 500 * MB


@pytest.mark.parametrize(
    "variables", [{"MEM_PER_NODE": 1}, {"MEM_PER_CPU": 0.25, "CPUS_ON_NODE": 4}]
)
def test_a_slurm_jobs_limit_counts(variables, monkeypatch):
    limit = psutil.Process().memory_info().rss // MB + 200
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", str(int(value * limit) if "MEM" in name else value))
    assert memory.available_bytes() / MB == pytest.approx(200, abs=20)


def test_output_survives_an_encoding_without_omega(tiny_flags, tmp_path, monkeypatch, no_report):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["run", *tiny_flags, "--order", "cs", "--out", str(tmp_path)]) == 0
    sys.stdout.flush()
    assert b"For \\u03a9" in sys.stdout.buffer.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's list of mapped files")
def test_a_state_file_is_not_left_mapped(tmp_path):
    write_state(tmp_path / "state", "test", {"weights": torch.ones(10_000)})
    state = read_state(tmp_path / "state", "test")
    assert state["weights"].sum() == 10_000
    assert str(tmp_path / "state") not in {region.path for region in psutil.Process().memory_maps()}


@pytest.mark.parametrize("error", [torch.OutOfMemoryError("CUDA"), MemoryError(), None])
def test_running_out_of_memory_is_one_message(command, tiny_flags, tmp_path, monkeypatch, error):
    def exhaust(*arguments):
        if error is not None:
            raise error
        torch.empty(2**58, dtype=torch.uint8)

    monkeypatch.setattr(Engine, "train", exhaust)
    status, _, err = command("run", *tiny_flags, "--order", "cs", "--out", tmp_path)
    assert status == 1
    assert "Out of memory" in err and "--packed" in err


def test_a_relative_cache_gives_a_configuration_that_works_from_anywhere(
    tiny, tmp_path, monkeypatch, no_report
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RAVENSTREAM_CACHE", "cache")
    first = rs.run(tiny(model="compact", order="cs", out="run"), rs.generate(70, tasks=["cs"]))
    monkeypatch.chdir("run")
    assert rs.run(rs.read_config("config.toml")).data == first.data
