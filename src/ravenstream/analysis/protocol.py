"""Which options make a method, and which runs may stand in one report."""

from collections.abc import Sequence
from typing import Any

from ravenstream.analysis.result import Result
from ravenstream.errors import InputError

Options = dict[str, Any]

# The fingerprint says whether these made a difference.
_DATA = ("data", "answers", "data_seed", "resplit", "train_per_task", "test_per_task")
_REPEATS = ("order", "seed")
_MACHINERY = ("preset", "out", "device", "precision", "compile", "threads", "tensorboard")
_NOT_METHOD = {*_DATA, *_REPEATS, *_MACHINERY, "checkpoint_every", "split"}


def method_options(run: Result) -> Options:
    """The options in force that define the method. Any option not known here counts as one."""
    return {
        key: _versioned(run, key)
        for key, value in run.config.items()
        if key not in _NOT_METHOD and key not in run.unused_options
        if value is not None and value is not False and (key != "blur" or value)
    }


def network(run: Result) -> tuple[Any, Any]:
    return _versioned(run, "model"), _versioned(run, "recipe")


def _versioned(run: Result, option: str) -> Any:
    """An option's value. A plug-in's carries a digest of its code: edited, it is a new method."""
    digest = run.environment.get("sources", {}).get(option, "built in")
    value = run.config.get(option)
    return value if digest == "built in" else f"{value}@{digest[:8]}"


def run_name(run: Result) -> str:
    unsaved = f"the {run.config.get('learner')} run of seed {run.config.get('seed')}"
    return unsaved if run.folder is None else str(run.folder)


def check_one_protocol(runs: Sequence[Result]) -> None:
    """Refuse runs whose figures would not mean the same thing."""
    first_with: dict[object, Result] = {}
    for run in runs:
        # A recipe brings its own base epochs, so those need only agree for one network.
        for key, scope in (("split", None), ("blur", None), ("base_epochs", network(run))):
            if key in run.unused_options:
                continue
            other = first_with.setdefault((key, scope), run)
            theirs, ours = other.config.get(key) or 0, run.config.get(key) or 0
            if theirs != ours:
                raise _refusal(other, run, f"--{key.replace('_', '-')} ({theirs} and {ours})")
        if _puzzles(run) != _puzzles(runs[0]):
            raise _refusal(runs[0], run, f"their data ({_data_difference(runs[0], run)})")


def _puzzles(run: Result) -> object:
    return run.data.get("fingerprint"), sorted(run.tasks)


def _data_difference(*pair: Result) -> str:
    ours, theirs = (
        {
            "tasks": ", ".join(sorted(run.tasks)),
            "answers": run.data.get("answers"),
            "training puzzles": sum(run.data["train"].values()),
            "evaluation puzzles": sum(run.data["test"].values()),
            "--data": run.config.get("data"),
            "--data-seed": run.config.get("data_seed"),
            "--resplit": run.config.get("resplit"),
            "fingerprint": str(run.data.get("fingerprint"))[:12],
        }
        for run in pair
    )
    return "; ".join(f"{k}: {v} and {theirs[k]}" for k, v in ours.items() if v != theirs[k])


def _refusal(one: Result, other: Result, difference: str) -> InputError:
    return InputError(
        f"{run_name(one)} and {run_name(other)} differ in {difference}, so their figures cannot "
        "be pooled or compared. Report them separately."
    )
