import os

import numpy as np
import pytest
import torch
from torch import nn

import ravenstream as rs
from ravenstream.engine.batch import Batch
from ravenstream.learners.learner import flat
from ravenstream.models.authors_checkpoint import read_authors_weights
from ravenstream.models.layers import MapDropout, as_images, patches
from ravenstream.models.rel_base import PositionDropout


@pytest.fixture
def authors(reference):
    model = rs.load_model(reference / "rel-base/checkpoint.pth", device="cpu", precision="float32")
    expected = np.load(reference / "rel-base/expected.npz")
    batch = Batch(torch.from_numpy(expected["panels"]), torch.from_numpy(expected["target"]))
    return model.engine, batch, expected


def test_scores_match_the_authors_network(authors):
    engine, batch, expected = authors
    np.testing.assert_allclose(
        engine.score(batch.panels), expected["eval_scores"], atol=1e-4, rtol=0
    )


def test_training_matches_the_authors_network(authors):
    engine, batch, expected = authors
    for module in engine.model.modules():
        if isinstance(module, nn.modules.dropout._DropoutNd):
            module.p = 0
    losses, norms = [], []
    for _ in range(3):
        losses.append(engine.loss(engine.train(batch), batch.targets).mean())
        norms.append(flat([weight.grad for weight in engine.weights]).norm())
    np.testing.assert_allclose(losses, expected["train_losses"], rtol=0.01)
    np.testing.assert_allclose(norms[0], expected["first_gradient_norm"], rtol=0.01)


def test_sequence_dropout_removes_whole_positions():
    torch.manual_seed(0)
    kept = PositionDropout(0.5)(torch.ones(4, 6, 1, 50))
    assert (kept == kept[:, :1]).all()
    assert kept.unique().tolist() == [0, 2]


def test_panel_dropout_removes_whole_channels_of_single_panels():
    torch.manual_seed(0)
    kept = as_images(MapDropout(0.5)(patches(torch.ones(6, 16, 16), 4))).flatten(2)
    assert (kept == kept[:, :, :1]).all()
    assert len(kept.unique(dim=0)) == 6
    assert kept.unique().tolist() == [0, 2]


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"state_dict": Payload()}, tmp_path / "bad.pth")
    with pytest.raises(rs.InputError, match=r"bad\.pth"):
        read_authors_weights(tmp_path / "bad.pth")
    assert not (tmp_path / "ran").exists()
