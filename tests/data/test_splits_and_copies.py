"""No test puzzle is trained on unsaid, whether folders or copies would lead to it."""

import tarfile

import cv2
import numpy as np
import pytest

from ravenstream.data import Puzzles, as_panels, copies, generate, load
from ravenstream.data.audit import audit
from ravenstream.data.copies import copy_groups
from ravenstream.data.readers.sources import Source
from ravenstream.errors import InputError
from ravenstream.raven.drawing import draw


@pytest.mark.parametrize("pattern", ["mine/{}/3.npz", "{}/mine/3.npz"])
def test_folders_below_the_root_name_the_split(tmp_path, save, pattern):
    root = tmp_path / "test" / "val"
    for split in ("Train", "validation", "test"):
        save(root / pattern.format(split))
    puzzles = load(root)
    assert (puzzles.task_counts, puzzles.notes) == ({"mine": 3}, ())
    found = dict(zip(puzzles.names(), puzzles.splits.tolist(), strict=True))
    assert found == {pattern.format(s): k for k, s in enumerate(("Train", "validation", "test"))}


def test_files_without_a_split_beside_others_are_said(tmp_path, save):
    save(tmp_path / "a/1.npz")
    assert (load(tmp_path).split_counts, load(tmp_path).notes) == ({"none": 1}, ())
    save(tmp_path / "a/2_train.npz")
    assert load(tmp_path).notes == (
        "In no split, unlike the rest, so a run does not use them: a/1.npz.",
    )


def test_a_training_name_in_a_test_folder(tmp_path, save):
    save(tmp_path / "test/a/1_train.npz")
    assert load(tmp_path).split_counts == {"train": 1}
    save(tmp_path / "train/a/2_train.npz")
    with pytest.raises(InputError, match=r"folder of another split: test/a/1_train\.npz"):
        load(tmp_path)


def seen_in(candidates, trained):
    own, *others = copy_groups([candidates, *trained])
    return np.isin(own, np.concatenate(others))


def resized(large, how, side=80):
    return np.array([cv2.resize(panel, (side, side), interpolation=how) for panel in large])


def jpeg(large):
    return np.array([cv2.imdecode(cv2.imencode(".jpg", p, [1, 60])[1], 0) for p in large])


@pytest.mark.parametrize("cached", ["cache/train_80/d9/{k}_{s}.npz", "cache/d9/{k}.npz"])
def test_a_resized_cache_inside_the_root_counts_once(drawn, tmp_path, save, cached):
    puzzles, large = drawn[0].take([0, 1, 8]), drawn[1]
    for k, split, target in zip(
        [0, 1, 8], ["train", "train", "test"], puzzles.targets, strict=True
    ):
        save(tmp_path / f"data/d9/{k}_{split}.npz", image=large[k], target=target)
        small = resized(large[k], cv2.INTER_AREA)
        save(tmp_path / cached.format(k=k, s=split), image=small, target=target)
    loaded = load(tmp_path)
    assert loaded.fingerprint == puzzles.fingerprint
    (note,) = loaded.notes
    assert note.startswith("Left out, as second copies of other files: cache/")


def test_other_puzzles_of_the_same_names_are_kept(drawn, tmp_path, save):
    for k in range(4):
        save(tmp_path / f"set{k // 2}/d9/{k % 2}_train.npz", image=drawn[1][k])
    assert len(load(tmp_path)) == 4


@pytest.fixture(scope="module")
def every_task(small):
    some = small.take(np.arange(0, 70, 5))
    return some, [draw(one.task, one.entities) for one in some.symbols()]


@pytest.mark.parametrize(
    "change",
    [
        lambda p: p,
        lambda p: resized(p, cv2.INTER_AREA),
        lambda p: resized(p, cv2.INTER_NEAREST),
        lambda p: resized(resized(p, cv2.INTER_AREA, 64), cv2.INTER_LINEAR),
        jpeg,
        lambda p: p[[*range(8), *range(15, 7, -1)]],
    ],
)
def test_copies_are_seen_and_no_others(every_task, change):
    puzzles, large = every_task
    changed = Puzzles.from_arrays([change(one) for one in large], puzzles.targets)
    seen = seen_in(changed, [puzzles.take(slice(0, 6, 2)), puzzles.take(slice(6, None, 2))])
    assert seen.tolist() == [True, False] * 7


def test_a_puzzle_with_one_panel_changed_is_another(every_task):
    puzzles, edited = every_task[0], []
    for one in puzzles.symbols():
        entities = one.entities.copy()
        entities[7, entities[7, :, 0] >= 0, 2] ^= 1  # The next color.
        edited.append(draw(one.task, entities))
    assert not seen_in(Puzzles.from_arrays(edited, puzzles.targets), [puzzles]).any()


def test_check_finds_near_copies_and_a_seeded_split_keeps_them_together(drawn):
    puzzles, large = drawn
    both = [*as_panels(large), *(resized(one, cv2.INTER_AREA) for one in large)]
    doubled = Puzzles.from_arrays(both, [0] * 20, splits=["train"] * 10 + ["test"] * 10)
    assert audit(doubled).as_json()["cross_split_duplicates"] == 10
    assert audit(doubled.select(split="test"), puzzles).as_json()["shared_with_other"] == 10
    split = doubled.with_seeded_split(0)
    assert split.splits[:10].tolist() == split.splits[10:].tolist()
    assert split.split_counts == {"train": 12, "val": 4, "test": 4}


def test_no_pixels_are_read_for_drawn_puzzles_or_a_second_time(drawn, cache, monkeypatch):
    monkeypatch.setattr(copies, "_WORTH_CACHING", 1)
    given = Puzzles.from_arrays([drawn[1][0], jpeg(drawn[1][0]), drawn[1][1]], [0, 0, 0])
    assert seen_in(given, [given.take([0])]).tolist() == [True, True, False]
    monkeypatch.delattr("ravenstream.data.store.Store.panels")
    assert seen_in(given.take([2, 0]), [given.take([1])]).tolist() == [False, True]
    assert seen_in(drawn[0], [generate(2, tasks=["d9"])]).tolist() == [True] * 2 + [False] * 8


def test_a_tar_s_entries_are_not_kept(tmp_path, monkeypatch):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        for k in range(20):
            archive.addfile(tarfile.TarInfo(f"{k}.txt"))
    kept, advance = [], tarfile.TarFile.next
    monkeypatch.setattr(
        tarfile.TarFile, "next", lambda t: kept.append(len(t.members)) or advance(t)
    )
    assert len(list(Source(tmp_path / "a.tar").entries())) == 20
    assert max(kept) == 1
