import logging
import os
import shutil
from logging.handlers import BufferingHandler

import numpy as np
import pytest

from ravenstream.data import as_panels, generate_into, load, read_puzzle
from ravenstream.errors import InputError
from ravenstream.raven.annotation import to_xml
from ravenstream.raven.drawing import draw


@pytest.mark.parametrize(
    ("source", "splits", "with_symbols"),
    [
        ("official", {"train": 12, "val": 1, "test": 1}, 4),
        ("python3-port", {"train": 1, "test": 7}, 8),
        ("i-raven", {"train": 7}, 7),
        ("probes", {"test": 1}, 0),
        ("raven-fair", {"val": 7}, 0),
    ],
)
def test_real_files_load_from_anywhere_and_from_archives(
    reference, tmp_path, source, splits, with_symbols
):
    parent = tmp_path / "train test val"
    folder = shutil.copytree(reference / "files" / source, parent / source)
    puzzles = load(folder)
    assert puzzles.split_counts == splits
    assert sum(symbols is not None for symbols in puzzles.symbols()) == with_symbols
    assert (puzzles.rules is None) == (source == "probes")
    for row, name in enumerate(puzzles.names()):
        arrays = np.load(folder / name)
        assert np.array_equal(puzzles.panels([row])[0], as_panels(arrays["image"]))
        assert puzzles.targets[row] == arrays["target"]
    for kind in ("zip", "gztar"):
        packed = load(shutil.make_archive(tmp_path / "data", kind, tmp_path, parent.name))
        assert packed.fingerprint == puzzles.fingerprint
        assert np.array_equal(packed.rules, puzzles.rules)


def test_order_is_by_number_and_the_split_is_in_the_file_s_name(tmp_path, save):
    names = ["RAVEN_10_train", "RAVEN_9_test", "RAVEN_7", "latest_contest_2", "same_VAL_30"]
    for name in names:
        save(tmp_path / "train" / "My Probes" / f"{name}.npz")
    puzzles = load(tmp_path / "train")
    assert puzzles.task_names == ("My Probes",)
    assert puzzles.numbers.tolist() == [2, 7, 9, 10, 30]
    assert puzzles.splits.tolist() == [-1, -1, 2, 0, 1]


def test_each_folder_is_a_task_unless_it_is_named_after_a_split(tmp_path, save):
    for name in (
        "same/1.npz",
        "odd/1.npz",
        "d4/train/RAVEN_0_train.npz",
        "d4/Test/RAVEN_8_test.npz",
    ):
        save(tmp_path / "center" / name, meta_matrix=np.eye(8, 9))
    puzzles = load(tmp_path / "center")
    assert puzzles.task_counts == {"2x2-grid": 2, "odd": 1, "same": 1}
    assert puzzles.rules is None
    assert [note.partition(",")[0] for note in puzzles.notes] == ["In no split"]


def test_one_file_brings_its_folder_s_task_and_its_xml(tmp_path, monkeypatch):
    generate_into(tmp_path, 2, format="raven", tasks=["lr"])
    monkeypatch.chdir(next(tmp_path.iterdir()))
    one = load("RAVEN_1_train.npz")
    assert (one.task_counts, one.numbers[0]) == ({"left-right": 1}, 1)
    assert next(one.symbols()).task.name == "left-right"
    assert load(".").task_counts == {"left-right": 2}


def test_a_puzzle_to_solve_needs_no_target(tmp_path, save):
    panels, target = read_puzzle(save(tmp_path / "a.npz", grey=9, target=None))
    assert (panels.shape, panels.max(), target) == ((16, 80, 80), 9, None)
    assert read_puzzle(save(tmp_path / "b.npz", target=np.array([6.0])))[1] == 6


