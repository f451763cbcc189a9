"""What the user asks of a run. Each option is declared here once, with its limits and role."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from annotated_types import Ge, Le

from ravenstream.config.choices import (
    CATALOGUES,
    Choice,
    bare_name,
    checked_choice,
    join_choice,
    split_choice,
    split_pin,
)
from ravenstream.config.roles import Role, Trait
from ravenstream.errors import InputError, unknown_name
from ravenstream.options import Decay, NonNegative, checked
from ravenstream.streams import DEFAULT_STREAM

DATA, BASE, METHOD, INCIDENTAL = Role
POOLED, HARDWARE, FROM_DATA = Trait
Count = Annotated[int, Ge(1), Le(10**9)]
PerTask = Annotated[int, Ge(1), Le(1_000_000)]
Seed = Annotated[int, Ge(0), Le(2**32 - 1)]


@dataclass(frozen=True, kw_only=True)
class Config:
    """Learn the tasks one after another, testing on all of them after each.

    None leaves an option to the preset. A part is a name, a class, an instance, a partial, or a
    dict of its `name` and options.
    """

    preset: Annotated[Literal["quick", "full", "paper"], INCIDENTAL] = "quick"
    """quick: five minutes on two cores. full: 10,000 puzzles a task. paper: as published."""
    data: Annotated[str | None, INCIDENTAL] = None
    """A data set's folder or archive. Without it, puzzles are generated."""
    out: Annotated[str | None, INCIDENTAL] = None
    """The run folder. The command picks one under runs/ if none is given."""
    model: Annotated[Choice | None, BASE] = None
    """compact, compact-large, compact-conv, objects, rel-base, scl, predrnet, context-blind or
    file.py:Name."""
    learner: Annotated[Choice, METHOD] = "partial-replay"
    """partial-replay, fine-tune-stream, der++, mir, a-gem, fine-tune-batch, distillation, ewc,
    cumulative-replay, offline or file.py:Name."""
    policy: Annotated[Choice | None, METHOD] = None
    """recent-loss, random, min-replays, max-loss, max-time, min-margin, min-confidence,
    min-logit-distance or file.py:Name."""
    balanced: Annotated[bool, METHOD] = False
    """Replay an equal share from each task."""
    replay: Annotated[int, Ge(0), Le(4096), METHOD] = 32
    """Puzzles replayed at each step."""
    arrivals: Annotated[int, Ge(1), Le(4096), METHOD] = 1
    """New puzzles at each step of a stream learner."""
    passes: Annotated[int, Ge(1), Le(1000), METHOD] = 1
    """Steps on each group of new puzzles, each with a fresh draw from the buffer."""
    buffer: Annotated[Count | None, METHOD] = None
    """The most puzzles to store. Without it, all are."""
    eviction: Annotated[Choice, METHOD] = "reservoir"
    """What leaves a full buffer: reservoir, task-balanced, rolling, loss-aware or file.py:Name."""
    packed: Annotated[bool, INCIDENTAL] = False
    """Hold puzzles compressed even where they fit raw. Results are the same."""
    stream: Annotated[Choice, DATA] = DEFAULT_STREAM
    """What arrives when: layouts (the paper's), rules, attributes, lopsided, noisy, recurring, or
    a .toml file of your own."""
    order: Annotated[str | None, DATA, FROM_DATA] = None
    """1, 2 or 3 for the paper's orders, or tasks with commas. Default: the stream's own."""
    train_per_task: Annotated[PerTask | None, DATA] = None
    """Training puzzles a task."""
    test_per_task: Annotated[PerTask | None, DATA] = None
    """Evaluation puzzles a task."""
    answers: Annotated[Literal["impartial", "raven", "fair"] | None, DATA] = None
    """How the wrong candidates of generated puzzles are made."""
    split: Annotated[Literal["test", "val"], DATA] = "test"
    """The split to evaluate on. Use val while choosing a design."""
    resplit: Annotated[bool, DATA] = False
    """Split the data 6:2:2 by --data-seed, ignoring its own splits."""
    column_rules: Annotated[bool | None, BASE, FROM_DATA] = None
    """Whether rules may run along columns, so that rows must not be swapped. Default: yes, unless
    the data is known to be RAVEN's."""
    base_epochs: Annotated[Annotated[int, Ge(0), Le(100_000)] | None, BASE] = None
    """Epochs on the first task."""
    epochs: Annotated[Annotated[int, Ge(1), Le(100_000)] | None, METHOD] = None
    """Epochs a task, for batch learners."""
    strength: Annotated[NonNegative | None, METHOD] = None
    """The λ of ewc (10) or distillation (1)."""
    recipe: Annotated[Choice | None, BASE] = None
    """compact, compact-conv, paper, scl, predrnet or file.py:Name. Default: the model's own."""
    average: Annotated[Decay | None, BASE] = None
    """Decay of the weight average that is evaluated; 0 for none. Default: the recipe's."""
    blur: Annotated[float, Ge(0), Le(1), METHOD] = 0.0
    """How far neighbouring tasks overlap in the stream, as a fraction of a task."""
    eval_every: Annotated[Count | None, METHOD, POOLED] = None
    """Also evaluate every so many steps, for AAA and worst-case accuracy."""
    seed: Annotated[Seed, BASE, POOLED] = 0
    """Seeds the weights, the stream's order, replay and augmentation."""
    data_seed: Annotated[Seed, DATA] = 0
    """Seeds generated puzzles and subsets."""
    device: Annotated[str, BASE, POOLED, HARDWARE] = "auto"
    """auto, cpu, cuda or cuda:N."""
    precision: Annotated[Literal["auto", "float32", "bfloat16"], BASE, POOLED, HARDWARE] = "auto"
    """auto is bfloat16 where the hardware has it."""
    compile: Annotated[Literal["auto", "on", "off"], BASE, POOLED, HARDWARE] = "auto"
    """auto compiles long runs on a GPU."""
    capture: Annotated[bool, INCIDENTAL] = True
    """On a GPU, replay each step as one CUDA graph."""
    threads: Annotated[Annotated[int, Ge(1), Le(1024)] | None, BASE, POOLED, HARDWARE] = None
    """CPU threads. Default: PyTorch's."""
    checkpoint_every: Annotated[NonNegative, INCIDENTAL] = 60.0
    """Seconds between checkpoints."""
    tensorboard: Annotated[bool, INCIDENTAL] = False
    """Log accuracies for TensorBoard in the run folder."""

    def __post_init__(self) -> None:
        for field in fields(self):
            if (value := getattr(self, field.name)) is not field.default:
                object.__setattr__(self, field.name, _checked(field.name, field.type, value))

    def anchored(self, folder: Path = Path()) -> "Config":
        """With names in their one spelling, and relative paths taken from `folder`."""
        changes: dict[str, Any] = {}
        for kind, catalogue in CATALOGUES.items():
            name, options = split_choice(getattr(self, kind))
            if isinstance(name, str) and not split_pin(name)[1]:
                changes[kind] = join_choice(catalogue.canonical(name, folder), options)
        for option in ("data", "out"):
            if path := getattr(self, option):
                changes[option] = str((folder / Path(path).expanduser()).absolute())
        return replace(self, **changes, stream=_anchored_stream(self.stream, folder))

    def with_options(self, options: Mapping[str, Any]) -> "Config":
        """With these changed. A key such as "policy.floor" is an option of a part."""
        changes: dict[str, Any] = {}
        for key in sorted(options, key=lambda key: "." in key):
            kind, _, own = key.partition(".")
            if kind not in OPTIONS or (own and kind not in CATALOGUES):
                raise unknown_name(
                    "part" if own else "option", kind, CATALOGUES if own else OPTIONS
                )
            if key == "recipe.average":
                changes["average"] = options[key]
            elif own:
                source, kept = split_choice(changes.get(kind, getattr(self, kind)))
                changes[kind] = join_choice(source, kept | {own.replace("-", "_"): options[key]})
            elif kind in CATALOGUES:
                changes[kind] = self._choice_after(kind, checked_choice(kind, options[key]))
            else:
                changes[key] = options[key]
        return replace(self, **changes)

    def _choice_after(self, kind: str, choice: Any) -> Any:
        """Naming the same part again keeps its options. Naming another drops them."""
        (old, kept), (new, given) = split_choice(getattr(self, kind)), split_choice(choice)
        is_same = old is None or old is new or (new is None and given)
        if isinstance(old, str) and isinstance(new, str):
            is_same = bare_name(old).lower() == bare_name(new).lower()
        if not is_same:
            return choice
        return join_choice(old if new is None else new, kept | given)


