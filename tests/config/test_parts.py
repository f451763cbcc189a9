"""Options of parts, in every form that they can be given."""

import json
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn

import ravenstream as rs
from ravenstream.config.settings import resolve
from ravenstream.config.toml_files import as_toml
from ravenstream.learners.der import DarkExperienceReplay
from ravenstream.models.compact import Compact
from ravenstream.replay.policies import RecentLoss
from ravenstream.runs.plan import make_plan

pytestmark = pytest.mark.usefixtures("no_report")

CALLS = []


class HardAndRare(rs.Policy):
    def __init__(self, floor: float = 0.1, power=1):
        self._least, self.power = floor, power

    def score(self, puzzles):
        CALLS.append(len(puzzles.loss))
        return puzzles.loss**self.power + self._least


def Net(width: int = 8, activation=nn.ReLU):
    layers = nn.Linear(400, width), activation(), nn.Linear(width, 8)
    return nn.Sequential(nn.AvgPool2d(16), nn.Flatten(), *layers)


def key(tiny, **options):
    return make_plan(tiny(**options)).provenance.run_key


def test_flags_toml_and_python_ask_for_one_run(tiny, tiny_flags, command, tmp_path):
    flags = "--learner der++ --learner.alpha 0.3 --recipe.rate=1e-3 --recipe.flip --policy.cap 3"
    flags += " --recipe.no-keep-optimiser --recipe.optimiser SGD --recipe.average 0.5 --order cs"
    _, out, _ = command("run", *tiny_flags, *flags.split(), "--out", tmp_path / "run", "--json")
    config = json.loads(out)["config"]
    assert (config["learner.alpha"], config["learner.beta"], config["average"]) == (0.3, 0.5, 0.5)
    assert (config["recipe.optimiser"], config["recipe.keep_optimiser"]) == ("sgd", False)

    (tmp_path / "a.toml").write_text(
        "learner = { name = 'der++', alpha = 0.3 }\npolicy.cap = 3\n'recipe.rate' = 1e-3\n"
        "[recipe]\nname = 'compact'\nflip = true\nkeep-optimiser = false\noptimiser = 'sgd'\n"
        "average = 0.5"
    )
    written = rs.read_config(tmp_path / "a.toml")
    recipe = {"name": "compact", "rate": 1e-3, "flip": True, "keep_optimiser": False}
    from_python = {
        "learner": partial(DarkExperienceReplay, alpha=np.float64(0.3)),
        "policy": RecentLoss(cap=3),
        "recipe": recipe | {"optimiser": "sgd", "average": 0.5},
    }
    expected = make_plan(rs.read_config(tmp_path / "run/config.toml")).provenance.run_key
    for parts in (from_python, {kind: getattr(written, kind) for kind in from_python}):
        assert key(tiny, order="cs", replay=8, **parts) == expected


def test_a_class_an_instance_a_partial_and_a_table_are_one_part(tiny):
    forms = [
        HardAndRare(0.05),
        partial(HardAndRare, floor=0.05),
        {"name": HardAndRare, "floor": 0.05},
    ]
    assert len({key(tiny, policy=form) for form in forms}) == 1
    assert key(tiny, policy=HardAndRare) == key(tiny, policy=HardAndRare(0.1))
    assert key(tiny, policy=HardAndRare) != key(tiny, policy=forms[0])


def test_compact_large_is_only_a_set_of_options(command):
    forms = ["compact-large", partial(Compact, widths=(128, 64), each=12)]
    forms.append({"name": "compact", "widths": "128,64", "each": "12"})
    first, *others = (rs.make_learner(rs.Config(model=form)).module.state_dict() for form in forms)
    torch.testing.assert_close(others, [first] * 2, atol=0, rtol=0)
    _, out, _ = command("run", "--model", "compact-large", "--learner", "mir", "--list-options")
    assert "default (128, 64)" in out and "--learner.candidates" in out


def test_what_a_run_changes_in_a_plug_in_does_not_make_it_another(tiny, tmp_path):
    config = tiny(policy=HardAndRare(), out=tmp_path, order="cs,lr")
    first = rs.run(config)
    assert CALLS
    assert rs.run(config).seconds == first.seconds
    assert len(rs.load_learner(tmp_path).method.buffer) == 80


def test_an_option_may_be_any_object(tiny, tmp_path):
    config = tiny(model=partial(Net, activation=nn.Tanh), out=tmp_path, order="cs")
    assert "Tanh" in rs.run(config).config["model.activation"]
    assert isinstance(rs.load_model(tmp_path).module[3], nn.Tanh)
    with pytest.raises(rs.InputError, match=r"--model\.activation was"):
        rs.run(replace(config, model=Net))


