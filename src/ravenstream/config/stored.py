"""A stored record, read back: from a run folder, and into the settings that it was made with."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ravenstream.config import format_1
from ravenstream.config.choices import CATALOGUES, UNKNOWN_DIGEST, join_choice, split_choice
from ravenstream.config.config import Config
from ravenstream.config.parts import is_object
from ravenstream.config.provenance import FORMAT, Provenance
from ravenstream.config.settings import Settings
from ravenstream.errors import InputError, unknown_name
from ravenstream.plugins.live_digest import PYTHON_TAG
from ravenstream.toml_tables import read_toml

RECORD, CONFIG = "run.json", "config.toml"


def from_json(stored: Mapping[str, Any]) -> Provenance:
    record = Provenance(**{key: value for key, value in stored.items() if key != "format"})
    tables = record.options, record.sources, record.data, *record.versions
    if not record.versions or not all(isinstance(table, dict) for table in tables):
        raise ValueError("a value is of the wrong kind")
    return record


def read_record(folder: Path) -> Provenance | None:
    """None if this is no run folder."""
    file = folder / RECORD
    if not file.is_file():
        return None
    try:
        stored = json.loads(file.read_bytes())
        if stored["format"] > FORMAT:
            raise InputError(f"{file} was written by a newer ravenstream. Upgrade to read it.")
        if stored["format"] > 1:
            return from_json(stored)
        # Format 1 kept the incidental options in the other file alone.
        incidental = read_toml(folder / CONFIG) if (folder / CONFIG).exists() else {}
        options = {"preset": "quick", "data": None} | incidental | stored["options"]
        return format_1.provenance(options, stored["sources"], stored["data"])
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file} is damaged. Restore it, or choose another --out.") from error


def config_with_named_code(record: Provenance, named: Mapping[str, Any]) -> Config:
    """The recorded options, with the code that the user names now in place of the stored names."""
    config, changes = record.config(), {}
    for kind, choice in named.items():
        if kind not in CATALOGUES:
            raise unknown_name("part", kind, CATALOGUES)
        if choice is not None:
            (source, given), recorded = split_choice(choice), split_choice(getattr(config, kind))[1]
            plain = {name: value for name, value in recorded.items() if not is_object(value)}
            changes[kind] = join_choice(source, given | plain)
    return replace(config, **changes)


def code_differences(settings: Settings, record: Provenance) -> list[str]:
    return [
        f"the source of the {part.kind} has changed"
        for part in settings.parts
        if not part.code.matches(record.sources.get(part.kind, ""))
    ]


def refuse_other_code(settings: Settings, record: Provenance, path: Path) -> None:
    """Stored weights mean nothing in other code. Some old records cannot tell, having no digest."""
    for part in settings.parts:
        digest = str(record.sources.get(part.kind, UNKNOWN_DIGEST))
        can_tell = digest != UNKNOWN_DIGEST and ("-py" not in digest or digest.endswith(PYTHON_TAG))
        same_options = all(
            record.options.get(f"{part.kind}.{name}", value) == value
            for name, value in part.options.items()
        )
        name = str(record.options.get(part.kind, part.name))
        same_name = name.rpartition(":")[2] == part.name.rpartition(":")[2]
        if not same_name or (can_tell and not (same_options and part.code.matches(digest))):
            raise InputError(
                f"{path} was made with the {part.kind} {name}, and {part.name} is other code, or "
                "has been edited since. Give it as it was."
            )
