import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from ravenstream.data import Puzzles, generate
from ravenstream.errors import InputError
from ravenstream.raven import rules as r
from ravenstream.streams import BUILT_IN
from ravenstream.streams.stream import Stream

EXAMPLES = Path(__file__).parents[2] / "examples" / "streams"
SMALL = {"train_per_task": 20, "test_per_task": 4}


@pytest.fixture(scope="module")
def data():
    return generate(200, tasks="cs,io")


def test_the_example_file_gives_its_tasks_sizes_and_rules():
    puzzles = Stream(EXAMPLES / "mine.toml").puzzles(**SMALL)
    assert (puzzles.tasks, puzzles.visits) == (["easy", "sums", "rare", "unseen"], [0, 1, 2, 0])
    assert list(map(len, puzzles.train)) == [20, 20, 150, 5]
    kinds = [set(part.rules[:, 0, :, 0].flat) for part in puzzles.train]
    assert kinds[:2] == [{r.CONSTANT, r.PROGRESSION}, {r.CONSTANT, r.ARITHMETIC}]
    assert set(puzzles.train[2].rules[:, 0, 0, 1]) == {r.NUMBER}
    assert not set(puzzles.train[0].numbers) & set(puzzles.train[3].numbers)
    assert next(puzzles.test[3].symbols()).task.name == "diagonal"


def test_a_stream_s_own_file_holds_its_layouts(tmp_path):
    stream = Stream(EXAMPLES / "mine.toml")
    (tmp_path / "copy.toml").write_text(stream.to_toml())
    assert Stream(tmp_path / "copy.toml") == stream


def test_iterating_gives_every_training_puzzle_once_and_task_after_task():
    stream = Stream(tasks=["cs", {"name": "lr", "train": 3}, "cs"], train=4, test=2)
    panels, targets, tasks = zip(*stream, strict=True)
    assert tasks == ("center",) * 4 + ("left-right",) * 3 + ("center",) * 4
    assert (panels[0].shape, panels[0].dtype) == ((16, 80, 80), np.uint8)
    expected = {
        (part.panels([k]).tobytes(), part.targets[k])
        for part in stream.puzzles().train
        for k in range(len(part))
    }
    assert set(zip(map(np.ndarray.tobytes, panels), targets, strict=True)) == expected
    assert len(expected) == 11


def test_exactly_the_share_of_training_targets_is_wrong():
    clean, noisy = (
        Stream(tasks="center", wrong_targets=share).puzzles(train_per_task=200, test_per_task=20)
        for share in (0, 0.2)
    )
    offsets = (noisy.target_at - clean.target_at) % 8
    assert (np.count_nonzero(offsets), set(offsets)) == (40, set(range(8)))
    assert noisy.test[0].fingerprint == clean.test[0].fingerprint
    assert noisy.fingerprint != clean.fingerprint


