"""A key changes wherever a result can. Each change is really run, with nothing cached."""

import hashlib
import shutil
import sys
from dataclasses import fields, replace
from pathlib import Path
from typing import Literal, get_args, get_origin
from unittest import mock

import numpy as np
import pytest
import torch

import ravenstream as rs
from ravenstream.config.choices import CATALOGUES
from ravenstream.config.config import is_marked
from ravenstream.config.parts import options_of
from ravenstream.config.roles import Role
from ravenstream.options import _alternatives
from ravenstream.plugins import built_in
from ravenstream.runs import base_cache
from ravenstream.runs.plan import make_plan
from ravenstream.runs.training import Training

pytestmark = pytest.mark.filterwarnings("ignore:.*has no effect")

NET = """
from torch import nn
from .beside import ACTIVATION
import elsewhere
import package

def Net():
    from late import WIDTH
    return nn.Sequential(
        nn.AvgPool2d(16), nn.Flatten(), nn.Linear(400, WIDTH), ACTIVATION(), package.head(WIDTH),
        nn.Dropout(elsewhere.RATE),
    )
"""
FILES = {
    "net.py": NET,
    "beside.py": "from torch.nn import ReLU as ACTIVATION",
    "late.py": "WIDTH = 16",
    "package/__init__.py": "from .layers import head",
    "package/layers.py": "from torch import nn\ndef head(width): return nn.Linear(width, 8, True)",
    "path/elsewhere.py": "RATE = 0.1",
    "policy.py": "from ravenstream.replay.policies import MaxTime as Mine",
    "eviction.py": "from ravenstream.replay.evictions import Rolling as Mine",
    "learner.py": "from ravenstream.learners.partial_replay import PartialReplay as Mine",
    "recipe.py": "import ravenstream as rs\nMine = rs.Recipe(rate=0.01, swap_rows=True)",
    "unrelated.py": "",
}
EDITS = {
    "net.py": ("AvgPool", "MaxPool"),
    "beside.py": ("ReLU", "Tanh"),
    "late.py": ("16", "17"),
    "package/layers.py": ("True", "False"),
    "policy.py": ("MaxTime", "MaxLoss"),
    "eviction.py": ("Rolling", "LossAware"),
    "learner.py": ("partial_replay import PartialReplay", "agem import AveragedGEM"),
    "recipe.py": ("0.01", "0.02"),
}
# Values for the options that are free text, whose annotations cannot suggest any.
SAMPLES = {"stream": "noisy", "order": "lr,cs", "device": "cuda"}
PLACES = ("data", "out")
# These need other hardware, or minutes, so only their keys are compared.
NOT_RUN = ("device", "compile")


def another(annotation, value):
    """A valid value other than this one, for an option of any type."""
    kind = _alternatives(annotation)[0]
    if get_origin(kind) is Literal:
        return next(choice for choice in get_args(kind) if choice not in (value, "auto"))
    if kind is bool:
        return not value
    if isinstance(value, list | tuple):
        return [2 * item for item in value]
    if kind is int:
        return 2 * value if value else 3
    assert kind is float, f"Add a value to SAMPLES for {annotation}"
    return value / 2 if value else 0.5


class Project:
    """A run whose every part is a file of the user's."""

    def __init__(self, folder):
        self.folder, self.puzzles = folder, None
        for name, text in FILES.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        parts = {kind: f"{folder / kind}.py:Mine" for kind in CATALOGUES}
        sizes = {"train_per_task": 6, "test_per_task": 2, "replay": 2, "buffer": 7, "epochs": 1}
        parts |= {"model": f"{folder}/net.py:Net", "order": "cs,lr", "device": "cpu"}
        self.config = rs.Config(
            **parts, **sizes, base_epochs=1, threads=1, precision="float32", compile="off"
        )

    def set(self, options):
        self.config = self.config.with_options(options)

    def observe(self, run=True):
        """The two keys, and what each stands for."""
        with mock.patch("ravenstream.engine.backend.choose_device", lambda name: name):
            plan = make_plan(self.config, self.puzzles)
        keys = {"run": plan.provenance.run_key, "base": plan.provenance.base_key}
        if not run:
            return keys, None
        bases = []
        with (
            mock.patch.object(base_cache, "read_base", lambda plan: None),
            mock.patch.object(
                base_cache, "write_base", lambda _, state: bases.append(digest(state))
            ),
        ):
            training = Training(plan, rs.Watcher())
            training.run()
        state = {key: value for key, value in training.state_dict().items() if key != "seconds"}
        del state["history"]["memory_bytes"]
        return keys, {"run": digest(state), "base": bases}


def digest(state):
    leaves = torch.utils._pytree.tree_leaves(state)
    plain = [leaf.tolist() if isinstance(leaf, torch.Tensor) else leaf for leaf in leaves]
    return hashlib.sha256(repr(plain).encode()).hexdigest()


def option_change(field):
    def change(project, monkeypatch):
        if field.name in ("epochs", "strength"):
            project.set({"learner": "ewc"})
        yield
        now = getattr(make_plan(project.config).settings, field.name)
        if field.name in CATALOGUES:
            value = [*CATALOGUES[field.name].built_in][-1 if field.name == "model" else 0]
        elif field.name in PLACES:
            value = project.folder / "elsewhere"
        else:
            value = SAMPLES.get(field.name) or another(field.type, now)
        project.set({field.name: value})

    role = next(role for role in Role if is_marked(field.name, role))
    return pytest.param(change, role, field.name not in NOT_RUN, id=field.name)