def test_pgm_is_reshaped_not_transposed(tmp_path, save):
    image = np.arange(16, dtype=np.uint8).repeat(160 * 160).reshape(160, 160, 16)
    save(tmp_path / "PGM_attr.rel.pairs_val_3.npz", image=image, meta_matrix=np.zeros((4, 12)))
    puzzles = load(tmp_path)
    assert (puzzles.task_names, puzzles.split_counts) == (("pgm-attr.rel.pairs",), {"val": 1})
    assert (puzzles.column_rules, puzzles.rules) == (True, None)
    assert (puzzles.panels([0])[0] == np.arange(16)[:, None, None]).all()
    with pytest.raises(InputError, match=r"shape \(160, 160, 16\)"):
        load(save(tmp_path / "channels_last.npz", image=image))


def test_parquet_rows_are_sorted_by_id(small, tmp_path, encode):
    pyarrow, parquet = map(pytest.importorskip, ("pyarrow", "pyarrow.parquet"))
    task, rows = small.select("d4"), []
    for number, symbols in enumerate(task.symbols()):
        images = [{"bytes": encode(panel)} for panel in draw(symbols.task, symbols.entities)]
        row = {"panels": images[:8], "choices": images[8:], "target": task.targets[number]}
        rows.append({**row, "id": number, "metadata": to_xml(symbols)})
    (folder := tmp_path / "hub" / "distribute_four").mkdir(parents=True)
    for split, part in {"train": rows[:6], "validation": rows[6:8], "test": rows[8:]}.items():
        file = folder / f"{split}-00000-of-00001.parquet"
        parquet.write_table(pyarrow.Table.from_pylist(part[::-1]), file)
    for source in (folder.parent, shutil.make_archive(tmp_path / "hub", "zip", folder.parent)):
        assert load(source).fingerprint == task.fingerprint
        assert np.array_equal(load(source).rules, task.rules)
    parquet.write_table(pyarrow.Table.from_pylist([{**rows[9], "target": 11}]), file)
    with pytest.raises(InputError, match=r"test-00000-of-00001.parquet, id 9: The target is 11"):
        load(folder)


def test_whatever_is_left_out_or_joined_is_told(tmp_path, save, monkeypatch):
    log = BufferingHandler(10)
    monkeypatch.setattr(logging.getLogger("ravenstream"), "handlers", [log])
    for name in ("a/cs/1.npz", "a/cs/.3.npz", "__MACOSX/cs/._1.npz"):
        save(tmp_path / name)
    save(tmp_path / "b/center_single/2.npz", grey=201)
    (tmp_path / "a/cs/._1.npz").write_bytes(b"\0\5\26\7")
    (tmp_path / "a/cs/1.xml").write_text("<Data><Mesh /></Data>")
    (tmp_path / "a/cs/4.xml").write_text("<Data />")
    assert len(load(tmp_path)) == 2
    assert [record.getMessage().removeprefix(f"{tmp_path}: ") for record in log.buffer] == [
        "Task center joins the puzzles of several folders: a/cs, b/center_single.",
        "Left out, as hidden or not puzzles: a/cs/.3.npz, a/cs/4.xml.",
        "Read without symbols, as the XML is not RAVEN's: a/cs/1.xml.",
    ]


def test_linked_folders_are_followed_but_not_in_circles(tmp_path, save):
    save(tmp_path / "elsewhere" / "1.npz")
    (data := tmp_path / "data").mkdir()
    (data / "distribute_nine").symlink_to(tmp_path / "elsewhere")
    (data / "again").symlink_to(data)
    assert load(data).task_counts == {"3x3-grid": 1}


def test_a_source_is_imported_once_and_again_when_it_changes(tmp_path, save):
    file, stages = save(tmp_path / "a" / "1.npz", target=1), []
    assert load(tmp_path).targets.tolist() == [1]
    load(tmp_path, progress=lambda *told: stages.append(told))
    assert not stages
    before = file.stat()
    save(file, target=2)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load(tmp_path).targets.tolist() == [2]
    save(tmp_path / "a" / "2.npz", target=5)
    assert load(tmp_path).targets.tolist() == [2, 5]