def test_a_ready_made_network_starts_from_its_weights_and_is_left_alone(
    tiny, tmp_path, empty_cache
):
    network = Net()
    before = {name: weight.clone() for name, weight in network.state_dict().items()}
    untrained = rs.run(tiny(model=network, order="cs", base_epochs=0))
    trained = rs.run(tiny(model=network, order="cs", out=tmp_path / "run"))
    torch.testing.assert_close([network.state_dict(), untrained.module.state_dict()], [before] * 2)
    assert not torch.equal(trained.module[2].weight, before["2.weight"])
    empty_cache()
    reopened = rs.load_model(tmp_path / "run", model=Net(), device="cpu").module
    torch.testing.assert_close(reopened.state_dict(), trained.module.state_dict())
    with pytest.raises(rs.InputError, match="other code"):
        rs.load_model(tmp_path / "run", model=Net(activation=nn.Tanh))


def test_a_subclass_has_its_parents_options_too():
    class Keywords(DarkExperienceReplay):
        def __init__(self, *given, gamma: int = 1, **others):
            super().__init__(*given, **others)

    @dataclass
    class Fields(RecentLoss):
        weights: tuple[float, ...] = (1.0,)

    config = rs.Config(learner={"name": Keywords, "beta": 0.25}, policy=Fields(floor=1))
    learner = rs.make_learner(config).method
    assert (learner.alpha, learner.beta, learner.buffer.policy.floor) == (0.1, 0.25, 1)
    assert set(resolve(config).learner.options) == {"alpha", "beta", "gamma"}


def test_an_instance_that_was_changed_after_it_was_made_is_refused():
    policy = HardAndRare()
    policy.power = 2
    with pytest.raises(rs.InputError, match="Give its settings to the constructor"):
        rs.make_learner(rs.Config(policy=policy))


def test_a_helper_is_no_misspelling():
    class Mine(rs.PartialReplay):
        def chosen(self, new):
            return new

        def steps(self, new):
            return new

        def train(self, batch, slots):
            return self.engine.train(self.steps(batch))

    assert isinstance(rs.make_learner(rs.Config(learner=Mine)).method, Mine)


def test_every_recorded_option_survives_its_file(tmp_path):
    settings = resolve(rs.Config(learner="der++", recipe={"name": "compact", "momentum": 0.5}))
    (tmp_path / "a.toml").write_text(as_toml(settings.flat()))
    assert resolve(rs.read_config(tmp_path / "a.toml")).flat() == settings.flat()


def test_naming_another_part_drops_the_options_of_the_first():
    config = rs.Config(policy={"name": "recent-loss", "cap": 1})
    assert config.with_options({"policy": "random"}).policy == "random"
    assert config.with_options({"policy": "recent-loss", "policy.floor": 0}).policy == {
        "name": "recent-loss",
        "cap": 1,
        "floor": 0,
    }


def test_a_recipe_is_what_was_asked():
    assert rs.Recipe(optimiser="Muon", loss="cross_entropy") == rs.Recipe(optimiser="muon")
    for name in ("sgd", "adam", "muon"):
        engine = rs.make_learner(rs.Config(recipe=rs.Recipe(optimiser=name))).method.engine
        assert type(engine.optimisers._optimisers[0]).__name__.lower().startswith(name)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rs.Recipe(rate=-1), "--recipe.rate is -1. It must be a number above 0"),
        (lambda: rs.Recipe(optimiser="lion"), "Choose from: adam, muon, sgd"),
        (lambda: rs.Recipe(flip="no"), "true or false"),
        (lambda: rs.Config(seed=10**5000), "--seed is far too large"),
        (lambda: rs.Config(blur=10**400), "--blur is far too large"),
        (lambda: rs.Config(policy=3), "--policy is 3"),
        (lambda: rs.run(rs.generate(1)), "must be a Config"),
        (lambda: rs.run("my.toml"), "read_config"),
        (lambda: rs.sweep({"seed": [0]}), "must be a Config"),
        (lambda: rs.make_learner("der++"), "must be a Config"),
        (lambda: rs.make_learner(rs.Config(model=nn.Linear)), "needs a value for in_features"),
        (lambda: rs.make_learner(rs.Config(model={"name": Net, "width": -1})), "cannot be made"),
        (lambda: rs.make_learner(rs.Config(model={"name": Net, "width": 1.5})), "whole number"),
        (lambda: rs.make_learner(rs.Config(policy=nn.ReLU())), "must be a subclass"),
        (lambda: rs.make_learner(rs.Config(recipe={"schedule": "cosine"})), "schedule_steps"),
    ],
)
def test_bad_input_gets_a_message(call, message):
    with pytest.raises(rs.InputError, match=message):
        call()
