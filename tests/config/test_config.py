import numpy as np
import pytest

import ravenstream as rs
from ravenstream.config.settings import resolve
from ravenstream.config.toml_files import as_toml
from ravenstream.raven.tasks import TASK_NAMES
from ravenstream.streams.ordering import task_order


def test_a_file_saved_by_notepad_works(tmp_path):
    text = (
        "# Größe\r\npolicy = 'Max_Loss'\r\ntrain-per-task = 12\r\norder = 2\r\ndata = 'my data'\r\n"
    )
    (tmp_path / "run.toml").write_bytes(text.encode("utf-8-sig"))
    expected = rs.Config(policy="max-loss", train_per_task=12, order="2", data=tmp_path / "my data")
    assert rs.read_config(tmp_path / "run.toml") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"polcy = 'random'", "Did you mean 'policy'"),
        (b"policy = 'min-replay'", "Did you mean 'min-replays'"),
        (b"learner = 'distilation'", "Did you mean 'distillation'"),
        (b"preset = 'ful'", "Did you mean 'full'"),
        (b"policy = 'mine.py'", "mine.py:Name"),
        (b"replay = '32'", "--replay is '32'. It must be a whole number"),
        (b"replay = true", "whole number"),
        (b"balanced = 'false'", "true or false"),
        (b"buffer = 0", "--buffer is 0. It must be a whole number from 1"),
        (b"strength = nan", "--strength is nan"),
        (b"base_epochs = 1\nbase-epochs = 2", "twice"),
        (b'data = "C:\\Users\\me"', "single quotes"),
        ("policy = “random”".encode(), "straight quotes"),
        ("seed = 1".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_wrong_file_is_named_with_its_cause(tmp_path, content, message):
    (tmp_path / "run.toml").write_bytes(content)
    with pytest.raises(rs.InputError, match=rf"run\.toml.*{message}"):
        rs.read_config(tmp_path / "run.toml")


def test_a_configuration_survives_its_file(tmp_path):
    config = rs.Config(data=tmp_path / 'a "b"\\c', seed=np.int64(3), strength=1, order=["cs", "lr"])
    (tmp_path / "run.toml").write_text(as_toml(vars(config)))
    assert rs.read_config(tmp_path / "run.toml") == config


def test_the_recipe_follows_the_model_and_given_data_is_used_whole(parts):
    def resolved(generated=True, **options):
        return resolve(rs.Config(**options), generated=generated)

    paper = resolved(preset="paper")
    assert (paper.model.name, paper.recipe.name, paper.answers) == ("rel-base", "paper", "raven")
    assert (paper.train_per_task, paper.base_epochs, paper.replay) == (6000, 50, 32)
    assert resolved(preset="paper", model="compact").recipe.name == "compact"
    assert resolved(model=f"{parts}:Tiny").recipe.name == "paper"
    assert resolved(generated=False).train_per_task is None
    assert resolved(generated=False, train_per_task=5).train_per_task == 5


def test_orders_take_any_spelling_and_the_users_own_tasks():
    assert task_order("Out-InCenter, d4,center_single", TASK_NAMES) == [
        "out-in-center",
        "2x2-grid",
        "center",
    ]
    assert task_order("3", TASK_NAMES)[0] == "2x2-grid"
    assert task_order(None, ("ant", "up-down", "zebra", "center")) == [
        "center",
        "up-down",
        "ant",
        "zebra",
    ]
