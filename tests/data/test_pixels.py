"""Every lossless form of a puzzle gives the same pixels, and says what was done to it."""

import warnings

import numpy as np
import pytest

from ravenstream.data import Puzzles, as_panels, load, read_puzzle
from ravenstream.data.pixels import CONVERSIONS
from ravenstream.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def channels(*planes):
    return np.stack(np.broadcast_arrays(*planes), -1).astype(np.uint8)


FORMS = {
    "float": (lambda p: p.astype(np.float32), ""),
    "int64": (lambda p: p.astype(np.int64), ""),
    "uint16 up to 255": (lambda p: p.astype(np.uint16), ""),
    "unit": (lambda p: p / 255, "unit"),
    "half precision": (lambda p: (p / 255).astype(np.float16), "unit"),
    "model input": (lambda p: 1 - p.astype(np.float32) / 255, "ink unit"),
    "negative": (lambda p: 255 - p, "ink"),
    "16-bit": (lambda p: p.astype(np.uint16) * 257, "16-bit"),
    "16-bit, shifted": (lambda p: (p.astype(np.uint16) << 8).astype(">u2"), "16-bit"),
    "one channel last": (lambda p: p[..., None], ""),
    "one channel first": (lambda p: p[..., None, :, :], ""),
    "RGB": (lambda p: channels(p, p, p), "colour"),
    "RGB first, unit": (lambda p: np.stack([p, p, p], -3) / 255, "colour unit"),
    "opaque RGBA": (lambda p: channels(p, p, p, 255), "colour"),
    "ink as alpha": (lambda p: channels(0, 255 - p), "transparency"),
    "white ink as alpha": (lambda p: channels(255, 255 - p), "transparency"),
    "doubled": (lambda p: p.repeat(2, -1).repeat(2, -2), "resized"),
}


@pytest.mark.parametrize("form", FORMS)
def test_arrays_and_files_of_a_lossless_form(drawn, tmp_path, save, form):
    (change, kinds), puzzles, large = FORMS[form], drawn[0].take([0, 1]), drawn[1][:2]
    said = [CONVERSIONS[kind] for kind in kinds.split()]
    assert np.array_equal(as_panels(change(large)), puzzles.panels([0, 1]))
    given = Puzzles.from_arrays(change(large), puzzles.targets, "d9", "train")
    assert (given.fingerprint, [*given.notes]) == (puzzles.fingerprint, [f"{s}." for s in said])
    for k in (0, 1):
        file = save(tmp_path / "d9/train" / f"{k}.npz", image=change(large[k]), target=given[k][1])
    loaded = load(tmp_path)
    assert loaded.fingerprint == puzzles.fingerprint
    assert [*loaded.notes] == [f"{s}: d9/train/0.npz, d9/train/1.npz." for s in said]
    assert np.array_equal(read_puzzle(file)[0], puzzles.panels([1])[0])


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int32])
def test_black_and_white_as_0_and_1(drawn, dtype):
    paper = drawn[1][0] > 127
    for form in (paper, ~paper):
        assert np.array_equal(as_panels(form.astype(dtype)), as_panels(paper * np.uint8(255)))


def test_paper_is_the_background_not_the_commonest_grey_nor_the_frame():
    rows, columns = np.mgrid[:80, :80] - 39.5
    disc = np.where(np.hypot(rows, columns) < 36, 0, 255).astype(np.uint8)
    framed = np.pad(disc[3:-3, 3:-3], 3)
    for panel in (disc, framed):
        assert np.mean(panel == 0) > 0.6
        assert np.array_equal(as_panels([panel] * 16)[0], panel)
    assert np.array_equal(as_panels([[disc] * 16, [255 - disc] * 16])[:, 0], [disc, disc])


def test_colours_have_their_usual_weights():
    red = np.full((16, 80, 80, 3), 255, np.uint8)
    red[:, 30:50, 30:50, 1:] = 0
    assert as_panels(red)[0, 40, [0, 40]].tolist() == [255, 76]


@pytest.mark.parametrize("side", [32, 96, 224])
def test_any_square_size(side):
    panels = np.full((16, side, side), 255, np.uint8)
    panels[:, side // 4 : side // 2, side // 4 : side // 2] = 100
    assert as_panels(panels)[7, [15, 25, 35, 45], 30].tolist() == [255, 100, 100, 255]


def test_the_overshoot_of_resizing_is_clipped(drawn):
    unit = drawn[1][0] / 255
    assert np.array_equal(as_panels(np.where(unit == 1, 1.1, unit)), as_panels(drawn[1][0]))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda p: p / 127.5 - 1, "run from -1 to 1.* undo any normalisation"),
        (lambda p: (p - p.mean()) / p.std(), "undo any normalisation"),
        (lambda p: p / 127.5 * 3 - 3, "run from -3 to 3"),
        (lambda p: 0.8 - p / 255, "run from -0.2 to 0.8"),
        (lambda p: p.astype(np.uint16) * 16, "run from 0 to 4080"),
        (lambda p: p[:, :, :100], "all square"),
        (lambda p: p[:, :8, :8], "8×8 pixels"),
        (lambda p: np.broadcast_to(np.uint8(9), (16, 50_000, 50_000)), "50,000×50,000 pixels"),
        (lambda p: p.astype(complex), "type complex"),
    ],
)
def test_what_cannot_be_converted_is_refused(drawn, change, cause):
    with pytest.raises(InputError, match=cause):
        as_panels(change(drawn[1][0]))


def test_each_kind_of_conversion_warns_once(drawn, unwarned):
    puzzle = drawn[1][0]
    with warnings.catch_warnings(record=True, action="always") as caught:
        for form in (puzzle, puzzle / 255, puzzle / 255, 1 - puzzle / 255, 255 - puzzle):
            as_panels(form)
    assert [str(one.message)[:-1] for one in caught] == [CONVERSIONS["unit"], CONVERSIONS["ink"]]
