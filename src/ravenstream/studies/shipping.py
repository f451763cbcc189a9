"""Sends work to another process, with the user's code as it is in this one."""

import sys
from collections.abc import Callable, Iterable
from typing import Any

import cloudpickle

from ravenstream.config.parts import Part
from ravenstream.plugins.by_value import pickled
from ravenstream.plugins.live_digest import LiveDigest


def packed_call(function: Callable[..., Any], *arguments: Any, parts: Iterable[Part] = ()) -> bytes:
    """Parts that were passed as objects travel whole, as a worker may be unable to import them."""
    reached = LiveDigest(
        (None if part.code.is_named else part.code.target, dict(part.arguments)) for part in parts
    )
    imported_late = {name: sys.modules[name] for name in reached.late_imports}
    return pickled((function, arguments, imported_late), reached.modules)


def make_call(packed: bytes, *more: Any) -> Any:
    """On the worker."""
    function, arguments, modules = cloudpickle.loads(packed)
    displaced = {name: sys.modules[name] for name in modules if name in sys.modules}
    sys.modules.update(modules)
    try:
        return function(*arguments, *more)
    finally:
        for name in modules:
            del sys.modules[name]
        sys.modules.update(displaced)
