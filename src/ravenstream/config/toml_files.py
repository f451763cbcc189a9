"""Configurations as TOML."""

import tomllib
from collections.abc import Collection, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import tomli_w

from ravenstream.config.config import OPTIONS, Config
from ravenstream.errors import InputError, unknown_name


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Write lines like policy = "max-loss", with '
            "straight quotes, and put Windows paths in single quotes."
        ) from error


def by_option(table: Mapping[str, Any], known: Collection[str] = OPTIONS) -> dict[str, Any]:
    """The table under our names for options; keys may be spelt like the flags."""
    options: dict[str, Any] = {}
    for key, value in table.items():
        option = key.lower().lstrip("-").replace("-", "_")
        if option not in known:
            raise unknown_name("key", key, known)
        if option in options:
            raise InputError(f"The key {option} is given twice. Keep one.")
        options[option] = value
    return options


def read_config(path: str | Path) -> Config:
    """Relative paths in the file are taken from its own folder."""
    path = Path(path)
    table = read_toml(path)
    try:
        return Config(**by_option(table)).anchored(path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def as_toml(config: Config) -> str:
    return tomli_w.dumps({key: value for key, value in asdict(config).items() if value is not None})
