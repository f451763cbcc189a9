"""Sends work to another process, with the user's code as it is in this one."""

import sys
import threading
from collections.abc import Callable, Iterable
from typing import Any

import cloudpickle

from ravenstream.config.parts import Part
from ravenstream.errors import InputError, describe
from ravenstream.plugins.live_digest import LiveDigest
from ravenstream.plugins.ownership import is_users

_registering = threading.Lock()


def packed_call(function: Callable[..., Any], *arguments: Any, parts: Iterable[Part] = ()) -> bytes:
    """Parts that were passed as objects travel whole, as a worker may be unable to import them."""
    reached = LiveDigest(
        (None if part.code.is_named else part.code.target, dict(part.arguments)) for part in parts
    )
    own = [sys.modules[name] for name in reached.modules if name in sys.modules and is_users(name)]
    imported_late = {name: sys.modules[name] for name in reached.late_imports}
    with _registering:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps((function, arguments, imported_late))
        except Exception as error:
            raise InputError(
                f"A part cannot be sent to the workers: {describe(error)}. Save it in a file, and "
                "give it as file.py:Name."
            ) from error
        finally:
            for module in own:
                cloudpickle.unregister_pickle_by_value(module)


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
