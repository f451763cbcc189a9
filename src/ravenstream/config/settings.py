"""`Settings`: a `Config` with every choice made. Only this travels into a run."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields
from typing import Any

from ravenstream.config import presets
from ravenstream.config.choices import CATALOGUES, join_choice, split_choice
from ravenstream.config.config import HARDWARE, INCIDENTAL, OPTIONS, Config, flag, is_marked
from ravenstream.config.parts import Part, resolve_part
from ravenstream.engine.backend import choose_hardware
from ravenstream.engine.process_state import default_threads
from ravenstream.learners.learner import Options
from ravenstream.streams.description import StreamTable, as_stream

Hardware = Callable[[str, str, str, bool], dict[str, Any]]

_FOR_LEARNERS = [field.name for field in fields(Options) if field.name in OPTIONS]


@dataclass(frozen=True, kw_only=True)
class Settings(Config):
    """Here None only ever means that there is none: no limit, no folder, no extra evaluations."""

    model: Part
    learner: Part
    policy: Part
    eviction: Part
    recipe: Part
    stream: StreamTable
    column_rules: bool
    base_epochs: int
    epochs: int
    average: float
    threads: int
    unused: tuple[str, ...]
    """The options that the learner ignores. They have neutral values."""
    asked: tuple[str, ...]
    """The options that the user set to something other than their defaults."""

    def __post_init__(self) -> None:
        """The values were checked when they were asked for."""

    @property
    def parts(self) -> list[Part]:
        return [getattr(self, kind) for kind in CATALOGUES if kind not in self.unused]

    def flat(self) -> dict[str, Any]:
        """Every option as plain data, with those of parts under keys such as "policy.floor"."""
        options = {o: getattr(Config if o in self.unused else self, o) for o in OPTIONS}
        options["stream"] = self.stream.recorded()
        for part in self.parts:
            options[part.kind] = part.name
            options |= {f"{part.kind}.{name}": value for name, value in part.options.items()}
        # That one is `average`. Where a run is kept is no part of it.
        return {
            key: value for key, value in options.items() if key not in ("recipe.average", "out")
        }

    def changed_part_options(self) -> list[str]:
        changed = (f"{part.kind}.{name}" for part in self.parts for name in part.arguments)
        return [key for key in changed if key != "recipe.average"]

    def learner_options(self, stream_length: int | None = None) -> Options:
        return Options(**{o: getattr(self, o) for o in _FOR_LEARNERS}, stream_length=stream_length)

    @contextmanager
    def code_in_use(self) -> Iterator[None]:
        with ExitStack() as stack:
            for part in self.parts:
                stack.enter_context(part.code.in_use())
            yield


def is_open(option: str, value: Any) -> bool:
    return value is None or (value == "auto" and is_marked(option, HARDWARE))


def _is_asked(config: Config, option: str) -> bool:
    value, default = getattr(config, option), getattr(Config, option)
    return value is not default and not (isinstance(value, str | int | float) and value == default)


def choice_of(config: Config, kind: str, supplied: Mapping[str, Any] | None = None) -> Any:
    """The part that is asked for, with its name filled in if that is left open."""
    source, options = split_choice(getattr(config, kind))
    if source is None:
        source = (supplied or presets.PRESETS[config.preset]).get(kind) or getattr(Config, kind)
    if source is None:
        source = presets.recipe_for(
            resolve_part("model", choice_of(config, "model", supplied), {}).name
        )
    return join_choice(source, options)


def resolve(
    config: Config,
    *,
    generated: bool = False,
    remembered: Mapping[str, Any] | None = None,
    hardware: Hardware = choose_hardware,
) -> Settings:
    """Each open option is filled from `remembered`, the preset, the learner or the machine."""
    config, remembered = config.anchored(), remembered or {}
    supplied = presets.PRESETS[config.preset] | dict(remembered)
    values = {option: getattr(config, option) for option in OPTIONS}
    values |= {o: supplied[o] for o in OPTIONS if o in supplied and is_open(o, values[o])}
    if not generated:
        values |= {o: getattr(config, o) for o in presets.FOR_GENERATED_DATA} | {"answers": None}

    def part(kind: str, choice: Any = None) -> Part:
        return resolve_part(kind, choice or choice_of(config, kind, supplied), remembered)

    values |= {kind: part(kind) for kind in ("model", "learner", "recipe")}
    learner = values["learner"].definition
    uses = set(learner.uses) - (set() if config.buffer else {"eviction"})
    unused = tuple(o for o in _FOR_LEARNERS if o not in uses and not is_marked(o, INCIDENTAL))
    values |= {option: getattr(Options, option) for option in unused}
    for kind in ("policy", "eviction"):
        values[kind] = part(kind, values[kind] if kind in unused else None)
    if values["strength"] is None and "strength" not in unused:
        values["strength"] = learner.default_strength and float(learner.default_strength)
    if config.average is None:
        values["average"] = float(values["recipe"].options["average"])
    values |= hardware(values["device"], values["precision"], values["compile"], False)
    values["threads"] = values["threads"] or default_threads()
    values["stream"] = as_stream(config.stream)
    values["column_rules"] = values["column_rules"] is not False

    asked = [o for o in OPTIONS if _is_asked(config, o) and o not in unused]
    for kind in (kind for kind in CATALOGUES if kind not in unused):
        keys = (f"{kind}.{name}" for name in values[kind].arguments)
        asked += [key for key in keys if key not in remembered]
    return Settings(**values, unused=unused, asked=tuple(asked))


def notes_on(config: Config, settings: Settings) -> dict[str, str]:
    """For each option that was asked for and has no effect, a sentence that says so."""
    learner = f"on the learner {settings.learner.name}"
    reasons = dict.fromkeys(settings.unused, learner)
    if "buffer" not in settings.unused and not settings.buffer:
        reasons["eviction"] = "without --buffer"
    if not settings.answers:
        reasons["answers"] = "on data that is given"
    notes = {
        o: f"{flag(o)} has no effect {why}." for o, why in reasons.items() if _is_asked(config, o)
    }
    recipe = settings.recipe
    if recipe.options["schedule"] == "constant":
        for name in recipe.arguments.keys() & {"schedule_steps", "final_share"}:
            notes[f"recipe.{name}"] = f"{flag(f'recipe.{name}')} has no effect on a constant rate."
    if settings.column_rules and "swap_rows" in split_choice(config.recipe)[1]:
        notes["recipe.swap_rows"] = "--recipe.swap-rows has no effect without --column-rules False."
    return notes
