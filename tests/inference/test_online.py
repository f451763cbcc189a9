import numpy as np
import pytest
import torch

import ravenstream as rs
from ravenstream.runs.plan import make_plan


@pytest.fixture(scope="module")
def stream():
    puzzles = rs.generate(6)
    return list(zip(puzzles.panels(slice(None)), puzzles.targets, strict=True))


def fed(learner, stream):
    for panels, target in stream:
        learner.learn(panels, target)
    return learner


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"buffer": 12, "packed": True},
        *({"learner": name} for name in ("der++", "fine-tune-stream")),
    ],
    ids=str,
)
def test_saving_predicting_and_loading_change_nothing(tiny, stream, options, tmp_path):
    alone = fed(rs.make_learner(tiny(**options)), stream)
    learner = rs.make_learner(tiny(**options))
    for part in (stream[:0], stream[:20], stream[20:]):
        fed(learner, part).predict(stream[0][0])
        learner.save(tmp_path / "learner")
        learner = rs.load_learner(tmp_path / "learner")
    np.testing.assert_array_equal(learner.predict(stream[0][0]), alone.predict(stream[0][0]))
    assert learner.memory_mb == alone.memory_mb


def test_arrays_and_tensors_at_either_size_are_one_puzzle(tiny, stream):
    large = np.random.default_rng(0).integers(256, size=(16, 160, 160), dtype=np.uint8)
    small = rs.data.as_panels(large)
    forms = [large, small, torch.from_numpy(large), torch.tensor(small).float().requires_grad_()]
    answers = []
    for panels in forms:
        learner = rs.make_learner(tiny())
        learner.learn(panels, torch.tensor(3))
        answers.append(learner.predict(panels))
    assert answers[0].shape == (8,)
    assert answers[0].sum() == pytest.approx(1)
    np.testing.assert_array_equal(answers, [answers[0]] * 4)
    assert learner.predict(np.stack([small] * 3)).shape == (3, 8)


def test_a_run_folder_goes_on_with_its_weights_and_buffer(tiny, stream, tmp_path):
    config = tiny(out=tmp_path, balanced=True)
    rs.run(config)
    learner, panels = rs.load_learner(tmp_path), stream[0][0]
    np.testing.assert_array_equal(
        learner.predict(panels), rs.load_model(tmp_path, device="cpu").predict(panels)
    )
    base = make_plan(config).curriculum.train[0].panels(slice(None))
    fed(learner, stream[:3])
    assert len(learner.method.buffer) == 123
    np.testing.assert_array_equal(learner.method.buffer.batch(torch.arange(40)).panels, base)


def test_bad_input_is_refused_and_changes_nothing(tiny, stream):
    learner, (panels, _) = fed(rs.make_learner(tiny()), stream[:3]), stream[0]
    before = learner.predict(panels)
    for arguments in [(panels, 8), (panels[:8], 0), (panels * np.nan, 0), (panels[None], [0, 1])]:
        with pytest.raises(rs.InputError):
            learner.learn(*arguments)
    np.testing.assert_array_equal(learner.predict(panels), before)
    with pytest.raises(rs.InputError, match="needs whole tasks"):
        rs.make_learner(tiny(learner="ewc"))
