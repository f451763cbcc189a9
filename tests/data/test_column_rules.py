"""Rows are swapped in training only where the data is known to allow it."""

import sys

import numpy as np
import pytest

from ravenstream.data import Puzzles, generate_into, load, loading
from ravenstream.data.audit import audit
from ravenstream.errors import InputError


@pytest.mark.parametrize(
    ("name", "arrays", "column_rules"),
    [
        ("center_single/1_train.npz", {}, True),
        ("mine/RAVEN_1_train.npz", {}, False),
        ("mine/1.npz", {"meta_structure": np.zeros(21)}, False),
        ("mine/RAVEN_1_train.npz", {"relation_structure": np.zeros(3)}, True),
    ],
)
def test_files_may_have_column_rules_unless_they_are_raven_s(
    tmp_path, save, name, arrays, column_rules
):
    save(tmp_path / name, **arrays)
    assert load(tmp_path).column_rules is column_rules
    save(tmp_path / "other" / "1.npz", grey=201)
    assert load(tmp_path).column_rules


@pytest.mark.parametrize("form", ["store", "raven", "symbols"])
def test_generated_puzzles_have_none(tmp_path, form):
    generate_into(tmp_path, 1, format=form, tasks=["cs"])
    assert not load(tmp_path).column_rules


def test_arrays_keep_what_they_were_told_outside_the_fingerprint(small, tmp_path):
    unknown = Puzzles.from_arrays(small.panels([0]), [1])
    rowwise = Puzzles.from_arrays(small.panels([0]), [1], column_rules=False)
    assert unknown.fingerprint == rowwise.fingerprint
    unknown.save(tmp_path / "unknown")
    rowwise.save(tmp_path / "rowwise")
    assert [load(tmp_path / name).column_rules for name in ("unknown", "rowwise")] == [True, False]
    with pytest.raises(InputError, match="not an empty folder"):
        unknown.save(tmp_path / "rowwise")


def test_pgm_as_parquet_is_read_once_pyarrow_is_there(small, tmp_path, monkeypatch, encode):
    pyarrow, parquet = map(pytest.importorskip, ("pyarrow", "pyarrow.parquet"))
    images = [{"bytes": encode(panel)} for panel in small.panels([0])[0]]
    row = {"panels": images[:8], "choices": images[8:], "target": 2, "id": 0}
    table = pyarrow.Table.from_pylist([{**row, "relation_structure": [["shape", "size", "XOR"]]}])
    parquet.write_table(table, tmp_path / "test-00000-of-00001.parquet")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pyarrow.parquet", None)
        with pytest.raises(InputError, match="needs pyarrow"):
            audit(tmp_path)
    puzzles = load(tmp_path)
    assert (puzzles.task_names, puzzles.column_rules) == (("pgm",), True)


def test_symbols_are_drawn_again_when_the_drawing_changes(tmp_path, monkeypatch):
    generate_into(tmp_path, 1, format="symbols", tasks=["cs"])
    assert load(tmp_path).panels([0]).min() == 0
    monkeypatch.setattr("ravenstream.data.drawn.draw", lambda *_, **__: np.full((16, 80, 80), 200))
    monkeypatch.setattr("cv2.__version__", "another")
    monkeypatch.setattr(loading, "data_code", loading.data_code.__wrapped__)
    assert load(tmp_path).panels([0]).min() == 200


def test_the_fingerprint_of_numbered_tasks_is_fixed(tmp_path, save):
    for k in range(12):
        save(tmp_path / f"task{k}" / "1_train.npz", grey=200 + k)
    panels = np.arange(200, 212, dtype=np.uint8).repeat(16 * 80 * 80).reshape(12, 16, 80, 80)
    assert load(tmp_path).fingerprint == "c05d1e2b811cdfd41116fb5e0143799e"
    assert (
        Puzzles.from_arrays(panels, [3] * 12, range(12)).fingerprint
        == "a758f98e629f6d08ba703279bad61d53"
    )
