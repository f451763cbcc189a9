"""What holds for all learners: a new one is tested by being in the catalogue."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import ravenstream as rs
from ravenstream.engine.engine import Engine
from ravenstream.learners import LEARNERS
from ravenstream.replay import EVICTIONS, POLICIES
from ravenstream.runs import run as running
from ravenstream.runs.state_file import read_state

CASES = [
    *({"learner": name} for name in LEARNERS.built_in),
    {"recipe": "paper", "policy": "min-margin", "balanced": True, "eval_every": 25, "blur": 0.5},
    *({"buffer": 36, "eviction": name} for name in EVICTIONS.built_in),
    {"arrivals": 3, "passes": 2, "buffer": 50, "blur": 0.5, "eval_every": 7},
    {"recipe": {"name": "compact", "optimiser": "sgd", "momentum": 0.9, "schedule": "cosine"}},
    {"recipe": {"name": "paper", "warm_up": 3, "batch_size": 16}, "learner": "ewc"},
]
POLICY_CASES = [
    {"policy": name, "balanced": on} for name in POLICIES.built_in for on in (False, True)
]

pytestmark = pytest.mark.usefixtures("no_report")


def numbers(engine_state):
    return {key: value for key, value in engine_state.items() if key != "recipe"}


def ending(result):
    state = read_state(result.folder / "checkpoint.safetensors", "checkpoint")
    return (
        numbers(state["engine"]),
        state["learner"],
        result.accuracy,
        result.replays,
        result.predictions,
        result.steps,
    )


class Killed(Exception):
    pass


@pytest.mark.parametrize("options", CASES, ids=str)
def test_a_run_killed_again_and_again_ends_as_one_left_alone(tiny, options, tmp_path, monkeypatch):
    monkeypatch.setenv("RAVENSTREAM_CACHE", str(tmp_path / "first cache"))
    alone = rs.run(tiny(out=tmp_path / "alone", **options))
    monkeypatch.setenv("RAVENSTREAM_CACHE", str(tmp_path / "second cache"))
    random, write, kills = np.random.default_rng(0), running.write_state, 0
    lives = iter([3, *random.integers(2, 16, 500)])

    def write_or_die(*arguments):
        nonlocal left
        if not (left := left - 1):
            raise Killed
        write(*arguments)

    monkeypatch.setattr(running, "write_state", write_or_die)
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    for left in lives:  # noqa: B007
        try:
            resumed = rs.run(tiny(out=tmp_path / "resumed", checkpoint_every=0, **options))
            break
        except Killed:
            kills += 1
    assert kills >= 3
    torch.testing.assert_close(ending(resumed), ending(alone), atol=0, rtol=0, equal_nan=True)
    assert (resumed.anytime, resumed.stream_steps) == (alone.anytime, alone.stream_steps)


@pytest.fixture(scope="module")
def numbered():
    """Three tasks of 40 training, 10 validation and 10 test puzzles; a pixel holds the number."""
    panels = np.random.default_rng(0).integers(256, size=(180, 16, 80, 80), dtype=np.uint8)
    panels[:, 0, 0, 0] = np.arange(180)
    tasks = np.concatenate([np.repeat(list("abc"), count) for count in (40, 10, 10)])
    splits = np.repeat(["train", "val", "test"], [120, 30, 30])
    return rs.Puzzles.from_arrays(panels, np.arange(180) % 8, tasks, splits)


@pytest.mark.parametrize("options", CASES + POLICY_CASES, ids=str)
def test_only_training_puzzles_that_have_arrived_are_learned_from(
    tiny, numbered, options, tmp_path, monkeypatch
):
    monkeypatch.setenv("RAVENSTREAM_CACHE", str(tmp_path))
    config, arrived, batch_sizes = tiny(order="a,b,c", **options), set(range(40)), []
    is_stream = LEARNERS.find(config.learner).takes_streams

    def spy(method):
        def checked(engine, batch, *rest):
            numbers = batch.panels[:, 0, 0, 0].tolist()
            assert batch.targets.tolist() == [number % 8 for number in numbers]
            assert set(numbers) <= arrived
            batch_sizes.append(len(numbers))
            return method(engine, batch, *rest)

        return checked

    def learn(learner, new, task, original=rs.StreamLearner.learn):
        for number in new.panels[:, 0, 0, 0].tolist():
            assert number < 120 and number not in arrived
            arrived.add(number)
        original(learner, new, task)

    class Arrivals(rs.Watcher):
        def tested(self, tasks, task, accuracy):
            if not is_stream:
                arrived.update(range(min(40 * (task + 2), 120)))

    monkeypatch.setattr(Engine, "train", spy(Engine.train))
    monkeypatch.setattr(Engine, "gradients", spy(Engine.gradients))
    monkeypatch.setattr(rs.StreamLearner, "learn", learn)
    result = rs.run(config, numbered, watcher=Arrivals())
    assert arrived == set(range(120))
    assert len(batch_sizes) > result.stream_steps > 0


@pytest.mark.parametrize("name", LEARNERS.built_in)
def test_one_seed_gives_one_result_whatever_is_cached_packed_or_evaluated(
    tiny, name, tmp_path, monkeypatch
):
    monkeypatch.setenv("RAVENSTREAM_CACHE", str(tmp_path))
    config = tiny(learner=name, out=tmp_path / "first")
    first = rs.run(config)
    again = rs.run(replace(config, out=tmp_path / "again", packed=True, eval_every=3))
    other = rs.run(replace(config, out=tmp_path / "other", seed=1))
    torch.testing.assert_close(ending(again), ending(first), atol=0, rtol=0, equal_nan=True)
    weights = [ending(result)[0]["networks"]["live.head.weight"] for result in (first, other)]
    assert not torch.equal(*weights)
    assert other.data["fingerprint"] == first.data["fingerprint"]


def test_fine_tuning_forgets_and_replay_does_not():
    puzzles = rs.generate(1700, tasks=["center", "2x2-grid"])
    is_center = puzzles.tasks == puzzles.task_names.index("center")
    puzzles = puzzles.take(is_center | (puzzles.numbers < 300))
    replay, fine_tuning = (
        rs.run(rs.Config(learner=name, base_epochs=16, split="val"), puzzles).live_accuracy[:, 0]
        for name in ("partial-replay", "fine-tune-stream")
    )
    assert replay[0] == fine_tuning[0] > 0.45
    assert replay[1] > replay[0] - 0.1
    assert fine_tuning[1] < replay[1] - 0.25
