"""The network that finds objects. Symbols serve only to check what its front end saw."""

import numpy as np
import pytest
import torch

import ravenstream as rs
from ravenstream.models.object_table import DEPTH, FILL, RULING, ObjectTable
from ravenstream.models.slot_agreement import relations
from ravenstream.raven.drawing import GREYS
from ravenstream.raven.layouts import LINE

TABLE = ObjectTable(16)


@pytest.mark.parametrize(
    "drawing", [{}, {"layout_seed": 11}, {"shift": 4}, {"margin": (10, 30)}], ids=str
)
def test_objects_are_found_with_their_ink_and_slots(drawing):
    puzzles, right = rs.generate(6, seed=3, **drawing), []
    for panels, symbols in zip(puzzles.panels(slice(None)), puzzles.symbols(), strict=True):
        table, drawn = TABLE(panels).astype(float), symbols.entities[..., 0] >= 0
        filled = np.abs(table[..., DEPTH])
        ink = (1 - np.take(GREYS, symbols.entities[..., 2]) / 255) * drawn
        # Slots have no order, so they are compared by how many each two panels share.
        same_slots = np.array_equal(filled @ filled[:8].T, 1 * drawn @ drawn[:8].T)
        right.append(same_slots and np.allclose(table[..., FILL].sum(1), ink.sum(1), atol=0.3))
    assert np.mean(right) > 0.9


def test_a_mesh_is_read_edge_by_edge_and_no_other_puzzle_has_one():
    puzzles, right = rs.generate(6, seed=3, benchmark="i-raven-mesh"), []
    for panels, symbols in zip(puzzles.panels(slice(None)), puzzles.symbols(), strict=True):
        table, kinds = TABLE(panels).astype(float), symbols.entities[..., 0]
        edges, lines = table[..., RULING], 1 * (kinds == LINE)
        shapes = np.abs(table[..., DEPTH]).sum(1) == ((kinds >= 0) & (kinds != LINE)).sum(1)
        right.append([np.array_equal(edges @ edges.T, lines @ lines.T), shapes.mean()])
    assert (np.mean(right, 0) > [0.8, 0.95]).all()
    assert not any(
        TABLE(one)[..., RULING].any() for one in rs.generate(6, seed=3).panels(slice(None))
    )


def test_one_candidate_never_bears_on_another():
    for panels in rs.generate(2, seed=4).panels(slice(None)):
        alone = panels.copy()
        alone[9:] = 255
        np.testing.assert_allclose(TABLE(alone)[:9], TABLE(panels)[:9], atol=1e-3)


def test_any_picture_gives_a_finite_table():
    random = np.random.default_rng(0)
    noise = random.integers(256, size=(16, 80, 80), dtype=np.uint8)
    blocks = (255 * random.integers(2, size=(16, 20, 20), dtype=np.uint8)).repeat(4, 1).repeat(4, 2)
    for panels in (noise, blocks, np.zeros_like(noise), np.full_like(noise, 255)):
        assert np.isfinite(TABLE(panels)).all()


@pytest.mark.parametrize(
    ("matrix", "relation"),
    [
        ([[0], [1], [0, 1], [2, 3], [3, 4], [2, 3, 4], [1], [4], [1, 4]], 3),
        ([[0], [1], [2], [1], [2], [0], [2], [0], [1]], 7),
        ([[0, 1], [2, 3], [4, 0], [3], [0], [2], [1, 2], [3, 4], [0, 1]], 8),
    ],
    ids=["union", "distribute-three", "two slots on"],
)
def test_a_rule_on_position_is_a_relation_in_any_order_of_the_slots(matrix, relation):
    filled = torch.zeros(1, 16, 5)
    for panel, slots in enumerate([*matrix, [0, 3]]):
        filled[0, panel, slots] = 1
    for order in ([0, 1, 2, 3, 4], [3, 0, 4, 2, 1]):
        context, candidates = relations(filled[..., order])
        assert context[0, 0, relation] == candidates[0, 0, relation] == 0
        assert candidates[0, 1, relation] > 0
