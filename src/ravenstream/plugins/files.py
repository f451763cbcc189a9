"""A plug-in's file and those beside it that it imports, run from the very bytes that are digested.

They become a private package, so an edited file is read anew, `json.py` hides nothing, and two
folders may each have their own `layers.py`.
"""

import builtins
import hashlib
import importlib
import sys
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from ravenstream.plugins.live_digest import imported_names, nested_code
from ravenstream.plugins.ownership import is_users, location, top_level

PRIVATE_PREFIX = "ravenstream_plugin_"


def file_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _all_code(content: bytes, path: Path) -> list[CodeType]:
    """A file that does not compile has none here; it fails if it is ever imported."""
    with suppress(SyntaxError, ValueError):
        return list(nested_code(compile(content, path, "exec", dont_inherit=True)))
    return []


def _beside(folder: Path, name: str) -> Iterator[Path]:
    """The module of this name, or every file of the package."""
    package = top_level(name.removeprefix("."))
    if package and (name.startswith(".") or is_users(package)):
        yield from folder.glob(f"{package}.py")
        # As for Python, a bare folder gives way to a real package elsewhere.
        if (folder / package / "__init__.py").exists() or not location(package).endswith(".py"):
            yield from folder.glob(f"{package}/**/*.py")


@dataclass(frozen=True)
class Snapshot:
    path: Path
    contents: Mapping[str, bytes]
    """By path from the plug-in's folder."""

    @classmethod
    def of(cls, path: Path) -> "Snapshot":
        contents: dict[str, bytes] = {}
        waiting = [path]
        while waiting:
            file = waiting.pop()
            relative = file.relative_to(path.parent).as_posix()
            if relative not in contents and (file == path or "/." not in relative):
                contents[relative] = file.read_bytes()
                for code in _all_code(contents[relative], file):
                    for name in imported_names(code):
                        if file.parent == path.parent or not name.startswith("."):
                            waiting += _beside(path.parent, name)
        return cls(path, dict(sorted(contents.items())))

    @cached_property
    def digest(self) -> str:
        others = (
            f"\0{name}\0".encode() + content
            for name, content in self.contents.items()
            if name != self.path.name
        )
        return file_digest(self.contents[self.path.name] + b"".join(others))

    @cached_property
    def packages(self) -> set[str]:
        """The top-level names that it answers to."""
        names = {name.partition("/")[0].removesuffix(".py") for name in self.contents}
        return set(filter(is_users, names))

    def code(self) -> list[CodeType]:
        return [c for name, text in self.contents.items() for c in _all_code(text, Path(name))]


class PrivatePackage(MetaPathFinder, Loader):
    """Imports a snapshot's files under a prefix that no other import has."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._prefix = snapshot, PRIVATE_PREFIX + uuid.uuid4().hex[:12]
        self._builtins = vars(builtins) | {"__import__": self._import}
        self._main = snapshot.path.stem.replace(".", "_")
        sys.meta_path.insert(0, self)

    def main_module(self) -> ModuleType:
        return importlib.import_module(f"{self._prefix}.{self._main}")

    def modules(self) -> list[ModuleType]:
        return [m for name, m in list(sys.modules.items()) if top_level(name) == self._prefix]

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        if level or top_level(name) not in self._snapshot.packages:
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{self._prefix}.{name}", fromlist=fromlist)
        return module if fromlist else sys.modules[f"{self._prefix}.{top_level(name)}"]

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        prefix, _, inner = fullname.partition(".")
        if prefix != self._prefix:
            return None
        stem, contents = inner.replace(".", "/"), self._snapshot.contents
        own = [self._snapshot.path.name] if inner == self._main else []
        file = next((f for f in (*own, f"{stem}/__init__.py", f"{stem}.py") if f in contents), None)
        is_package = not own and (not inner or any(f.startswith(f"{stem}/") for f in contents))
        if not file and not is_package:
            return None
        folder = self._snapshot.path.parent
        spec = ModuleSpec(fullname, self, origin=file and str(folder / file), loader_state=file)
        spec.has_location = bool(file)
        if is_package:
            # The real folder, in which a package finds its compiled extensions.
            spec.submodule_search_locations = [str(folder / stem)] if inner else []
        return spec

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        if file := module.__spec__.loader_state:
            vars(module)["__builtins__"] = self._builtins
            source = self._snapshot.contents[file]
            exec(compile(source, str(module.__file__), "exec", dont_inherit=True), vars(module))
