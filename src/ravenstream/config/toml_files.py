"""Configurations as TOML."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomli_w

from ravenstream.config.choices import CATALOGUES
from ravenstream.config.config import OPTIONS, Config
from ravenstream.config.provenance import pinned
from ravenstream.config.stored import CONFIG, RECORD, read_record
from ravenstream.errors import InputError, unknown_name
from ravenstream.toml_tables import read_toml


def by_option(table: Mapping[str, Any], known: Collection[str] = OPTIONS) -> dict[str, Any]:
    """The table under our names for options; keys may be spelt like the flags."""
    options: dict[str, Any] = {}
    for key, value in table.items():
        head, dot, own = key.lstrip("-").replace("-", "_").partition(".")
        if head.lower() not in (CATALOGUES if dot else known):
            raise unknown_name(
                "key", key, [f"{kind}.{own}" for kind in CATALOGUES] if dot else known
            )
        if (option := head.lower() + dot + own) in options:
            raise InputError(f"The key {option} is given twice. Keep one.")
        options[option] = value
    return options


def read_config(path: str | Path) -> Config:
    """From a TOML file, whose relative paths start at its own folder, or from a run folder.

    A run folder gives its recorded options with itself as `out`, so running them resumes it.
    """
    path = Path(path).expanduser()
    if path.is_dir():
        if not (record := read_record(path)):
            raise InputError(f"{path} has no {RECORD}. Give a TOML file or a run folder.")
        return replace(record.config(), out=str(path.absolute()))
    table = read_toml(path)
    record = read_record(path.parent) if path.name == CONFIG else None
    try:
        config = Config().with_options(by_option(table))
        return (pinned(config, record.sources) if record else config).anchored(path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def as_toml(options: Mapping[str, Any]) -> str:
    """From flat options. A part that has options of its own becomes a table."""
    table = {key: value for key, value in options.items() if value is not None and "." not in key}
    for kind, _, name in (key.partition(".") for key in options if "." in key):
        if not isinstance(table[kind], dict):
            table[kind] = {"name": table[kind]}
        table[kind][name] = _without_none(options[f"{kind}.{name}"])
    return tomli_w.dumps(table)


def _without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_none(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_none(item) for item in value]
    return "none" if value is None else value
