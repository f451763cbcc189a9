"""Capture and placement, for every learner, with no GPU."""

import copy
import gc
import warnings

import numpy as np
import pytest
import torch
import torch._dynamo  # Optimisers import it on first use, which must not meet the pretence.
from pretend_gpu import PretendGpu
from torch.utils._pytree import tree_leaves

import ravenstream as rs
from ravenstream import memory
from ravenstream.engine import backend
from ravenstream.engine.average import Average
from ravenstream.learners import LEARNERS
from ravenstream.models import MODELS
from ravenstream.replay import EVICTIONS, POLICIES, buffer, storage
from ravenstream.runs import base_cache
from ravenstream.runs.plan import make_plan
from ravenstream.runs.training import Training

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="test_capture.py has a real one")


class Weighting(rs.Policy):
    capturable = needs_embeddings = True

    def initial_state(self):
        return {"total": 0}

    def next_state(self, puzzles):
        return {"total": puzzles.state["total"] + puzzles.embedding.square().mean(1)}

    def score(self, puzzles):
        return puzzles.state["total"]

    def loss_weight(self, puzzles, chance):
        return 1 / chance


@pytest.fixture
def configure(tiny, monkeypatch):
    monkeypatch.setattr(base_cache, "read_base", lambda plan: None)
    monkeypatch.setattr(base_cache, "write_base", lambda plan, state: None)

    def configured(**options):
        small = {"order": "cs,lr", "train_per_task": 10, "test_per_task": 2, "base_epochs": 1}
        small |= {"replay": 2, "recipe": {"name": "compact", "batch_size": 4}, "device": "cuda"}
        return tiny(**small | {"epochs": 3} | options)

    return configured


def plain(state):
    return [leaf.tolist() if torch.is_tensor(leaf) else leaf for leaf in tree_leaves(state)]


def trained(config, resume_from=None, stop_at=None):
    """The final state, the state at `stop_at`, and the GPU."""
    kept = []

    def pause(training, task_ended):
        if (training.history.task, training.history.step) == stop_at:
            kept.append(
                torch.utils._pytree.tree_map_only(
                    torch.Tensor, lambda t: t.cpu().clone(), copy.copy(training.state_dict())
                )
            )

    with PretendGpu().installed() as gpu:
        training = Training(make_plan(config), rs.Watcher(), pause)
        if resume_from:
            training.load_state_dict(resume_from)
        training.run()
        return repr(plain(training.state_dict() | {"seconds": 0})), kept, gpu


CASES = [
    *({"learner": name} for name in LEARNERS.built_in if name != "mir"),
    {"learner": {"name": "mir", "candidates": 4}},
    *({"policy": name, "balanced": bool(k % 2)} for k, name in enumerate(POLICIES.built_in)),
    *({"buffer": 12, "eviction": name} for name in EVICTIONS.built_in),
    {"policy": Weighting, "balanced": True},
    {"arrivals": 2, "passes": 2, "buffer": 11, "train_per_task": 15, "eval_every": 5},
    {"recipe": {"name": "paper", "optimiser": "sgd", "momentum": 0.5}},
]


@pytest.mark.parametrize("options", CASES, ids=str)
def test_a_captured_run_is_the_eager_one_to_the_last_bit(configure, options):
    eager, _, idle = trained(configure(**options, capture=False))
    captured, _, gpu = trained(configure(**options))
    assert not idle.graphs and gpu.replays >= 3
    assert captured == eager


@pytest.mark.parametrize("learner", ["partial-replay", "ewc"])
def test_resuming_before_an_epochs_short_batch_keeps_capture(configure, learner):
    config = configure(learner=learner, epochs=4)
    alone, (state, *_), _ = trained(config, stop_at=(1, 2))
    resumed, _, gpu = trained(config, resume_from=state)
    assert gpu.replays >= 3
    assert resumed == alone


