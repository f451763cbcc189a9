"""Capture on a real GPU. `test_pretend_gpu.py` covers what it can without one."""

import pytest
import torch

import ravenstream as rs
from ravenstream.engine import graphs
from ravenstream.learners.learner import flat
from ravenstream.learners.task_data import read_batches
from ravenstream.replay import EVICTIONS, POLICIES, storage

STREAM_CASES = [
    {"model": "compact"},
    *({"learner": name} for name in ("fine-tune-stream", "der++", "mir", "a-gem")),
    *({"policy": name, "balanced": on} for name in POLICIES.built_in for on in (False, True)),
    *({"buffer": 52, "eviction": name} for name in EVICTIONS.built_in),
]
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def stream_into(learner, count, start=0):
    puzzles = rs.generate(12).take(slice(start, start + count))
    for puzzle in read_batches(puzzles, 1, learner.method.engine.device):
        learner.method.learn(puzzle, int(puzzle.targets) % 2)


def test_a_subclass_does_not_inherit_capturable(tiny, parts):
    assert graphs.is_capturable(rs.make_learner(tiny()).method)
    assert not graphs.is_capturable(rs.make_learner(tiny(learner=f"{parts}:DiesOnce")).method)


def trained_on_gpu(tiny, options):
    learner = rs.make_learner(tiny(device="cuda", precision="float32", replay=4, **options))
    stream_into(learner, 70)
    return learner.method.engine


@needs_cuda
@pytest.mark.parametrize("options", STREAM_CASES, ids=str)
@pytest.mark.filterwarnings("error:The step cannot be captured")
def test_capture_leaves_no_trace(tiny, options, monkeypatch):
    captured = trained_on_gpu(tiny, options)
    monkeypatch.setattr(graphs, "_WARM_UP_STEPS", 10**9)
    eager = trained_on_gpu(tiny, options)
    torch.testing.assert_close(flat(captured.weights), flat(eager.weights), atol=1e-4, rtol=0)
    for streams in ("generators", "dropout"):
        torch.testing.assert_close(captured.state_dict()[streams], eager.state_dict()[streams])


@needs_cuda
def test_a_gpu_too_small_for_the_data_runs_from_host_memory(tiny, monkeypatch):
    roomy = trained_on_gpu(tiny, {})
    monkeypatch.setattr(storage, "_free_bytes", lambda place: 0 if place.type == "cuda" else 10**10)
    assert not storage.make_storage(8, torch.device("cuda"), packed=False).on_device
    small = trained_on_gpu(tiny, {})
    torch.testing.assert_close(flat(small.weights), flat(roomy.weights), atol=1e-4, rtol=0)
