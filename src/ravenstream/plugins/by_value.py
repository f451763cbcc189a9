"""Pickles that carry the user's code as it is in memory, for a process that may not have it."""

import sys
import threading
from collections.abc import Iterable
from typing import Any

import cloudpickle

from ravenstream.errors import InputError, describe
from ravenstream.plugins.ownership import is_users

_registering = threading.Lock()


def pickled(value: Any, modules: Iterable[str]) -> bytes:
    """Whatever is defined in those of `modules` that are the user's travels whole."""
    own = [sys.modules[name] for name in modules if name in sys.modules and is_users(name)]
    with _registering:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(value)
        except Exception as error:
            raise InputError(
                f"Your code cannot be sent to the workers: {describe(error)}. Make that object "
                "inside the part's constructor, or give the part as file.py:Name."
            ) from error
        finally:
            for module in own:
                cloudpickle.unregister_pickle_by_value(module)
