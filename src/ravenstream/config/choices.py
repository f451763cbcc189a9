"""How a part is asked for: by name, as an object, or as a table of either with its options."""

import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ravenstream.engine import RECIPES
from ravenstream.errors import InputError
from ravenstream.learners import LEARNERS
from ravenstream.models import MODELS
from ravenstream.replay import EVICTIONS, POLICIES

if TYPE_CHECKING:
    Choice = Any
else:
    # The command line is built from the annotations, and there a part is given by name.
    Choice = str

CATALOGUES = {
    "model": MODELS,
    "learner": LEARNERS,
    "policy": POLICIES,
    "eviction": EVICTIONS,
    "recipe": RECIPES,
}
UNKNOWN_DIGEST = "unknown"
_DIGEST = rf"[0-9a-f]{{16}}(?:-py\d+)?|{UNKNOWN_DIGEST}"


def split_choice(choice: Any) -> tuple[Any, dict[str, Any]]:
    """The name or object, which is None if it is left open, and the options."""
    if not isinstance(choice, Mapping):
        return choice, {}
    options = dict(choice)
    return options.pop("name", None), options


def join_choice(source: Any, options: Mapping[str, Any]) -> Any:
    if not options:
        return source
    return dict(options) if source is None else {"name": source, **options}


def checked_choice(kind: str, choice: Any) -> Any:
    source, options = split_choice(choice)
    source = os.fspath(source) if isinstance(source, os.PathLike) else source
    if isinstance(source, Mapping | list | tuple | int | float) or source == "":
        raise InputError(
            f"--{kind} is {source!r}. Give a name, file.py:Name, or a table such as "
            '{ name = "…", option = 1 }.'
        )
    spelt = {str(key).replace("-", "_"): value for key, value in options.items()}
    if len(spelt) < len(options):
        raise InputError(f"An option of --{kind} is given twice. Keep one.")
    return join_choice(source, spelt)


def pin(name: str, digest: Any) -> str:
    """`name@digest`: code that a stored file names, to be run only if this user has run it."""
    is_digest = isinstance(digest, str) and re.fullmatch(_DIGEST, digest)
    return f"{split_pin(name)[0]}@{digest if is_digest else UNKNOWN_DIGEST}"


def split_pin(name: str) -> tuple[str, str | None]:
    match = re.fullmatch(rf"(.*)@({_DIGEST})", name, re.DOTALL)
    return (match[1], match[2]) if match else (name, None)


def bare_name(name: str) -> str:
    """Without the place of a plug-in, which may move: its digest says what it is."""
    return split_pin(name)[0].rpartition(":")[2]
