"""Which modules are the user's own, and which are installed libraries."""

import sys
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

FRAMEWORK = frozenset({"ravenstream", "torch", "numpy", *sys.stdlib_module_names}) - {"__main__"}
_INSTALLED = {"site-packages", "dist-packages"}


def top_level(module: str) -> str:
    return module.partition(".")[0]


def location(package: str) -> str:
    """Its file or folder, if it has one and can be found. Imports nothing."""
    if (module := sys.modules.get(package)) is not None:
        places = [getattr(module, "__file__", None), *getattr(module, "__path__", ())]
    elif package.isidentifier() and (spec := find_spec(package)):
        places = [spec.origin, *(spec.submodule_search_locations or ())]
    else:
        places = []
    return next(filter(None, places), "")


def is_users(module: str) -> bool:
    """True for a notebook, a script, and any module that is not installed with the libraries."""
    package = top_level(module)
    if package in FRAMEWORK:
        return False
    return package == "__main__" or not _INSTALLED & set(Path(location(package)).parts)


def library_versions(modules: Iterable[str]) -> tuple[str, ...]:
    """Such as "timm 1.0.9", for each of these that is a library other than our own."""
    packages = {top_level(module) for module in modules if not is_users(module)} - FRAMEWORK
    versions = {name: getattr(sys.modules.get(name), "__version__", None) for name in packages}
    return tuple(sorted(f"{name} {version}" for name, version in versions.items() if version))