def test_the_layouts_of_a_task_take_turns_in_every_split():
    puzzles = Stream(tasks=[{"layouts": "cs,d4@1"}]).puzzles(train_per_task=12, test_per_task=4)
    for part in (*puzzles.train, *puzzles.test):
        assert [s.task.name for s in part.symbols()] == ["center", "2x2-grid@1"] * (len(part) // 2)


def test_tasks_that_differ_only_in_name_have_other_puzzles():
    puzzles = Stream(tasks=[{"name": "a"}, {"name": "b"}], layouts="cs").puzzles(**SMALL)
    assert puzzles.test[0].panels([0]).tobytes() != puzzles.test[1].panels([0]).tobytes()


def test_on_data_a_task_is_every_puzzle_of_its_layouts_and_rules(data):
    stream = Stream(tasks=[{"rules": {"color": "arithmetic"}}, {"name": "cs", "share": 0.25}])
    puzzles, train = stream.puzzles(data), data.select(split="train")
    color = np.where(train.tasks == 0, train.rules[:, 0, 3, 0], train.rules[:, 1, 3, 0])
    assert puzzles.tasks == ["color=arithmetic", "center"]
    assert puzzles.train[0].fingerprint == train.take(np.flatnonzero(color == 2)).fingerprint
    assert (len(puzzles.train[1]), len(puzzles.test[1])) == (30, 40)


def test_on_data_the_visits_of_a_task_divide_it(data):
    puzzles = Stream(tasks=["cs", "io", {"name": "cs", "share": 2}]).puzzles(data)
    assert list(map(len, puzzles.train)) == [40, 120, 80]


def test_a_stream_without_tasks_has_those_of_any_data(data):
    names, splits = ["a, b.toml"] * 10 + ["all"] * 10, ["train", "test"] * 10
    own = Puzzles.from_arrays(data.panels(range(20)), data.targets[:20], names, splits)
    puzzles = Stream("noisy").puzzles(own)
    assert (puzzles.tasks, list(map(len, puzzles.train))) == (["a, b.toml", "all"], [5, 5])
    with pytest.raises(InputError, match="does not record the rules"):
        Stream(tasks=[{"rules": "arithmetic"}]).puzzles(own)


def test_an_order_rearranges_a_stream_unless_its_tasks_recur(data):
    stream = Stream(tasks=["cs", {"name": "held", "layouts": "cs", "test_only": True}, "io"])
    assert stream.puzzles(data, order="io,cs").tasks == ["out-in-center", "center", "held"]
    with pytest.raises(InputError, match="List these tasks instead"):
        Stream("rules").puzzles(order=1)
    with pytest.raises(InputError, match="Tasks recur"):
        Stream("recurring").puzzles(order=1)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_stream_has_puzzles_and_a_budget(name):
    stream = Stream(name)
    puzzles = stream.puzzles(train_per_task=6, test_per_task=2)
    assert len(puzzles.visits) >= 3
    assert {"train_per_task", "test_per_task", "replay"} <= stream.budget.model_fields_set


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("tasks = [", "not valid TOML"),
        ("tasks = []", "lists 0 tasks"),
        ("taks = ['cs']", "Did you mean 'tasks'"),
        ("[[task]]\ntrain = 5", "Task 1: It has no name"),
        ("tasks = ['cs', {name = 'lr', trian = 5}]", "Task 2: Unknown key 'trian'"),
        ("tasks = ['centre']", "The task centre: .* Did you mean 'center'"),
        ("wrong_targets = 20", "wrong_targets has 20"),
        ("train = 10\nshare = 0.5", "Keep one"),
        ("train = 0", "train has 0"),
        ("tasks = 'cs'\ntrain = 1_000_000", "the limit is 1,000,000"),
        ("tasks = ['cs', {name = 'cs', shift = 2}]", "comes again with another shift"),
        ("tasks = [{name = 'cs', test_only = true}]", "Every task is test_only"),
        ("tasks = [{name = 'cs', attributes = 'number'}]", "The task center: In center, none"),
        ("layouts = 'missing.toml'", "Cannot read .*missing.toml"),
        ("[budget]\nreplays = 8", "Did you mean 'replay'"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        Stream(tmp_path / "bad.toml").puzzles()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"shift": 2}, "shift is for generated puzzles"),
        ({"tasks": "lr"}, "Unknown task of the data, 'left-right'"),
        ({"tasks": "cs", "train": 121}, "asks for 121, but the data has 120 train"),
        ({"tasks": [{"layouts": "cs", "attributes": "number"}]}, "Allow it more rules"),
    ],
)
def test_what_the_data_cannot_give_is_refused(data, keys, cause):
    with pytest.raises(InputError, match=cause):
        Stream(**keys).puzzles(data)


def test_the_plain_pytorch_example_reports_each_task(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example", "3"])
    runpy.run_path(str(EXAMPLES / "plain_pytorch.py"))
    lines = capsys.readouterr().out.splitlines()
    assert [line.split(":")[0] for line in lines] == Stream("rules").puzzles(**SMALL).tasks
