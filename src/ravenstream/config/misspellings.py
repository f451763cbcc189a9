"""Finds a hook whose name is misspelt. It would never be called, and the run would be another."""

import difflib
import inspect
from typing import Any

from ravenstream.errors import InputError
from ravenstream.plugins.live_digest import nested_code
from ravenstream.plugins.ownership import is_users


def names_in_use(part: type) -> set[str]:
    """Its declared fields, and every name in its methods and in the code around them."""
    own = [kind for kind in part.__mro__ if is_users(kind.__module__)]
    methods = [m for kind in own for m in vars(kind).values() if inspect.isfunction(m)]
    around = [value for method in methods for value in method.__globals__.values()]
    classes = [v for v in around if inspect.isclass(v) and v.__module__ == part.__module__]
    around += [member for kind in classes for member in vars(kind).values()]
    functions = {f for f in (*methods, *around) if inspect.isfunction(f)}
    names = {name for f in functions for code in nested_code(f.__code__) for name in code.co_names}
    return names | set(getattr(part, "__dataclass_fields__", ()))


def _could_stand_for(member: Any, hook: Any) -> bool:
    if inspect.isfunction(member) and inspect.isfunction(hook):
        return member.__code__.co_argcount == hook.__code__.co_argcount
    return callable(member) == callable(hook)


def refuse_misspelt_hooks(kind: str, part: type) -> None:
    """A name is misspelt if it is near a hook's, has its form, and nothing uses it."""
    inherited = {name for base in part.__bases__ for name in dir(base)}
    for name in sorted(set(vars(part)) - inherited):
        for hook in difflib.get_close_matches(name, inherited - set(vars(part)), 1, cutoff=0.85):
            if (
                not name.startswith("_")
                and _could_stand_for(getattr(part, name), getattr(part, hook))
                and name not in names_in_use(part)
            ):
                raise InputError(
                    f"The {kind} {part.__name__} defines {name}, which nothing uses. "
                    f"Did you mean {hook}? If it is a helper, give it a leading underscore."
                )
