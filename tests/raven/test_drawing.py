import json
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pytest

from ravenstream.raven.annotation import from_xml, to_xml
from ravenstream.raven.appearance import looks
from ravenstream.raven.drawing import draw, extent, sprite
from ravenstream.raven.meta_arrays import meta_arrays
from ravenstream.raven.tasks import TASKS, raven_task


def test_official_symbols_draw_as_the_official_files(reference):
    files = sorted(reference.glob("files/official/*/*.npz"))
    assert len(files) == 14
    for file in files:
        symbols = np.load(reference / "raven-10000" / f"{file.parent.name}.npz")
        entities = symbols["entities"][int(file.stem.split("_")[1])]
        drawn = draw(raven_task(file.parent.name), entities)
        assert np.abs(drawn.astype(int) - np.load(file)["image"]).max() <= 8, file


@pytest.mark.parametrize("name", ["2x2-grid", "3x3-grid", "out-in-grid"])
def test_entities_that_the_sampler_tells_apart_never_share_pixels(name):
    component = TASKS[name].components[-1]
    seen = {}
    for entity, look in looks(component).items():
        ink = sprite(component.slots[0].side, *entity)
        trimmed = ink[np.ix_(ink.any(axis=1), ink.any(axis=0))]
        assert seen.setdefault((trimmed.shape, trimmed.tobytes()), look) == look


def test_only_two_sizes_of_the_inner_grid_s_square_coincide():
    same = [
        (component.layout, shape, size)
        for task in TASKS.values()
        for component in task.components
        for shape, size in product(range(1, 6), component.sizes[1:])
        for side in [component.slots[0].side]
        if extent(side, shape, size) == extent(side, shape, size - 1)
    ]
    assert same == [("In_Distribute_Four", 2, 3)]


def entities_of(text):
    panels = ElementTree.fromstring(text).iter("Panel")
    return [e.attrib for p in panels for e in sorted(p.iter("Entity"), key=lambda e: e.get("bbox"))]


def covered(entity):
    runs = json.loads(entity["mask"])
    return {
        at for start, n in zip(runs[::2], runs[1::2], strict=True) for at in range(start, start + n)
    }


def test_our_annotations_are_the_original_s(reference):
    files = [*reference.glob("files/official/*/*.xml"), *reference.glob("files/i-raven/*/*.xml")]
    assert len(files) == 11
    for file in files:
        symbols, arrays = from_xml(file.read_text()), np.load(file.with_suffix(".npz"))
        for key, ours in meta_arrays(symbols).items():
            assert ours.dtype == arrays[key].dtype
            assert np.array_equal(ours, arrays[key])
        for ours, theirs in zip(
            *map(entities_of, (to_xml(symbols), file.read_text())), strict=True
        ):
            assert ours.keys() == theirs.keys()
            assert all(
                ours[key] == theirs[key] for key in ("bbox", "Type", "Size", "Color", "Angle")
            )
            boxes = [json.loads(entity["real_bbox"]) for entity in (ours, theirs)]
            assert np.allclose(*boxes, atol=2 / 160)
            mine, yours = covered(ours), covered(theirs)
            assert len(mine & yours) > 0.75 * len(mine | yours)


def test_xml_gives_the_official_symbols_and_parameters(reference):
    official = dict(np.load(reference / "raven-10000" / "center_single.npz"))
    for file in reference.glob("files/official/center_single/*.xml"):
        symbols, number = from_xml(file.read_bytes()), int(file.stem.split("_")[1])
        for key in ("entities", "rules", "uniform"):
            assert np.array_equal(getattr(symbols, key), official[key][number])
