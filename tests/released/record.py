"""Record the losses and stored files that later releases are held to.

    python record.py

Run it with the release installed, in a folder that holds only this file and plugins.py. The
files beside it are from release 0.1.0, and are never recorded again.
"""

import json
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import torch

import ravenstream as rs

HERE = Path(__file__).parent
PLUGINS = HERE / "plugins.py"
SHARED = {
    "data": HERE / "store",
    "model": f"{PLUGINS}:Net",
    "recipe": "compact",
    "base_epochs": 2,
    "threads": 1,
    "device": "cpu",
    "precision": "float32",
}
NETWORKS = "compact compact-large compact-conv rel-base scl predrnet context-blind"
POLICIES = "random min-logit-distance min-confidence min-margin max-time max-loss min-replays"
SHORT = {"order": "cs,lr", "train_per_task": 2, "test_per_task": 1, "base_epochs": 1, "replay": 1}
ALL_PLUG_INS = {
    "learner": f"{PLUGINS}:LoudNewcomer",
    "policy": f"{PLUGINS}:HardAndRare",
    "eviction": f"{PLUGINS}:MostReplayed",
    "recipe": f"{PLUGINS}:GENTLE",
    "buffer": 16,
    "replay": 4,
}
TRAJECTORIES = {
    **{name: SHORT | {"model": name, "recipe": None} for name in NETWORKS.split()},
    **{
        name: {"learner": name, "replay": 4} for name in ("partial-replay", "der++", "mir", "a-gem")
    },
    "fine-tune-stream": {"learner": "fine-tune-stream"},
    **{
        name: {"learner": name, "epochs": 2}
        for name in ("fine-tune-batch", "distillation", "ewc", "cumulative-replay", "offline")
    },
    **{name: {"policy": name, "replay": 4} for name in POLICIES.split()},
    **{
        name: {"eviction": name, "buffer": 10, "replay": 4, "balanced": True, "blur": 0.5}
        for name in ("reservoir", "task-balanced", "rolling", "loss-aware")
    },
    "plug-ins": ALL_PLUG_INS,
    "batch plug-in": {"learner": f"{PLUGINS}:Anchored", "epochs": 2},
}
BUILT_IN = {"model": "compact", "recipe": None, "replay": 4}
FOLDERS = {
    "finished": BUILT_IN,
    "finished-plug-ins": ALL_PLUG_INS,
    "unfinished": BUILT_IN | {"learner": "der++"},
    "unfinished-offline": {"learner": "offline", "epochs": 2},
    "unfinished-slow": {"learner": f"{PLUGINS}:SlowStream"},
    "unfinished-generated": {"data": None, "order": "cs,lr,d4", "replay": 4}
    | {"train_per_task": 6, "test_per_task": 5},
}


class StopAfterTwoTasks(rs.Watcher):
    def tested(self, tasks, task, accuracy):
        if task == 2:
            raise KeyboardInterrupt


@contextmanager
def losses(cache):
    """Every loss that is differentiated, in turn."""
    found, backward = [], torch.Tensor.backward

    def noting(loss, **options):
        found.append(loss.item())
        backward(loss, **options)

    with (
        mock.patch.object(torch.Tensor, "backward", noting),
        mock.patch.dict("os.environ", RAVENSTREAM_CACHE=str(cache)),
    ):
        yield found


def trajectory(name, cache):
    with losses(cache) as found:
        result = rs.run(rs.Config(**SHARED | TRAJECTORIES[name]))
    return {"losses": found, "accuracy": result.accuracy.tolist()}


def main():
    scratch = HERE / "scratch"
    puzzles = rs.generate(20, tasks=["cs", "lr", "d4"])
    puzzles.save(HERE / "store")
    golden = {name: trajectory(name, scratch / name) for name in TRAJECTORIES}
    expected = {"trajectories": golden, "folders": {}, "tensors": {}}
    for name, options in FOLDERS.items():
        with losses(scratch / name) as found:
            result = rs.run(rs.Config(**SHARED | options))
        expected["folders"][name] = {"losses": found, "accuracy": result.accuracy.tolist()}
        watcher = StopAfterTwoTasks() if name.startswith("unfinished") else None
        with suppress(KeyboardInterrupt):
            rs.run(rs.Config(**SHARED | options, out=HERE / name), watcher=watcher)
    panels = puzzles.panels([0])[0]
    learner = rs.load_learner(HERE / "finished-plug-ins")
    learner.save(HERE / "learner.safetensors")
    expected["learner"] = learner.predict(panels).tolist()
    expected["model"] = (
        rs.load_model(HERE / "finished", precision="float32").predict(panels).tolist()
    )
    for name in NETWORKS.split():
        network = rs.make_learner(rs.Config(model=name)).method.engine.model
        shapes = (f"{key}{list(tensor.shape)}" for key, tensor in network.state_dict().items())
        expected["tensors"][name] = " ".join(shapes)
    (HERE / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