def part_option_change(kind, part, name, option):
    def change(project, monkeypatch):
        project.set({kind: part})
        yield
        project.set({f"{kind}.{name}": another(*option)})

    role = Role.BASE if is_marked(kind, Role.BASE) else Role.METHOD
    return pytest.param(change, role, kind != "model", id=f"{part}.{name}")


def file_change(name, old, new):
    def change(project, monkeypatch):
        yield
        (project.folder / name).write_text(FILES[name].replace(old, new))

    is_method = name.removesuffix(".py") in ("policy", "eviction", "learner")
    return pytest.param(change, Role.METHOD if is_method else Role.BASE, True, id=name)


def module_in_memory(project, monkeypatch):
    yield
    sys.modules["elsewhere"].RATE = 0.5


def notebook_global(project, monkeypatch):
    cells = {"__name__": "__main__"}
    exec(
        "from torch import nn\ndef Net(): return nn.Sequential(*body())",
        cells,
    )
    exec("def body(): return nn.AvgPool2d(16), nn.Flatten(), nn.Linear(400, 8)", cells)
    project.set({"model": cells["Net"]})
    yield
    exec("def body(): return nn.MaxPool2d(16), nn.Flatten(), nn.Linear(400, 8)", cells)


def given_weights(project, monkeypatch):
    network = torch.nn.Sequential(
        torch.nn.AvgPool2d(16), torch.nn.Flatten(), torch.nn.Linear(400, 8)
    )
    project.set({"model": network})
    yield
    network[2].weight.data *= 2


def our_own_code(project, monkeypatch):
    package = shutil.copytree(
        Path(rs.__file__).parent / "learners", project.folder / "ours/learners"
    )
    monkeypatch.setattr(built_in, "_PACKAGE", package.parent)
    monkeypatch.setattr(built_in, "_AT_IMPORT", built_in._on_disk())
    yield
    (package / "der.py").write_text((package / "der.py").read_text("utf-8") + "#", "utf-8")


def unrelated_file(project, monkeypatch):
    yield
    (project.folder / "unrelated.py").write_text("WIDTH = 3")


def moved_project(project, monkeypatch):
    yield
    moved = shutil.copytree(project.folder, project.folder.with_name("moved"))
    project.set({"model": f"{moved}/net.py:Net"})


def moved_data(project, monkeypatch):
    for name in ("here", "there"):
        rs.generate(10, tasks=["cs", "lr"]).save(project.folder / name)
    project.set({"data": project.folder / "here"})
    yield
    project.set({"data": project.folder / "there"})


def data_change(what, task="center", split=0):
    def change(project, monkeypatch):
        source = rs.generate(10, tasks=["cs", "lr"])
        panels, targets, splits = (
            source.panels(slice(None)),
            source.targets.copy(),
            source.splits.copy(),
        )
        names = np.array(source.task_names)[source.tasks]
        rows = np.flatnonzero((names == task) & (splits == split))
        project.set({"learner": "offline" if split == 1 else project.config.learner})
        project.puzzles = rs.Puzzles.from_arrays(panels, targets, names, splits, column_rules=False)
        yield
        panels[rows, :, :40] //= 1 + (what == "pixels")
        targets[rows] = (targets[rows] + (what == "targets")) % 8
        if what == "splits":
            splits[[rows[0], rows[-1] + 3]] = splits[[rows[-1] + 3, rows[0]]]
        facts = {"column_rules": what == "column_rules"}
        project.puzzles = rs.Puzzles.from_arrays(panels, targets, names, splits, **facts)

    role = Role.BASE if (task, split) == ("center", 0) else Role.METHOD
    return pytest.param(change, role, True, id=f"{what} of {task} {split}")


CHANGES = [
    *(option_change(field) for field in fields(rs.Config) if field.name not in ("data", "preset")),
    *(
        part_option_change(kind, part, name, option)
        for kind, catalogue in CATALOGUES.items()
        for part in (["paper"] if kind == "recipe" else catalogue.built_in)
        for name, option in options_of(kind, part).items()
    ),
    *(file_change(name, *edit) for name, edit in EDITS.items()),
    *(
        (c, Role.BASE, True)
        for c in (module_in_memory, notebook_global, given_weights, our_own_code)
    ),
    *((c, Role.INCIDENTAL, True) for c in (unrelated_file, moved_project, moved_data)),
    *(data_change(what) for what in ("pixels", "targets", "splits", "column_rules")),
    *(
        data_change(what, "left-right", split)
        for what in ("pixels", "targets")
        for split in range(3)
    ),
]


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    made = Project(tmp_path / "project")
    monkeypatch.syspath_prepend(made.folder / "path")
    yield made
    sys.modules.pop("elsewhere", None)


@pytest.mark.parametrize(("change", "role", "run"), CHANGES)
def test_a_key_changes_wherever_the_result_can(change, role, run, project, monkeypatch):
    steps = change(project, monkeypatch)
    next(steps)
    keys, outcomes = project.observe(run)
    assert next(steps, None) is None
    new_keys, new_outcomes = project.observe(run)

    changed = {name for name in keys if keys[name] != new_keys[name]}
    if run:
        assert {name for name in outcomes if outcomes[name] != new_outcomes[name]} <= changed
    expected = {Role.INCIDENTAL: set(), Role.METHOD: {"run"}, Role.BASE: {"run", "base"}}
    assert changed == expected[role] if role in expected else "run" in changed


def test_a_preset_counts_only_by_what_it_supplies(project):
    keys = project.observe(run=False)
    project.config = replace(project.config, preset="full")
    assert project.observe(run=False) == keys


def test_every_option_has_one_role():
    for field in fields(rs.Config):
        assert sum(is_marked(field.name, role) for role in Role) == 1, field.name
