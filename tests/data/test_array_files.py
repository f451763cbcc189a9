"""Many puzzles in one `.npz`, `.npy` or `.h5`."""

import shutil
import sys
import tracemalloc

import numpy as np
import pytest

from ravenstream.data import SPLITS, load, read_puzzle
from ravenstream.data.audit import audit
from ravenstream.errors import InputError

PARTS = {"train": slice(6), "val": slice(6, 8), "test": slice(8, 10)}


def write(path, **arrays):
    """Named arrays in the form that the suffix says; `.npy` stands for a file an array."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".npz":
        np.savez(path, **arrays)
    elif path.suffix == ".npy":
        for name, array in arrays.items():
            np.save(path.with_stem(f"{path.stem}_{name}"), array)
    else:
        with pytest.importorskip("h5py").File(path, "w") as file:
            for name, array in arrays.items():
                is_text = np.asarray(array).dtype.kind == "U"
                values = np.asarray(array, object) if is_text else array
                file.create_dataset(name, data=values, chunks=np.ndim(array) > 3 or None)
    return path


def with_columns(root, suffix, x, y):
    order = np.arange(10)[::-1]
    splits = np.array(SPLITS).repeat([6, 2, 2])[order]
    labels = {"labels": y[order, None], "split": splits, "task_id": ["d9"] * 10, "id": order}
    write(root / f"all{suffix}", images=x[order], **labels)


def a_file_a_split(root, suffix, x, y):
    for split, rows in PARTS.items():
        write(root / f"distribute_nine_{split}{suffix}", image=x[rows], target=y[rows])


def an_array_a_split(root, suffix, x, y):
    pairs = {"x": np.asfortranarray(x), "y": y}
    arrays = {f"{key}_{s}": all[rows] for s, rows in PARTS.items() for key, all in pairs.items()}
    write(root / "d9" / f"data{suffix}", **arrays)


def split_folders(root, suffix, x, y):
    for split, rows in PARTS.items():
        write(root / split / "3x3-grid" / f"a{suffix}", panels=x[rows] / 255, answers=y[rows])


def a_file_a_puzzle(root, suffix, x, y):
    for k, split in enumerate(np.array(SPLITS).repeat([6, 2, 2])):
        write(root / "d9" / split / f"{k}{suffix}", puzzle=x[k], label=y[k])


@pytest.mark.parametrize("suffix", [".npz", ".npy", ".h5"])
@pytest.mark.parametrize(
    "layout", [with_columns, a_file_a_split, an_array_a_split, split_folders, a_file_a_puzzle]
)
def test_every_layout_has_the_fingerprint_of_the_puzzles(drawn, tmp_path, layout, suffix):
    puzzles = drawn[0]
    layout(tmp_path / "root", suffix, puzzles.panels(slice(None)), puzzles.targets)
    archives = (shutil.make_archive(tmp_path / "a", k, tmp_path / "root") for k in ("zip", "tar"))
    for source in (tmp_path / "root", *archives):
        loaded = load(source)
        assert loaded.fingerprint == puzzles.fingerprint
        assert len(loaded.notes) == (layout is split_folders)


def test_hdf5_groups_are_folders(drawn, tmp_path):
    (puzzles, x), y = drawn, drawn[0].targets
    many = {f"d9/{s}/{k}": a[rows] for s, rows in PARTS.items() for k, a in (("x", x), ("y", y))}
    assert load(write(tmp_path / "many.h5", **many)).fingerprint == puzzles.fingerprint
    ones = {f"d9/train/{n}/{k}": a[n] for n in (0, 1) for k, a in (("x", x), ("y", y))}
    assert load(write(tmp_path / "1.hdf5", **ones)).fingerprint == puzzles.take([0, 1]).fingerprint


def test_shards_follow_one_another_and_what_is_unused_is_said(drawn, tmp_path):
    puzzles, x = drawn
    for name, rows in (("train-10", slice(3, 6)), ("train-9", slice(3))):
        write(tmp_path / "d9" / f"{name}.npz", x=x[rows], y=puzzles.targets[rows], level=[1, 2, 3])
    np.save(tmp_path / "mean.npy", x.mean((0, 1)))
    np.save(tmp_path / "spare.npy", x[:1])
    loaded = load(tmp_path)
    assert loaded.fingerprint == puzzles.select(split="train").fingerprint
    assert loaded.notes == (
        "Task 3x3-grid joins the puzzles of several files: d9/train-10.npz, d9/train-9.npz.",
        "Left out, as hidden or not puzzles: d9/train-10.npz level, d9/train-9.npz level, "
        "mean.npy and 1 more.",
    )


@pytest.mark.parametrize("suffix", [".npz", ".npy", ".h5"])
def test_one_puzzle_to_solve(drawn, tmp_path, suffix):
    puzzles, x = drawn
    cases = {"bare": ({"p": x[0]}, None), "batch": ({"image": x[:1], "target": [5]}, 5)}
    for name, (arrays, target) in cases.items():
        write(tmp_path / name / f"a{suffix}", **arrays)
        panels, found = read_puzzle(min((tmp_path / name).iterdir()))
        assert (found, panels.tobytes()) == (target, puzzles.panels([0]).tobytes())
    write(tmp_path / "two" / f"a{suffix}", image=x[:2])
    with pytest.raises(InputError, match="a data set, not one puzzle"):
        read_puzzle(tmp_path / "two")


@pytest.mark.parametrize("suffix", [".npz", ".npy", ".h5"])
@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({}, "no (array 'target'|targets)"),
        ({"y": [1, 2, 3]}, r"2 puzzles, but the array '\w*y' has shape \(3,\)"),
        ({"y": 1}, "2 puzzles but one target"),
        ({"y": [1, 8]}, "Row 1 .* target is 8"),
        ({"y": [1, 2], "labels": [2, 1]}, "could be the target"),
        ({"y": [1, 2], "split": ["train", "dev"]}, "Unknown split 'dev'"),
    ],
)
def test_bad_labels_are_refused(drawn, tmp_path, suffix, arrays, cause):
    write(tmp_path / f"a{suffix}", x=drawn[1][:2], **arrays)
    with pytest.raises(InputError, match=cause):
        load(tmp_path)


@pytest.mark.parametrize("name", ["a_x", "a_y"])
def test_a_cut_array_is_named(drawn, tmp_path, name):
    write(tmp_path / "a.npy", x=drawn[1][:2], y=[1, 2])
    file = tmp_path / f"{name}.npy"
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(InputError, match=f"'{name}' is cut short"):
        load(tmp_path)


def test_a_missing_h5py_is_not_kept_as_damage(drawn, tmp_path, monkeypatch):
    write(tmp_path / "a.h5", x=drawn[1][:2], y=[1, 2])
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "h5py", None)
        with pytest.raises(InputError, match=r"a\.h5: HDF5 needs h5py"):
            audit(tmp_path)
    assert load(tmp_path).targets.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("shape", "cause"),
    [((16, 10**5, 10**5), "100,000×100,000"), ((16, 4000, 4000, 4), "976 MB, and the limit")],
)
def test_an_absurd_size_is_refused_unread(tmp_path, shape, cause):
    with pytest.importorskip("h5py").File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("image", shape, np.uint8, chunks=True)
        file["target"] = 1
    with pytest.raises(InputError, match=cause):
        load(tmp_path)


@pytest.mark.parametrize("suffix", [".npz", ".npy", ".h5"])
def test_a_large_file_is_never_whole_in_memory(drawn, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr("ravenstream.data.findings.in_order", lambda run, jobs, _: map(run, jobs))
    write(tmp_path / f"a{suffix}", x=drawn[1][np.arange(200) % 10], y=np.arange(200) % 8)
    tracemalloc.start()
    try:
        assert len(load(tmp_path)) == 200
        assert tracemalloc.get_traced_memory()[1] < 200 * drawn[1][0].nbytes / 2
    finally:
        tracemalloc.stop()
        shutil.rmtree(tmp_path)
