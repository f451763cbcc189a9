import io
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from ravenstream.data import generate_into, load, read_puzzle
from ravenstream.errors import InputError


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"image": np.zeros((9, 160, 160), np.uint8)}, r"shape \(9, 160, 160\)"),
        ({"image": np.zeros((2, 16, 80, 80), np.uint8)}, "2 puzzles but one target"),
        ({"image": np.full((16, 80, 80), np.nan)}, "NaN"),
        ({"image": np.full((16, 80, 80), None)}, "object array"),
        ({"image": np.zeros((2, 2, 16, 80, 80), np.uint8)}, "one axis for the puzzles"),
        ({"image": None}, "no array 'image'"),
        ({"target": None}, "no array 'target'"),
        ({"target": 8}, "target is 8"),
        ({"target": -1}, "target is -1"),
        ({"target": 2.5}, "target is 2.5"),
        ({"target": np.eye(8)[2]}, "target is an array"),
    ],
)
def test_a_bad_file_among_good_ones_is_named_with_its_cause(tmp_path, save, content, cause):
    save(tmp_path / "cs" / "RAVEN_0_train.npz")
    save(tmp_path / "cs" / "RAVEN_1_train.npz", **content)
    with pytest.raises(InputError, match=rf"RAVEN_1_train\.npz: .*{cause}"):
        load(tmp_path)


def test_paths_without_puzzles(tmp_path):
    with pytest.raises(InputError, match="holds no puzzles: it is empty"):
        load(tmp_path)
    with pytest.raises(InputError, match="absent does not exist"):
        load(tmp_path / "absent")
    (tmp_path / "data.rar").write_text("text")
    with pytest.raises(InputError, match=r"holds no puzzles: only data\.rar"):
        load(tmp_path)
    with pytest.raises(InputError, match="not a kind of file that holds puzzles"):
        load(tmp_path / "data.rar")
    (tmp_path / "gone.npz").symlink_to(tmp_path / "absent")
    with pytest.raises(InputError, match=r"gone\.npz: No such file"):
        load(tmp_path)


def test_an_archive_entry_of_absurd_size_is_not_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("cs/RAVEN_0_train.npz", b"small")
        archive.filelist[0].file_size = 1 << 40
    member = tarfile.TarInfo("cs/RAVEN_0_train.npz")
    member.size = 1 << 40
    (tmp_path / "a.tar").write_bytes(member.tobuf() + bytes(1024))
    for name in ("a.zip", "a.tar"):
        with pytest.raises(InputError, match=r"RAVEN_0_train\.npz.* 1,048,576 MB"):
            load(tmp_path / name)


def test_a_header_that_promises_terabytes_allocates_nothing(tmp_path):
    header = {"descr": "|u1", "fortran_order": False, "shape": (16, 1 << 20, 1 << 20)}
    with (
        zipfile.ZipFile(tmp_path / "a.npz", "w") as archive,
        archive.open("image.npy", "w") as file,
    ):
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match=r"a\.npz: A panel has 1,048,576×"):
        read_puzzle(tmp_path / "a.npz")


def test_a_tar_cut_between_entries_is_not_taken_for_whole(tmp_path, save):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.add(save(tmp_path / "1.npz"), "cs/1.npz")
        end_of_first = archive.offset
        archive.add(tmp_path / "1.npz", "cs/2.npz")
    os.truncate(tmp_path / "a.tar", end_of_first)
    with pytest.raises(InputError, match=r"a\.tar: The file is cut short"):
        load(tmp_path / "a.tar")


@pytest.mark.parametrize(
    ("key", "place", "value", "cause"),
    [
        ("entities", (1, 0, 0, 2), 10, "Row 1 .* out of range"),
        ("entities", (1, 0, 0, 2), 256, "Row 1 .* out of range"),
        ("entities", (0, 0, 5), 1, "Row 0 .* named after its task"),
        ("rules", (1, 0, 2, 0), 4, "kind is out of range"),
        ("target", 1, 8, "target of row 1 is 8"),
    ],
)
def test_bad_symbols_are_refused(tmp_path, key, place, value, cause):
    generate_into(tmp_path, 2, format="symbols", tasks=["center"])
    content = dict(np.load(tmp_path / "center_single.npz"))
    content[key] = content[key].astype(int)
    content[key][place] = value
    np.savez(tmp_path / "center_single.npz", **content)
    with pytest.raises(InputError, match=rf"center_single\.npz: .*{cause}"):
        load(tmp_path)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """One sound file of each kind."""
    root = tmp_path_factory.mktemp("samples")
    generate_into(root / "raven", 2, format="raven", tasks=["d4"])
    generate_into(root / "symbols", 2, format="symbols", tasks=["d4"])
    for kind in ("zip", "gztar"):
        shutil.make_archive(root / "all", kind, root / "raven")
    return root


@pytest.mark.parametrize(
    "pattern", ["raven/*/*1*.npz", "raven/*/*1*.xml", "symbols/*", "*.zip", "*.gz"]
)
@given(place=st.floats(0, 1, exclude_max=True), flipped=st.integers(0, 255))
def test_a_cut_or_a_changed_byte_gives_the_same_puzzles_or_a_message(
    samples, pattern, place, flipped
):
    (file,) = samples.glob(pattern)
    whole, expected = file.read_bytes(), load(file)
    at = int(place * len(whole))
    file.write_bytes(whole[:at] + (bytes([whole[at] ^ flipped]) + whole[at + 1 :]) * bool(flipped))
    try:
        found = load(file)
    except InputError as error:
        assert file.name in str(error)
    else:
        assert found.fingerprint == expected.fingerprint
    finally:
        file.write_bytes(whole)


@pytest.mark.filterwarnings("ignore:Stored array in format")
@settings(max_examples=60)
@given(
    key=st.sampled_from(["image", "target", "meta_matrix", "answers"]),
    array=arrays.arrays(
        arrays.nested_dtypes(max_leaves=2), arrays.array_shapes(min_dims=0, max_side=3)
    ),
)
def test_any_array_under_any_key_gives_a_puzzle_or_a_message(tmp_path_factory, key, array):
    content = {"image": np.full((16, 80, 80), 7, np.uint8), "target": 1, key: array}
    np.savez(stream := io.BytesIO(), **content)
    (file := tmp_path_factory.mktemp("any") / "odd.npz").write_bytes(stream.getvalue())
    try:
        puzzles = load(file)
    except InputError as error:
        assert "odd.npz" in str(error)
    else:
        assert (puzzles.panels([0]) == 7).all()
        assert puzzles.targets[0] == np.asarray(content["target"]).item()


def test_a_killed_import_leaves_nothing_that_looks_whole(tmp_path, save, monkeypatch):
    monkeypatch.setenv("RAVENSTREAM_CACHE", str(tmp_path / "cache"))
    for number in range(250):
        save(tmp_path / "data" / f"{number}.npz", grey=number)
    script = "import os, sys, ravenstream as rs\n"
    script += "rs.load(sys.argv[1], progress=lambda stage, done, total: done and os._exit(9))"
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "data"]).returncode == 9
    (remains,) = (tmp_path / "cache" / "data").iterdir()
    with pytest.raises(InputError, match="unfinished"):
        load(remains)
    assert load(tmp_path / "data").panels(slice(None))[:, 0, 0, 0].tolist() == list(range(250))
    assert not remains.exists()
