"""`Provenance`: the one record of what decides a result. Every identity and key comes from it."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from importlib.metadata import version
from typing import Any

from ravenstream.config.choices import CATALOGUES, bare_name, join_choice, pin, split_choice
from ravenstream.config.config import (
    BASE,
    FROM_DATA,
    HARDWARE,
    INCIDENTAL,
    Config,
    flag,
    is_marked,
)
from ravenstream.config.settings import Settings
from ravenstream.plugins.built_in import built_in_digest

FORMAT = 2


@cache
def _installed() -> dict[str, str]:
    import cv2

    ours = {name: version(name).partition("+")[0] for name in ("ravenstream", "torch")}
    return ours | {"opencv": cv2.__version__}


def this_version() -> dict[str, str]:
    return _installed() | {"code": built_in_digest()}


def _comparable(option: str, value: Any) -> Any:
    if option in CATALOGUES and isinstance(value, str) and ":" in value:
        return f":{bare_name(value)}"
    return float(value) if type(value) is int and abs(value) < 2**53 else value


def _key(*facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True, kw_only=True)
class Provenance:
    options: dict[str, Any]
    """As `Settings.flat` gives them."""
    sources: dict[str, str]
    """The digest of each part's code."""
    versions: list[dict[str, str]]
    """Each version of ravenstream that worked on the run, in turn."""
    asked: list[str] = field(default_factory=list)
    libraries: dict[str, list[str]] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    """As `Curriculum.facts` gives them."""
    store: str | None = None
    """Where the puzzles were."""

    @classmethod
    def of(cls, settings: Settings, **data: Any) -> "Provenance":
        codes = {part.kind: part.code for part in settings.parts}
        return cls(
            options=settings.flat(),
            sources={kind: code.digest for kind, code in codes.items()},
            libraries={
                kind: list(code.libraries) for kind, code in codes.items() if code.libraries
            },
            versions=[this_version()],
            asked=list(settings.asked),
            **data,
        )

    def as_json(self) -> dict[str, Any]:
        return {"format": FORMAT} | asdict(self)

    def _deciding(self, decides: Callable[[str], bool]) -> list[dict[str, Any]]:
        return [
            {key: _comparable(key, value) for key, value in table.items() if decides(key)}
            for table in (self.options, self.sources, self.libraries)
        ]

    @property
    def run_key(self) -> str:
        """Two runs with one key give one result."""
        return _key(
            self._deciding(lambda o: not is_marked(o, INCIDENTAL)), self.data, self.versions
        )

    @property
    def base_key(self) -> str:
        """Two runs with one key share their base initialisation."""
        return _key(self._deciding(lambda o: is_marked(o, BASE)), self.data["base"], self.versions)

    def only(self, kind: str) -> "Provenance":
        """What it says of one part."""
        options = {k: v for k, v in self.options.items() if k.partition(".")[0] == kind}
        return Provenance(
            options=options, sources={kind: self.sources[kind]}, versions=self.versions
        )

    def continuing(self, earlier: "Provenance") -> "Provenance":
        """This record, for a run that goes on from an earlier one's checkpoint."""
        is_upgraded = earlier.versions[-1] != self.versions[-1]
        versions = earlier.versions + self.versions[-1:] * is_upgraded
        return replace(self, asked=earlier.asked, versions=versions)

    def remembered_for(self, config: Config) -> dict[str, Any]:
        """The choices that were left to us, and that stay as they were if they are again."""
        same_preset = self.options.get("preset") == config.preset
        remembered = {
            "recipe.average" if option == "average" else option: value
            for option, value in self.options.items()
            if is_marked(option, HARDWARE)
            or (
                same_preset
                and option not in self.asked
                and not is_marked(option, INCIDENTAL, FROM_DATA)
            )
        }
        if "recipe.average" in self.asked:
            remembered.pop("recipe.average", None)
        for kind, catalogue in CATALOGUES.items():
            # A stored file must never get a plug-in run by claiming that it was a default.
            if str(remembered.get(kind)) not in catalogue.built_in:
                remembered.pop(kind, None)
        return remembered | {f"{kind}.name": self.options.get(kind) for kind in CATALOGUES}

    def config(self) -> Config:
        """Every option as recorded, with each plug-in pinned to its digest."""
        return pinned(Config().with_options(self.options), self.sources)

    def option_differences(self, earlier: "Provenance") -> list[str]:
        def differs(option: str) -> bool:
            if option not in earlier.options:
                return option in self.asked
            was, now = (_comparable(option, record.options[option]) for record in (earlier, self))
            return was != now

        changed = [o for o in self.options if not is_marked(o, INCIDENTAL) and differs(o)]
        return [
            f"{flag(option)} was {earlier.options.get(option, 'not set')} and is now "
            f"{self.options[option]}"
            for option in changed
            if "." not in option or option.partition(".")[0] not in changed
        ]


def pinned(config: Config, sources: Mapping[str, Any]) -> Config:
    """Whatever a stored file claims, only a name in our catalogues is taken as built in."""
    changes = {}
    for kind, catalogue in CATALOGUES.items():
        name, options = split_choice(getattr(config, kind))
        if name is not None and str(name) not in catalogue.built_in:
            changes[kind] = join_choice(pin(str(name), sources.get(kind)), options)
    return replace(config, **changes)
