"""A CUDA graph needs a step that never reads a value on the host and is the same every time."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map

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
READS_ON_THE_HOST = ("_local_scalar_dense", "nonzero", "masked_select", "unique", "lift_fresh")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


class Trace(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        def outline(value):
            is_plain = isinstance(value, int | float | str)
            return repr(value) if is_plain else getattr(value, "shape", None)

        self.calls.append((str(function), tree_map(outline, (args, kwargs))))
        return function(*args, **kwargs or {})


def stream_into(learner, count, start=0):
    puzzles = rs.generate(12).take(slice(start, start + count))
    for puzzle in read_batches(puzzles, 1, learner.method.engine.device):
        learner.method.learn(puzzle, int(puzzle.targets) % 2)


@pytest.mark.parametrize("options", STREAM_CASES, ids=str)
def test_a_step_is_fit_for_capture(tiny, options):
    learner = rs.make_learner(tiny(replay=4, **options))
    stream_into(learner, 54)
    assert learner.method._form() is not None
    traces = []
    for puzzle in read_batches(rs.generate(1).take([0, 1]), 1, torch.device("cpu")):
        with Trace() as trace:
            learner.method.learn(puzzle)
        traces.append(trace.calls)
    assert not [name for name, _ in traces[0] if any(word in name for word in READS_ON_THE_HOST)]
    assert traces[0] == traces[1]


def test_a_subclass_must_vouch_for_itself(tiny, parts):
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