_MARKS = {field.name: get_args(field.type)[1:] for field in fields(Config)}
OPTIONS = tuple(_MARKS)


def is_marked(option: str, *marks: Role | Trait) -> bool:
    """Whether it has any of these. A part's option has the part's; an unknown one has none."""
    return any(mark in _MARKS.get(option.partition(".")[0], ()) for mark in marks)


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def as_config(config: object) -> Config:
    """The first argument of the library's entry points."""
    if config is None or isinstance(config, Config):
        return config or Config()
    raise InputError(
        f"The first argument is a {type(config).__name__}, and must be a Config: "
        'rs.Config(learner="der++"), or rs.read_config("my.toml"). Puzzles go in `data=`.'
    )


def _checked_stream(stream: Any) -> Any:
    """A name, a path or a table. An `rs.Stream` becomes its table, so a `Config` stays plain."""
    if isinstance(stream, Mapping):
        return dict(stream)
    if hasattr(stream, "given"):
        return stream.given()
    return checked(flag("stream"), str, stream)


def _anchored_stream(stream: Any, folder: Path) -> Any:
    if stream == DEFAULT_STREAM:
        return stream
    from ravenstream.streams.description import anchored_stream

    return anchored_stream(stream, folder)


def _checked(option: str, annotation: Any, value: Any) -> Any:
    if option in CATALOGUES:
        return checked_choice(option, value)
    if option == "stream":
        return _checked_stream(value)
    if option == "order" and isinstance(value, list | tuple | Integral):
        value = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    if option == "compile" and isinstance(value, bool):
        value = "on" if value else "off"
    return checked(flag(option), annotation, value)
