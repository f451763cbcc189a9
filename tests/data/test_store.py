"""The stores in format-1/ were written by version 0.1.0."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from ravenstream.data import Puzzles, generate, load

OLD = Path(__file__).with_name("format-1")


@pytest.mark.parametrize(
    ("name", "fingerprint", "column_rules"),
    [
        ("generated", "a37747afe541a0bf6211ae83705afa0b", False),
        ("raven-names", "b9e7cd6b13696fcb5c45c870db6e1ff2", False),
        ("own", "e781e9e5f67333a1e6851902ce033296", True),
    ],
)
def test_a_store_of_format_1_keeps_its_fingerprint(name, fingerprint, column_rules):
    puzzles = load(OLD / name)
    assert (puzzles.fingerprint, puzzles.column_rules) == (fingerprint, column_rules)


def test_a_store_of_format_1_keeps_its_pixels_rules_and_symbols():
    old, new = load(OLD / "generated"), generate(1, tasks=["cs", "ud"])
    assert np.abs(old.panels([0, 1]).astype(int) - new.panels([0, 1])).max() <= 8
    assert old.rules.tolist() == new.rules.tolist()
    for ours, theirs in zip(old.symbols(), new.symbols(), strict=True):
        assert ours.task == theirs.task
        assert all(map(np.array_equal, ours[1:], theirs[1:]))


def test_known_rules_show_that_a_format_1_store_has_none_along_columns(tmp_path):
    manifest = shutil.copytree(OLD / "generated", tmp_path / "store") / "store.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"tasks": ["a", "b"]}))
    assert load(tmp_path / "store").column_rules is False


def test_only_generated_data_is_known_to_have_no_column_rules(small):
    own = Puzzles.from_arrays(small.panels([0]), [0], "mine")
    assert (small.column_rules, own.column_rules) == (False, True)


def test_rows_keep_the_plain_order_of_tasks_on_which_fingerprints_rest(tmp_path, save):
    for task in ("task2", "task10"):
        save(tmp_path / task / "a_train.npz")
    puzzles = load(tmp_path)
    assert (puzzles.task_names, puzzles.tasks.tolist()) == (("task2", "task10"), [1, 0])


def test_users_tasks_follow_raven_s_in_natural_order(small):
    own = Puzzles.from_arrays(small.panels(range(3)), [0] * 3, ["task10", "task2", "ud"])
    assert own.task_names == ("up-down", "task2", "task10")
