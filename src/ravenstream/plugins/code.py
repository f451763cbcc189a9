"""`Code`: a part's class or function, with a digest of all the user's code behind it."""

import importlib
import inspect
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from ravenstream.errors import InputError, RunError, describe, unknown_name
from ravenstream.plugins.files import PRIVATE_PREFIX, PrivatePackage, Snapshot, file_digest
from ravenstream.plugins.live_digest import PYTHON_TAG, LiveDigest, imported_names
from ravenstream.plugins.ownership import is_users, library_versions

BUILT_IN = "built in"

_loading = threading.RLock()
_loaded_files: dict[tuple[Path, str], tuple[PrivatePackage, str]] = {}
# A run may fill a plug-in's own lists and caches. That does not make it other code.
_before_use: dict[str, str] = {}


@dataclass(frozen=True, eq=False)
class Code:
    name: str
    """A built-in name, `file.py:Name` or `module:Name`."""
    target: Any
    digest: str = BUILT_IN
    snapshot: Snapshot | None = None
    is_named: bool = True
    """False for an object that was passed from Python, which its name may not lead back to."""
    libraries: tuple[str, ...] = ()

    @property
    def is_built_in(self) -> bool:
        return self.digest == BUILT_IN

    def matches(self, recorded: str) -> bool:
        """A record of format 1 has the digest of the defining file alone."""
        if recorded == self.digest:
            return True
        if self.snapshot:
            return recorded == file_digest(self.snapshot.contents[self.snapshot.path.name])
        file = getattr(sys.modules.get(self.name.partition(":")[0]), "__file__", None)
        return bool(file) and recorded == file_digest(Path(str(file)).read_bytes())

    def digest_now(self) -> str:
        if self.snapshot:
            return _file_digest(self.snapshot, _loaded_files[_key(self.snapshot)][0])
        return live_digest(self.target, self.name)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Whatever the code changes in itself meanwhile leaves its digest as it was."""
        try:
            yield
        finally:
            if self.digest.endswith(PYTHON_TAG) and (after := self.digest_now()) != self.digest:
                _before_use[after] = self.digest

    def __reduce__(self) -> tuple[Any, ...]:
        if self.is_named and not self.is_built_in:
            return _load_again, (self.name, self.digest, self.snapshot)
        return Code, (self.name, self.target, self.digest, None, self.is_named, self.libraries)


def live_digest(target: Any, name: str = "") -> str:
    digest = LiveDigest([target], home=name.partition(":")[0]).digest
    return _before_use.get(digest, digest)


def source_file(name: str) -> Path | None:
    """The file in `file.py:Name`; None for the other forms."""
    home = name.rpartition(":")[0]
    return Path(home).expanduser() if home.endswith(".py") else None


def name_of(value: Any) -> str:
    definition = value if inspect.isclass(value) or inspect.isroutine(value) else type(value)
    return f"{definition.__module__}:{definition.__qualname__}"


def code_of(target: Any, name: str) -> Code:
    """An object that is already in memory."""
    libraries = library_versions(LiveDigest([target]).modules)
    return Code(name, target, live_digest(target, name), is_named=False, libraries=libraries)


def load_code(name: str, snapshot: Snapshot | None = None) -> Code:
    """`module:Name` as Python has imported it; `file.py:Name` from `snapshot`, or else anew."""
    home, _, attribute = name.rpartition(":")
    try:
        if path := source_file(name):
            snapshot = snapshot or Snapshot.of(path)
            module, digest = _load_file(snapshot)
        else:
            module = importlib.import_module(home)
    except Exception as error:
        raise InputError(
            f"Cannot load {name}: {describe(error).removesuffix('.')}. "
            "Check the name, and that the code runs by itself."
        ) from error
    try:
        target = reduce(getattr, attribute.split("."), module)
    except AttributeError:
        public = (n for n, v in vars(module).items() if n[0] != "_" and not inspect.ismodule(v))
        raise unknown_name(f"name in {home}:", attribute, public) from None
    if not snapshot:
        return replace(code_of(target, name), is_named=True)
    imports = (name for code in snapshot.code() for name in imported_names(code))
    return Code(name, target, digest, snapshot, libraries=library_versions(imports))


def _load_again(name: str, digest: str, snapshot: Snapshot | None) -> Code:
    if (code := load_code(name, snapshot)).digest != digest:
        raise RunError(
            f"A worker finds other code behind {name} than the sweep began with. If a module was "
            "edited, start the sweep again from a new Python process."
        )
    return code


def _key(snapshot: Snapshot) -> tuple[Path, str]:
    return snapshot.path, snapshot.digest


def _load_file(snapshot: Snapshot) -> tuple[ModuleType, str]:
    """Parts from one file share its module, until it or a module that it imports changes."""
    with _loading:
        package, digest = _loaded_files.get(_key(snapshot), (None, ""))
        if package is None or _file_digest(snapshot, package) != digest:
            package = PrivatePackage(snapshot)
            package.main_module()
            digest = _file_digest(snapshot, package)
            _loaded_files[_key(snapshot)] = package, digest
        return package.main_module(), digest


def _modules_elsewhere(snapshot: Snapshot, package: PrivatePackage) -> list[ModuleType]:
    """The user's modules that the files import from other folders, in the ordinary way."""
    names = set()
    for code in snapshot.code():
        for name in imported_names(code):
            if name[0] != "." and name.partition(".")[0] not in snapshot.packages:
                names.add(name)
                if code.co_name != "<module>" and is_users(name):
                    with suppress(Exception):
                        importlib.import_module(name)
    held = (value for module in package.modules() for value in vars(module).values())
    names |= {value.__name__ for value in held if inspect.ismodule(value)}
    own = (n for n in sorted(names) if n in sys.modules and not n.startswith(PRIVATE_PREFIX))
    return [sys.modules[name] for name in own if is_users(name)]


def _file_digest(snapshot: Snapshot, package: PrivatePackage) -> str:
    if not (modules := _modules_elsewhere(snapshot, package)):
        return snapshot.digest
    names = (name for code in snapshot.code() for name in code.co_names)
    digest = LiveDigest([snapshot.digest, *modules], names).digest
    return _before_use.get(digest, digest)
