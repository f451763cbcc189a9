"""A digest of objects as they are in memory, with all the user's code and values that they reach.

A file says nothing certain about an imported module: either may have been changed since.
"""

import dis
import functools
import hashlib
import importlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import resolve_name
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ravenstream.errors import InputError
from ravenstream.plugins.ownership import FRAMEWORK, is_users, top_level

# Bytecode differs between Python's versions, so a digest says which one it is from.
PYTHON_TAG = "-py{}{}".format(*sys.version_info)
_SCALARS = (type(None), bool, int, float, complex, str)
_WRAPPERS = (staticmethod, classmethod, property, functools.cached_property)


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def imported_names(code: CodeType) -> Iterator[str]:
    """Each module that this code imports, with a leading dot for each level of a relative one."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for place, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            level, members = (earlier.argval for earlier in steps[place - 2 : place])
            name = "." * level + step.argval
            yield name
            yield from (name + "." * bool(step.argval) + member for member in members or ())


def _is_special(name: str) -> bool:
    return name.startswith("__") or name == "_abc_impl"


class LiveDigest:
    """`home` is a package that counts as the user's even if it is installed."""

    def __init__(self, roots: Iterable[Any], names: Iterable[str] = (), home: str = "") -> None:
        self.modules: set[str] = set()
        """Every module met, the user's or not."""
        self.late_imports: set[str] = set()
        """The user's modules that functions import only when they are called."""
        self._home = top_level(home)
        self._hash = hashlib.sha256()
        self._seen: dict[int, tuple[int, Any]] = {}
        self._names = set(names)
        self._module_objects: list[ModuleType] = []
        try:
            for root in roots:
                self._visit(root)
            self._visit_module_attributes()
        except RecursionError:
            raise InputError(
                "A part refers to a global object that is too deeply nested to tell whether it has "
                "changed, such as a figure. Use that from a Watcher instead."
            ) from None
        self.digest = self._hash.hexdigest()[:16] + PYTHON_TAG

    def _add(self, *words: object) -> None:
        self._hash.update(repr(words).encode())

    def _owns(self, module: str) -> bool:
        self.modules.add(module)
        is_home = top_level(module) == self._home and self._home not in FRAMEWORK
        return is_home or is_users(module)

    def _visit(self, value: Any) -> None:
        if type(value) in _SCALARS:
            self._add(value)
        elif type(value) is bytes:
            self._add(hashlib.sha256(value).digest())
        elif type(value) is tuple:
            self._visit_all("tuple", value)
        elif type(value) in (set, frozenset):
            self._add(sorted(LiveDigest([item], home=self._home).digest for item in value))
        elif id(value) in self._seen:
            self._add("again", self._seen[id(value)][0])
        else:
            # Holding the value keeps its id from being used again.
            self._seen[id(value)] = len(self._seen), value
            self._visit_object(value)

    def _visit_all(self, kind: str, values: Iterable[Any]) -> None:
        self._add(kind, len(values := list(values)))
        for value in values:
            self._visit(value)

    def _visit_object(self, value: Any) -> None:
        torch = sys.modules.get("torch")
        if isinstance(value, CodeType):
            counts = value.co_argcount, value.co_kwonlyargcount
            self._add(value.co_code, value.co_names, value.co_varnames, value.co_freevars, counts)
            self._names.update(value.co_names)
            self._visit_all("constants", value.co_consts)
        elif isinstance(value, FunctionType):
            self._visit_function(value)
        elif isinstance(value, type):
            self._visit_class(value)
        elif isinstance(value, ModuleType):
            self._add("module", value.__name__)
            self._module_objects += [value] if self._owns(value.__name__) else []
        elif torch and isinstance(value, torch.Tensor):
            self._add(value.dtype, value.shape, value.requires_grad)
            if not value.is_meta:
                plain = value.detach().to_dense().cpu().contiguous().reshape(-1)
                self._hash.update(plain.view(torch.uint8).numpy().data)
        elif hasattr(type(value), "digest_as"):
            self._visit(value.digest_as())
        elif isinstance(value, _WRAPPERS):
            self._visit_all(
                "wrapper", (getattr(value, n, None) for n in ("__func__", "fget", "func"))
            )
        else:
            self._visit_instance(value)

    def _visit_instance(self, value: Any) -> None:
        try:
            parts = value.__reduce_ex__(4)
        except Exception:
            # Such as a lock or an open file, which have no content to tell apart.
            parts = ()
        if isinstance(parts, str):
            parts = (parts, getattr(value, "__wrapped__", None))
        contents = (tuple(part) if isinstance(part, Iterator) else part for part in parts)
        self._visit_all("instance", (type(value), *contents))

    def _visit_class(self, kind: type) -> None:
        if not self._owns(str(kind.__module__)):
            self._add(top_level(str(kind.__module__)), kind.__qualname__)
            return
        members = vars(kind).items()
        own = [pair for pair in members if callable(pair[1]) or not _is_special(pair[0])]
        self._visit_all(kind.__name__, (kind.__bases__, *sorted(own, key=lambda pair: pair[0])))

    def _visit_function(self, function: FunctionType) -> None:
        space, enclosed = function.__globals__, []
        for cell in function.__closure__ or ():
            with suppress(ValueError):
                enclosed.append(cell.cell_contents)
        if not self._owns(space.get("__name__", "__main__")):
            # A library's decorator may hold a function of the user's.
            inner = (value for value in enclosed if isinstance(value, FunctionType))
            self._visit_all(function.__qualname__, inner)
            return
        code = function.__code__
        self._visit_all(
            "function", (code, function.__defaults__, function.__kwdefaults__, enclosed)
        )
        for part in nested_code(code):
            for step in dis.get_instructions(part):
                if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in space:
                    self._visit(space[step.argval])
            for name in imported_names(part):
                with suppress(Exception):
                    absolute = resolve_name(name, space.get("__package__"))
                    if self._owns(absolute):
                        self._visit(importlib.import_module(absolute))
                        self.late_imports.add(absolute)

    def _visit_module_attributes(self) -> None:
        """Only those that some code names, unless it can pick any with `getattr`."""

        def is_reached(name: str, value: Any) -> bool:
            picked = "getattr" in self._names and not isinstance(value, ModuleType)
            return not _is_special(name) and (name in self._names or picked)

        done: set[tuple[str, str]] = set()
        while found := {
            (module.__name__, name): value
            for module in self._module_objects
            for name, value in vars(module).items()
            if (module.__name__, name) not in done and is_reached(name, value)
        }:
            done.update(found)
            for key in sorted(found):
                self._visit((key, found[key]))
