import copy
import shutil

import pytest
import torch

import ravenstream as rs
from ravenstream.engine.augment import augment
from ravenstream.engine.average import Average
from ravenstream.engine.backend import Backend
from ravenstream.engine.batch import Batch
from ravenstream.engine.engine import Engine
from ravenstream.engine.muon import Muon
from ravenstream.engine.recipes import COMPACT, COMPACT_CONV, PAPER
from ravenstream.learners.learner import flat
from ravenstream.learners.task_data import read_batches
from ravenstream.models import MODELS


@pytest.fixture(scope="module")
def batch():
    return next(read_batches(rs.generate(2), 8, torch.device("cpu")))


def numbers(engine):
    return {key: value for key, value in engine.state_dict().items() if key != "recipe"}


def first_step(model, backend, batch):
    engine = Engine(MODELS.find(model), COMPACT, backend, seed=0)
    for module in engine.model.modules():
        if isinstance(module, torch.nn.modules.dropout._DropoutNd):
            module.p = 0
    torch.manual_seed(0)
    return engine.train(batch), flat([weight.grad for weight in engine.weights])


# compact takes |a − b| of features that are nearly equal, and rounding can flip its gradient.
@pytest.mark.parametrize(
    ("model", "gap", "cosine"),
    [
        ("compact", 0.3, 0.6),
        ("compact-conv", 0.1, 0.9),
        ("objects", 0.1, 0.9),
        ("rel-base", 0.1, 0.9),
    ],
)
def test_bfloat16_follows_the_plain_path(model, gap, cosine, batch):
    batch = Batch(batch.panels[:4], batch.targets[:4])
    scores, gradient = first_step(model, Backend(precision="bfloat16"), batch)
    plain_scores, plain_gradient = first_step(model, Backend(), batch)
    assert (scores - plain_scores).abs().max() < gap
    assert torch.cosine_similarity(gradient, plain_gradient, 0) > cosine


@pytest.mark.skipif(not shutil.which("g++"), reason="compiling for a CPU needs g++")
def test_compiling_follows_the_plain_path_and_leaves_no_trace(parts, batch):
    make = MODELS.find(f"{parts}:Marked")
    compiled, plain = (Engine(make, PAPER, Backend(compiled=on), 0) for on in (True, False))
    assert compiled._compiled
    torch.testing.assert_close(numbers(compiled), numbers(plain), atol=0, rtol=0)
    noisy = Batch(torch.randint(256, batch.panels.shape, dtype=torch.uint8), batch.targets)
    for _ in range(2):
        torch.testing.assert_close(compiled.train(noisy), plain.train(noisy))
    torch.testing.assert_close(compiled.model.w.grad, plain.model.w.grad)


def test_without_a_compiler_the_plain_path_runs(parts, batch):
    make = MODELS.find(f"{parts}:Tiny")
    no_compiler = torch._inductor.config.patch({"cpp.cxx": (None, "no-such-compiler")})
    with no_compiler, pytest.warns(UserWarning, match="cannot be compiled"):
        asked = Engine(make, COMPACT, Backend(compiled=True), 0)
    plain = Engine(make, COMPACT, Backend(), 0)
    for engine in (asked, plain):
        engine.repeatable(lambda engine=engine: engine.train(batch))(None)
    torch.testing.assert_close(numbers(asked), numbers(plain), atol=0, rtol=0)


def test_scoring_and_eval_gradients_change_no_state(parts, batch):
    engine = Engine(MODELS.find(f"{parts}:Tiny"), COMPACT, Backend(), 0)
    engine.train(batch)
    before = copy.deepcopy(numbers(engine))
    engine.score(batch.panels)
    engine.score(batch.panels, averaged=True)
    engine.embed(batch.panels)
    engine.score_shifted(batch.panels, engine.gradients(batch))
    torch.testing.assert_close(numbers(engine), before, atol=0, rtol=0)


def test_steps_neither_use_nor_move_the_callers_random_stream(parts, batch):
    def trained(callers_seed):
        torch.manual_seed(callers_seed)
        stream = torch.get_rng_state()
        engine = Engine(MODELS.find(f"{parts}:Tiny"), COMPACT, Backend(), 0)
        engine.repeatable(lambda: engine.train(batch))(None)
        assert torch.equal(torch.get_rng_state(), stream)
        return flat(engine.weights)

    assert torch.equal(trained(1), trained(2))


def test_muon_agrees_with_pytorchs():
    torch.manual_seed(0)
    ours = [torch.randn(shape) for shape in [(16, 4, 3, 3), (32, 100), (128, 64), (64, 200)]]
    start = [weight.clone().flatten(1) for weight in ours]
    theirs = copy.deepcopy(start)
    optimisers = [
        Muon(ours, 0.01, 0.05, torch.float32),
        torch.optim.Muon(theirs, 0.01, 0.05, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(3):
        for mine, other in zip(ours, theirs, strict=True):
            mine.grad = torch.randn_like(mine)
            other.grad = mine.grad.flatten(1).clone()
        for optimiser in optimisers:
            optimiser.step()
    for mine, other, first in zip(ours, theirs, start, strict=True):
        assert (mine.flatten(1) - other).norm() < 0.03 * (other - first).norm()


def test_the_average_warms_up_and_covers_statistics():
    live = torch.nn.BatchNorm1d(1)
    average = Average(live, decay=0.2)
    live.bias.data.fill_(1)
    live.running_mean.fill_(1)
    for decay_so_far in (1 / 10, 1 / 10 * 2 / 11, 1 / 10 * 2 / 11 * 0.2):
        average.update()
        assert average.model.bias.item() == pytest.approx(1 - decay_so_far)
        assert average.model.running_mean.item() == pytest.approx(1 - decay_so_far)


def test_augmentation_keeps_each_puzzle_whole():
    generator = torch.Generator().manual_seed(0)
    panels = torch.randint(256, (64, 16, 80, 80), dtype=torch.uint8, generator=generator)
    changed, places = augment(panels, COMPACT_CONV, generator)
    forms = set()
    for before, after, place in zip(panels, changed, places, strict=True):
        restored = torch.cat([after[:8], after[8 + place]])
        swapped = before[[3, 4, 5, 0, 1, 2, *range(6, 16)]]
        (form,) = [
            (swap, axes)
            for swap, rows in enumerate((before, swapped))
            for axes in [(), (1,), (2,), (1, 2)]
            if torch.equal(rows.flip(axes), restored)
        ]
        forms.add(form)
    assert len(forms) == 8
    assert len(places[:, 0].unique()) == 8
    assert torch.equal(augment(panels, PAPER, generator)[0][:, :8], panels[:, :8])
