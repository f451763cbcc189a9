import numpy as np
import pytest
import torch

from ravenstream.data import as_panels
from ravenstream.models.rings import GRIDS, HARMONICS, RINGS, WINDOWS, Rings, window_boxes
from ravenstream.raven.drawing import draw
from ravenstream.raven.tasks import TASKS


def middle_object(entities):
    """The view of the whole-panel window, for up to 16 (type, size, color, angle)."""
    codes = np.resize(np.array(entities, np.int8), (16, 1, 4))
    grey = torch.from_numpy(as_panels(draw(TASKS["center"], codes)))
    view = Rings()(1 - grey / 255)
    return type(view)(*(field[: len(entities), 0] for field in view))


@pytest.mark.parametrize(("shape", "corners"), [(1, 3), (2, 4), (3, 5), (4, 6)])
def test_a_polygons_strongest_harmonic_is_its_corners_at_every_angle(shape, corners):
    harmonics = middle_object([(shape, 4, 5, angle) for angle in range(8)]).harmonics
    strength = harmonics.square().view(8, HARMONICS, RINGS).sum(2)
    assert (1 + strength[:, 1:].argmax(1)).tolist() == [corners] * 8
    assert strength[:, corners].std() < 0.15 * strength[:, corners].mean()


def test_the_moments_rise_with_color_size_and_corners():
    series = (
        [(2, 3, color, 0) for color in range(10)],
        [(2, size, 5, 0) for size in range(6)],
        [(shape, 4, 5, 0) for shape in range(2, 5)],
    )
    for moment, entities in enumerate(series):
        assert (middle_object(entities).moments[:, moment].diff() > 0).all()


def test_a_spot_inks_exactly_the_windows_that_lie_over_it():
    boxes = window_boxes()
    assert len(boxes) == WINDOWS
    panels = torch.zeros(WINDOWS, 80, 80)
    for panel, (y, x, _) in zip(panels, (80 * boxes).round().int(), strict=True):
        panel[y - 1 : y + 1, x - 1 : x + 1] = 1
    inked = Rings()(panels).inked
    assert (inked.diagonal() > 0.3).all()
    is_outside = torch.cdist(boxes[:, :2], boxes[:, :2], p=torch.inf) > boxes[:, 2] / 2 + 1 / 40
    assert is_outside.any() and not inked[is_outside].any()


def test_a_grids_windows_are_alike_apart_and_in_reading_order():
    for grid in GRIDS:
        boxes = window_boxes()[list(grid)]
        assert boxes.tolist() == sorted(boxes.tolist())
        assert len(boxes[:, 2].unique()) == 1
        assert torch.pdist(boxes[:, :2]).min() > boxes[0, 2] - 1e-6


def test_paper_gives_zeros():
    assert not any(field.any() for field in Rings()(torch.zeros(2, 80, 80)))
