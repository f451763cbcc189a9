"""The one door for our parts and users' own: a name, `package.module:Name` or `file.py:Name`."""

import difflib
import hashlib
import importlib.util
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from ravenstream.errors import InputError, unknown_name

Sources = Mapping[Path, bytes]

_pinned: ContextVar[Sources] = ContextVar("pinned sources")


@contextmanager
def pinned(sources: Sources) -> Iterator[None]:
    """Use these contents for users' files, which may have changed or be on another machine."""
    token = _pinned.set(sources)
    try:
        yield
    finally:
        _pinned.reset(token)


def source_file(name: str) -> Path | None:
    """The file in `file.py:Name`; None for the other two forms."""
    home = name.rpartition(":")[0]
    return Path(home).expanduser() if home.endswith(".py") else None


def read_source(path: Path) -> bytes:
    return _pinned.get({}).get(path) or path.read_bytes()


def _import_file(path: Path) -> ModuleType:
    source = read_source(path)
    # Named by content, so an edited file is read anew and `json.py` hides nothing.
    name = f"ravenstream_plugin_{hashlib.sha256(source).hexdigest()[:16]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            exec(compile(source, path, "exec"), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


@dataclass(frozen=True)
class Catalogue:
    kind: str
    built_in: Mapping[str, str]

    def canonical(self, name: str, folder: Path = Path()) -> str:
        """One spelling for each part, good in any working folder. Imports nothing."""
        if path := source_file(name):
            return f"{(folder / path).resolve()}:{name.rpartition(':')[2]}"
        if ":" in name:
            return name
        if name.endswith(".py"):
            raise InputError(f"Say which {self.kind} of {name} to use: {name}:Name.")
        spelling = name.strip().lower().replace("_", "-").replace(" ", "-")
        if spelling not in self.built_in:
            raise unknown_name(self.kind, name, self.built_in)
        return spelling

    def _module(self, name: str) -> tuple[ModuleType, str]:
        name = self.canonical(name)
        home, _, attribute = self.built_in.get(name, name).rpartition(":")
        path = source_file(name)
        try:
            return _import_file(path) if path else importlib.import_module(home), attribute
        except Exception as error:
            raise InputError(
                f"Cannot load the {self.kind} {name}: {type(error).__name__}: {error}. "
                "Check the name, and that the code runs by itself."
            ) from error

    def find(self, name: str) -> Any:
        module, attribute = self._module(name)
        if not hasattr(module, attribute):
            public = [
                known
                for known, value in vars(module).items()
                if not known.startswith("_") and not isinstance(value, ModuleType)
            ]
            raise unknown_name(f"name in {module.__file__}:", attribute, public)
        return getattr(module, attribute)

    def find_subclass(self, name: str, parent: type) -> Any:
        found = self.find(name)
        if not (isinstance(found, type) and issubclass(found, parent)):
            raise InputError(
                f"The {self.kind} {name} must be a subclass of "
                f"{parent.__module__}.{parent.__name__}."
            )
        self._refuse_misspelt_overrides(found)
        return found

    def _refuse_misspelt_overrides(self, found: type) -> None:
        """Such a method would never be called, and the run would quietly be another."""
        inherited = {name for base in found.__bases__ for name in dir(base)}
        not_overridden = inherited - set(vars(found))
        for name in set(vars(found)) - inherited:
            nearest = difflib.get_close_matches(name, not_overridden, n=1, cutoff=0.83)
            if nearest and not name.startswith("_"):
                raise InputError(
                    f"The {self.kind} {found.__name__} defines {name}, which we never use. "
                    f"Did you mean {nearest[0]}? If it is a helper, give it a leading underscore."
                )

    def source_digest(self, name: str) -> str:
        """Changes when the file that defines the part does."""
        file = source_file(name) or self._module(name)[0].__file__ if ":" in name else None
        return hashlib.sha256(read_source(Path(file))).hexdigest()[:16] if file else "built in"
