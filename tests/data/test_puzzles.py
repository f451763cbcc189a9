import json
import pickle
import shutil

import cv2
import numpy as np
import pytest

from ravenstream.data import Puzzles, as_panels, load
from ravenstream.data.packing import pack, unpack
from ravenstream.errors import InputError

NOISE = np.random.default_rng(0).integers(256, size=(20, 16, 80, 80), dtype=np.uint8)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32, ">f8"])
def test_large_panels_shrink_bicubically_whatever_their_type(dtype):
    large = NOISE[:8].reshape(2, 16, 160, 160)
    small = as_panels(np.asfortranarray(large.astype(dtype)))
    assert (small.shape, small.dtype) == ((2, 16, 80, 80), np.uint8)
    assert np.array_equal(
        small[1, 5], cv2.resize(large[1, 5], (80, 80), interpolation=cv2.INTER_CUBIC)
    )
    assert np.array_equal(as_panels(small.astype(dtype)), small)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (NOISE[0, :8], "shape"),
        (NOISE[0] * 2.0, "run from 0 to 510"),
        (NOISE[0] * np.nan, "NaN"),
        ([[1], [1, 2]], "not one array"),
    ],
)
def test_bad_pixels_are_refused(array, cause):
    with pytest.raises(InputError, match=cause):
        as_panels(array)


def test_packing_loses_nothing():
    assert np.array_equal(unpack(pack(NOISE[0, ::-1])), NOISE[0, ::-1])


def test_arrays_come_back_as_they_went_in():
    puzzles = Puzzles.from_arrays(NOISE, np.arange(20) % 8, ["mine", "CS"] * 10, "validation")
    assert puzzles.task_names == ("center", "mine")
    assert puzzles.split_counts == {"val": 20}
    assert (puzzles.rules, puzzles.answers) == (None, None)
    assert np.array_equal(puzzles.select("mine").panels([3, 0]), NOISE[[6, 0]])
    image, target = puzzles[9]
    assert (image.dtype, target) == (np.float32, 1)
    assert np.allclose(image, 1 - NOISE[9] / 255, atol=1e-6)
    assert len(list(puzzles)) == 20


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((NOISE[:2], [0, 8]), r"Puzzle 1 .* target is 8"),
        ((NOISE[:2], [0]), "2 puzzles but 1 targets"),
        ((NOISE[:1], [0], None, ["dev"]), "Unknown split 'dev'"),
    ],
)
def test_bad_arrays_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Puzzles.from_arrays(*arguments)


def test_subsets_depend_on_the_seed_and_nest(small):
    def numbers(limit, seed):
        return set(small.select("2x2Grid", limit=limit, seed=seed).numbers)

    assert numbers(3, 0) < numbers(6, 0) != numbers(6, 1)
    assert small.select("d4", "test").numbers.tolist() == [8, 9]
    assert small.select(limit=0).panels([]).shape == (0, 16, 80, 80)
    with pytest.raises(InputError, match="Unknown task 'centre'"):
        small.select("centre")


def test_a_seeded_split_is_6_2_2_in_each_task_and_keeps_copies_together():
    puzzles = Puzzles.from_arrays([*NOISE, *NOISE], [0] * 40, ["a", "b"] * 20)
    split = puzzles.with_seeded_split(0)
    assert split.select("b").split_counts == {"train": 12, "val": 4, "test": 4}
    assert np.array_equal(split.splits[:20], split.splits[20:])
    assert split.fingerprint == puzzles.with_seeded_split(0).fingerprint
    assert split.fingerprint != puzzles.with_seeded_split(1).fingerprint


def test_the_fingerprint_follows_content_alone():
    def fingerprint(panels=NOISE[:2], targets=(0, 1), tasks="a", splits="train"):
        return Puzzles.from_arrays(panels, targets, tasks, splits).fingerprint

    changes = [{}, {"panels": NOISE[1:3]}, {"targets": (0, 2)}, {"tasks": "b"}, {"splits": "test"}]
    assert len({fingerprint(**change) for change in changes}) == 5
    larger = Puzzles.from_arrays(NOISE[:3], (0, 1, 2), ["a", "a", "center"], "train")
    assert larger.select("a").fingerprint == fingerprint()


def test_a_saved_view_opens_anywhere_and_replaces_nothing(small, tmp_path):
    view = small.take(np.arange(69, 30, -1)).with_seeded_split(3)
    view.save(tmp_path / "here")
    view.save(tmp_path / "here")
    with pytest.raises(InputError, match="not an empty folder"):
        small.save(tmp_path / "here")
    copy = pickle.loads(pickle.dumps(load(shutil.move(tmp_path / "here", tmp_path / "there"))))
    assert (copy.fingerprint, copy.answers) == (view.fingerprint, "impartial")
    assert np.array_equal(copy.panels(slice(None)), view.panels(slice(None)))
    assert np.array_equal(copy.rules, view.rules)
    assert np.array_equal(next(copy.symbols()).entities, next(view.symbols()).entities)


def test_other_targets_travel_with_the_view(small, tmp_path):
    view = small.take([0, 1, 2])
    wrong = view.with_targets((view.targets + 1) % 8)
    assert wrong.fingerprint != view.fingerprint
    wrong.with_seeded_split(0).take([2, 0]).save(tmp_path)
    assert load(tmp_path).targets.tolist() == ((view.targets[[2, 0]] + 1) % 8).tolist()
    with pytest.raises(InputError, match="target is 8"):
        view.with_targets([0, 1, 8])


def flip(content):
    return content[:200] + bytes([content[200] ^ 1]) + content[201:]


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        (
            "store.json",
            lambda text: json.dumps({**json.loads(text), "format": 9}).encode(),
            "Upgrade",
        ),
        ("store.json", lambda text: text[:20], "damaged"),
        ("index.npy", lambda content: content[:-1] + b"\1", "index.npy fails its checksum"),
        ("index.npy", flip, "damaged"),
        ("puzzles.bin", lambda content: content[:-1], r"puzzles.bin has .* bytes of"),
        ("puzzles.bin", flip, "damaged"),
        ("puzzles.bin", lambda content: content[:-1] + b"\1", "damaged"),
    ],
)
def test_a_damaged_or_newer_store_is_refused(small, tmp_path, name, damage, cause):
    small.take([0]).save(tmp_path)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(InputError, match=cause):
        puzzles = load(tmp_path)
        puzzles.panels([0])
        next(puzzles.symbols())


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_it_is_a_pytorch_data_set(small):
    from torch.utils.data import DataLoader

    images, targets = zip(*DataLoader(small, batch_size=16, num_workers=2), strict=True)
    assert np.array_equal(np.concatenate(targets), small.targets)
    assert np.array_equal(images[2][1], small[33][0])