def streamed(config, count=24):
    random, learner = np.random.default_rng(0), rs.make_learner(config)
    for k in range(count):
        panels = random.integers(200, 256, (16, 80, 80), np.uint8)
        learner.learn(panels, k % 8, k // 16)
    return learner, learner.predict(panels).tolist()


@pytest.mark.parametrize("model", MODELS.built_in)
def test_every_network_stays_on_the_gpu_and_can_move_to_the_cpu(configure, model, tmp_path):
    small = {"rel-base": {"width": 2}, "predrnet": {"widths": [2] * 4, "blocks": 1}}.get(model, {})
    with PretendGpu().installed() as gpu:
        learner, _ = streamed(configure(model={"name": model, **small}, replay=0), 5)
        learner.save(tmp_path / "learner")
    assert gpu.replays
    assert len(rs.load_learner(tmp_path / "learner", device="cpu").method.buffer) == 5


def test_the_command_takes_the_gpu_by_default(command, tiny_flags, tmp_path, no_report):
    with PretendGpu().installed() as gpu:
        flags = *tiny_flags, "--device", "auto", "--order", "cs,lr", "--train-per-task", 14
        assert command("run", *flags, "--out", tmp_path)[0] == 0
        assert rs.load_model(tmp_path).evaluate(rs.generate(10))["puzzles"] == 14
    assert gpu.replays
    assert rs.Result.load(tmp_path).environment["hardware"] == "Pretend GPU"


def test_puzzles_that_do_not_fit_a_runs_share_of_the_gpu_stay_on_the_host(configure):
    with PretendGpu().installed():
        _, expected = streamed(configure())
    with PretendGpu().installed() as gpu, memory.within(memory.Share(of_gpu=0.01)):
        assert not storage.make_storage(1024, torch.device("cuda"), packed=False).on_device
        assert streamed(configure())[1] == expected
    assert not gpu.graphs


def after_each_update(monkeypatch, bug):
    update = Average.update
    monkeypatch.setattr(Average, "update", lambda self: (update(self), bug(self)))


@pytest.mark.parametrize(
    ("bug", "message"),
    [
        (lambda average: average.steps + torch.ones(2), "same device"),
        (lambda average: average.steps.numpy(), "NumPy"),
        (lambda average: torch.ones(2).to("cuda"), "ones on the host"),
        (lambda average: int(average.steps), "__int__"),
        (lambda average: average.steps.view(1).nonzero(), "nonzero"),
        (lambda average: torch.rand(2, device="cuda", generator=torch.Generator()), "another"),
        (lambda _: torch.rand(2, device="cuda", generator=torch.Generator("cuda")), "not know"),
    ],
)
def test_a_planted_placement_bug_is_caught(configure, monkeypatch, bug, message):
    after_each_update(monkeypatch, bug)
    with pytest.raises((RuntimeError, TypeError, UserWarning), match=message):
        trained(configure())


@pytest.mark.parametrize("bug", ["none", "a tensor is rebound", "the form misses a full buffer"])
def test_a_planted_capture_bug_is_caught(configure, monkeypatch, bug):
    def outcome(capture):
        with PretendGpu().installed():
            return streamed(configure(capture=capture, buffer=14))[1]

    monkeypatch.setattr(buffer, "_FIRST_CAPACITY", 8)
    if bug == "a tensor is rebound":
        update = Average.update
        monkeypatch.setattr(
            Average, "update", lambda a: (setattr(a, "steps", a.steps + 0), update(a))
        )
    elif bug != "none":
        monkeypatch.setattr(buffer.ReplayBuffer, "form", lambda self: self.capacity)
    try:
        is_same = outcome(capture=True) == outcome(capture=False)
    except IndexError:
        is_same = False
    assert is_same == (bug == "none")


def test_a_failed_capture_names_its_cause_restores_the_stream_and_goes_on(configure, monkeypatch):
    collecting = []
    after_each_update(
        monkeypatch, lambda self: (collecting.append(gc.isenabled()), int(self.steps))
    )
    with PretendGpu().installed() as gpu:
        _, expected = streamed(configure(capture=False))
        with pytest.warns(UserWarning, match="--no-capture.*__int__ is not permitted"):
            assert streamed(configure())[1] == expected
    assert gpu.stream is gpu.default_stream
    assert collecting.count(False) == len(gpu.graphs) > 0 and gc.isenabled()


def test_float32_is_not_tf32(configure, monkeypatch):
    convolutions, seen = torch.backends.cudnn.conv, set()
    after_each_update(monkeypatch, lambda self: seen.add(convolutions.fp32_precision))
    before = convolutions.fp32_precision
    with PretendGpu().installed():
        streamed(configure(precision="float32"), 1)
    assert (seen, convolutions.fp32_precision) == ({"ieee"}, before)


def test_a_card_without_kernels_gives_way_to_the_cpu(monkeypatch):
    def no_kernel(*arguments, **options):
        raise RuntimeError("CUDA error: no kernel image is available\nand more")

    with PretendGpu().installed():
        assert backend.choose_device("auto") == "cuda"
        with monkeypatch.context() as patch, warnings.catch_warnings(record=True) as notes:
            patch.setattr(torch, "ones", no_kernel)
            assert backend.choose_device("auto") == "cpu"
            with pytest.raises(
                rs.InputError, match=r"no kernel image is available\. Use --device cpu"
            ):
                backend.choose_device("cuda")
    assert "no kernel image" in str(notes[0].message)


def test_the_gpus_way_to_select_places_gives_the_cpus_scores_and_gradients():
    def differentiated(device):
        torch.manual_seed(0)
        layout = MODELS.find("compact")().layout.to(device)
        filled = torch.rand(2, 16, 23).to(device).requires_grad_()
        total = layout(filled).square().sum() + layout.counts(filled[0]).square().sum()
        return total.cpu(), torch.autograd.grad(total, filled)[0].cpu()

    with PretendGpu().installed():
        found = differentiated("cuda")
    torch.testing.assert_close(found, differentiated("cpu"))
