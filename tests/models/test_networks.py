import copy

import numpy as np
import pytest
import torch
from torch import nn

import ravenstream as rs
from ravenstream.learners.task_data import read_batches
from ravenstream.models import MODELS, layers

PARAMETERS = {
    "compact": 22_508,
    "compact-large": 30_864,
    "compact-conv": 155_049,
    "objects": 10_509,
    "rel-base": 1_226_673,
    "scl": 131_150,
    "predrnet": 1_277_889,
}


def build(name):
    torch.manual_seed(0)
    if name == "objects":
        return MODELS.find(name)(), torch.tensor(np.stack([rs.generate(1)[k][0] for k in (2, 6)]))
    return MODELS.find(name)(), torch.rand(2, 16, 80, 80)


@pytest.mark.parametrize(("name", "count"), PARAMETERS.items())
def test_size_is_the_published_one(name, count):
    assert sum(weight.numel() for weight in build(name)[0].parameters()) == count


@pytest.mark.parametrize("name", MODELS.built_in)
@torch.no_grad()
def test_permuting_candidates_permutes_scores(name):
    model, puzzles = build(name)
    for module in model.modules():
        if isinstance(module, nn.modules.batchnorm._BatchNorm):
            module.momentum = 1
    model(puzzles)
    order = torch.tensor([3, 0, 7, 1, 6, 2, 5, 4])
    scores = model.eval()(puzzles)
    permuted = model(torch.cat([puzzles[:, :8], puzzles[:, 8 + order]], 1))
    assert scores.std(1).min() > 1e-5
    torch.testing.assert_close(permuted, scores[:, order], atol=0.01 * scores.std(1).min(), rtol=0)


@pytest.mark.parametrize("name", PARAMETERS)
@torch.no_grad()
def test_a_candidate_is_scored_without_the_others(name):
    model, puzzles = build(name)
    others_blank = puzzles.clone()
    others_blank[:, 9:] = 0
    torch.testing.assert_close(model.eval()(others_blank)[:, 0], model(puzzles)[:, 0])


@pytest.mark.parametrize("name", MODELS.built_in)
def test_a_model_fits_a_few_puzzles_with_its_own_recipe(name):
    engine = rs.make_learner(rs.Config(model=name, device="cpu")).method.engine
    batch, losses = next(read_batches(rs.generate(2), 2, engine.device)), []
    step = engine.repeatable(lambda: losses.append(engine.loss(engine.train(batch), batch.targets)))
    for _ in range(25):
        step(None)
    assert torch.stack(losses[-3:]).mean() < 0.6 * losses[0].mean()


@torch.no_grad()
def test_the_control_ignores_the_context():
    model, puzzles = build("context-blind")
    blank = puzzles.clone()
    blank[:, :8] = 0
    assert torch.equal(model.eval()(blank), model(puzzles))


@pytest.mark.parametrize("name", ["compact-conv", "rel-base", "predrnet"])
def test_the_volume_layout_gives_pytorchs_own_scores_and_gradients(name, monkeypatch):
    fast, puzzles = build(name)
    fast, puzzles = fast.double(), puzzles[:1].double()
    plain = copy.deepcopy(fast)

    def differentiate(model):
        for module in model.modules():
            if isinstance(module, nn.modules.dropout._DropoutNd):
                module.p = 0
        scores = model(puzzles)
        nn.functional.cross_entropy(scores, torch.tensor([5])).backward()
        return scores, torch.cat([weight.grad.flatten() for weight in model.parameters()])

    scores, gradient = differentiate(fast)
    monkeypatch.setattr(layers, "_uses_volumes", lambda images: False)
    plain_scores, plain_gradient = differentiate(plain)
    torch.testing.assert_close(scores, plain_scores, atol=1e-9, rtol=0)
    assert (gradient - plain_gradient).norm() < 1e-9 * plain_gradient.norm()
    torch.testing.assert_close(fast.state_dict(), plain.state_dict())


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("side", [1, 2, 4])
def test_patches_are_pixel_unshuffle(side, dtype):
    images = torch.rand(6, 8, 8).to(dtype)
    expected = nn.functional.pixel_unshuffle(images[:, None], side)
    assert torch.equal(layers.as_images(layers.patches(images, side)), expected)
