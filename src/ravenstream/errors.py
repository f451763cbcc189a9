"""The errors that users are meant to read."""

import difflib
import traceback
from collections.abc import Iterable
from pathlib import Path


class InputError(ValueError):
    """A file or option is wrong. The message names it, the cause and the remedy."""


class RunError(RuntimeError):
    """The input was fine, but the work could not be finished."""


def describe(error: BaseException) -> str:
    """One line; for an error in a user's own code, with the place where it arose."""
    if isinstance(error, InputError | RunError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    package = str(Path(__file__).parent)
    own = [f for f in frames if "site-packages" not in f.filename and package not in f.filename]
    place = "".join(f" ({f.filename}, line {f.lineno})" for f in (own or frames)[-1:])
    return f"{type(error).__name__}: {error}{place}"


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a misspelt name, with the nearest right one."""
    known = list(known)
    nearest = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(known)}.")
