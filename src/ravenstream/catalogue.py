"""Finds our parts and users' own: by name, `package.module:Name` or `file.py:Name`."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ravenstream.errors import InputError, unknown_name
from ravenstream.plugins.code import Code, load_code, source_file


def _imported(location: str) -> Any:
    module, _, attribute = location.partition(":")
    return getattr(importlib.import_module(module), attribute)


@dataclass(frozen=True)
class Catalogue:
    kind: str
    built_in: Mapping[str, str]
    """Where each name is defined, as `module:Name`. Nothing is imported until it is used."""
    parent: str | None = None
    """The class, given likewise, that each part must derive from."""
    supplied: int = 0
    """How many leading arguments of a constructor are ours to give, and so are not options."""

    def canonical(self, name: str, folder: Path = Path()) -> str:
        """One spelling for each part, good in any working folder. Imports nothing."""
        if path := source_file(name):
            return f"{(folder / path).resolve()}:{name.rpartition(':')[2]}"
        if name.endswith(".py"):
            raise InputError(f"Say which {self.kind} of {name} to use: {name}:Name.")
        if ":" in name:
            return name
        spelling = name.strip().lower().replace("_", "-").replace(" ", "-")
        if spelling not in self.built_in:
            raise unknown_name(self.kind, name, self.built_in)
        return spelling

    def code(self, name: str) -> Code:
        name = self.canonical(name)
        if name in self.built_in:
            return Code(name, _imported(self.built_in[name]))
        return load_code(name)

    def find(self, name: str) -> Any:
        return self.code(name).target

    def parent_class(self) -> type:
        return _imported(self.parent) if self.parent else object
