"""A run's options. `None` leaves an option to the preset."""

import math
import os
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from ravenstream.engine import RECIPES
from ravenstream.errors import InputError, unknown_name
from ravenstream.learners import LEARNERS
from ravenstream.models import MODELS
from ravenstream.replay import EVICTIONS, POLICIES

CATALOGUES = {
    "model": MODELS,
    "learner": LEARNERS,
    "policy": POLICIES,
    "eviction": EVICTIONS,
    "recipe": RECIPES,
}
_RANGES = {
    **dict.fromkeys(["train_per_task", "test_per_task"], (1, 1_000_000)),
    **dict.fromkeys(["buffer", "eval_every"], (1, 10**9)),
    **dict.fromkeys(["seed", "data_seed"], (0, 2**32 - 1)),
    **dict.fromkeys(["strength", "checkpoint_every"], (0, 10**12)),
    "replay": (0, 4096),
    "base_epochs": (0, 100_000),
    "epochs": (1, 100_000),
    "threads": (1, 1024),
    "average": (0, 0.999999),
    "blur": (0, 1),
}
_KINDS: dict[type, tuple[type, str]] = {
    bool: (bool, "true or false"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text"),
}


@dataclass(frozen=True, kw_only=True)
class Config:
    """Learn the tasks one after another, testing on all of them after each."""

    preset: Literal["quick", "full", "paper"] = "quick"
    """quick: five minutes on two cores. full: 10,000 puzzles a task. paper: as published."""
    data: str | None = None
    """A data set's folder or archive. Without it, puzzles are generated."""
    out: str | None = None
    """The run folder. The command picks one under runs/ if none is given."""
    model: str | None = None
    """compact, compact-large, compact-conv, rel-base, scl, predrnet, context-blind or
    file.py:Name."""
    learner: str = "partial-replay"
    """partial-replay, fine-tune-stream, der++, mir, a-gem, fine-tune-batch, distillation, ewc,
    cumulative-replay, offline or file.py:Name."""
    policy: str | None = None
    """recent-loss, random, min-replays, max-loss, max-time, min-margin, min-confidence,
    min-logit-distance or file.py:Name."""
    balanced: bool = False
    """Replay an equal share from each task."""
    replay: int = 32
    """Puzzles replayed with each new one."""
    buffer: int | None = None
    """The most puzzles to store. Without it, all are."""
    eviction: str = "reservoir"
    """What leaves a full buffer: reservoir, task-balanced, rolling, loss-aware or file.py:Name."""
    packed: bool = False
    """Hold puzzles compressed even where they fit raw. Results are the same."""
    order: str | None = None
    """1, 2 or 3 for the paper's orders, or tasks with commas. Default: all, as in order 1."""
    train_per_task: int | None = None
    """Training puzzles a task."""
    test_per_task: int | None = None
    """Evaluation puzzles a task."""
    answers: Literal["impartial", "raven", "fair"] | None = None
    """How the wrong candidates of generated puzzles are made."""
    split: Literal["test", "val"] = "test"
    """The split to evaluate on. Use val while choosing a design."""
    resplit: bool = False
    """Split the data 6:2:2 by --data-seed, ignoring its own splits."""
    base_epochs: int | None = None
    """Epochs on the first task."""
    epochs: int | None = None
    """Epochs a task, for batch learners."""
    strength: float | None = None
    """The λ of ewc (10) or distillation (1)."""
    recipe: str | None = None
    """compact, compact-conv, paper, scl, predrnet or file.py:Name. Default: the model's own."""
    average: float | None = None
    """Decay of the weight average that is evaluated; 0 for none. Default: the recipe's."""
    blur: float = 0.0
    """How far neighbouring tasks overlap in the stream, as a fraction of a task."""
    eval_every: int | None = None
    """Also evaluate every so many steps, for AAA and worst-case accuracy."""
    seed: int = 0
    """Seeds the weights, the stream's order, replay and augmentation."""
    data_seed: int = 0
    """Seeds generated puzzles and subsets."""
    device: str = "auto"
    """auto, cpu, cuda or cuda:N."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """auto is bfloat16 where the hardware has it."""
    compile: Literal["auto", "on", "off"] = "auto"
    """auto compiles long runs on a GPU."""
    threads: int | None = None
    """CPU threads. Default: PyTorch's."""
    checkpoint_every: float = 60.0
    """Seconds between checkpoints."""
    tensorboard: bool = False
    """Log accuracies for TensorBoard in the run folder."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = _checked(field.name, field.type, getattr(self, field.name))
            object.__setattr__(self, field.name, value)

    def anchored(self, folder: Path = Path()) -> "Config":
        """With names in their one spelling, and relative paths taken from `folder`."""
        changes: dict[str, Any] = {
            option: catalogue.canonical(name, folder)
            for option, catalogue in CATALOGUES.items()
            if (name := getattr(self, option))
        }
        for option in ("data", "out"):
            if path := getattr(self, option):
                changes[option] = str((folder / Path(path).expanduser()).absolute())
        return replace(self, **changes)


OPTIONS = tuple(field.name for field in fields(Config))


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def _checked(option: str, annotation: Any, value: Any) -> Any:
    kinds = (annotation,) if get_origin(annotation) in (None, Literal) else get_args(annotation)
    kind = kinds[0]
    if value is None and len(kinds) > 1:
        return None
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if option == "order" and isinstance(value, list | tuple | Integral):
        value = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    if get_origin(kind) is Literal:
        if option == "compile" and isinstance(value, bool):
            return "on" if value else "off"
        if str(value).lower() not in get_args(kind):
            raise unknown_name(flag(option), str(value), get_args(kind))
        return value.lower()
    accepted, description = _KINDS[kind]
    if not isinstance(value, accepted) or isinstance(value, bool) != (kind is bool) or value == "":
        raise InputError(f"{flag(option)} is {value!r}. It must be {description}.")
    if option in _RANGES:
        least, most = _RANGES[option]
        if math.isnan(kind(value)) or not least <= kind(value) <= most:
            raise InputError(f"{flag(option)} is {value}. It must be from {least} to {most:,}.")
    return kind(value)
