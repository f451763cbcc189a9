"""Typed options: found in a constructor's signature, checked, and described in words."""

import enum
import inspect
import os
import reprlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from types import UnionType
from typing import Annotated, Any, Literal, NamedTuple, Self, Union, get_args, get_origin

from annotated_types import Ge, Gt, Le

from ravenstream.errors import InputError, unknown_name

REQUIRED = inspect.Parameter.empty
NonNegative = Annotated[float, Ge(0), Le(10**12)]
Positive = Annotated[float, Gt(0), Le(10**12)]
Size = Annotated[int, Ge(1), Le(8192)]
Decay = Annotated[float, Ge(0), Le(0.999999)]
_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


class Option(NamedTuple):
    annotation: Any
    default: Any


class KeepsArguments:
    """An instance remembers how it was made, so that each run can make a fresh one."""

    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *positional: Any, **named: Any) -> Self:
        instance = super().__new__(cls)
        object.__setattr__(instance, "_arguments", (positional, named))
        return instance


def _signature(function: Callable[..., Any]) -> inspect.Signature:
    with suppress(NameError):
        return inspect.signature(function, eval_str=True)
    return inspect.signature(function)


def _after(count: int, parameters: list[inspect.Parameter]) -> list[inspect.Parameter]:
    """Those that `count` positional arguments leave unfilled."""
    return [p for k, p in enumerate(parameters) if k >= count or p.kind == p.KEYWORD_ONLY]


def _parameters(factory: Any, supplied: int) -> Iterator[inspect.Parameter]:
    """A constructor that takes `**options` has its parent's too."""
    if not inspect.isclass(factory):
        yield from _after(supplied, list(_signature(factory).parameters.values()))
        return
    for kind in factory.__mro__:
        if inspect.isfunction(constructor := vars(kind).get("__init__")):
            own = list(_signature(constructor).parameters.values())
            yield from _after(1 + supplied, own)
            if own[-1].kind != inspect.Parameter.VAR_KEYWORD:
                return


def _annotation(parameter: inspect.Parameter) -> Any:
    if parameter.annotation is not REQUIRED and not isinstance(parameter.annotation, str):
        return parameter.annotation
    kind = type(parameter.default)
    return int | float if kind is int else kind if kind in (*_WORDS, tuple, list) else Any


def declared_options(factory: Any, supplied: int = 0) -> dict[str, Option]:
    """The keyword arguments of a class, function or partial, after the first `supplied`."""
    if isinstance(factory, partial):
        inner = declared_options(factory.func, supplied + len(factory.args))
        bound = {name: Option(Any, value) for name, value in factory.keywords.items()}
        return bound | {
            name: option._replace(default=factory.keywords.get(name, option.default))
            for name, option in inner.items()
        }
    options: dict[str, Option] = {}
    for parameter in _parameters(factory, supplied):
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            options.setdefault(parameter.name, Option(_annotation(parameter), parameter.default))
    return options


def _alternatives(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Annotated:
        return _alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [kind for part in get_args(annotation) for kind in _alternatives(part)]
    return [annotation]


def in_words(annotation: Any) -> str:
    """Such as "a whole number from 1 to 4,096"."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        signs = {"ge": "from", "gt": "above", "le": "to", "lt": "below"}
        signs |= {"multiple_of": "in steps of"}
        bounds = (
            f" {word} {bound:,}"
            for limit in parts[1:]
            for sign, word in signs.items()
            if (bound := getattr(limit, sign, None)) is not None
        )
        return in_words(parts[0]) + "".join(bounds)
    if origin in (Union, UnionType):
        return " or ".join(in_words(part) for part in parts if part is not type(None))
    if origin is Literal:
        return "one of " + ", ".join(map(str, parts))
    if parts and origin is not dict:
        return f"a list, each {in_words(parts[0])}"
    return _WORDS.get(annotation) or getattr(annotation, "__name__", str(annotation))


@cache
def _validator(annotation: Any) -> Any:
    from pydantic import ConfigDict, TypeAdapter

    return TypeAdapter(tuple[annotation], config=ConfigDict(arbitrary_types_allowed=True))


def _readings(text: str, kinds: list[Any]) -> list[Any]:
    """What text from a command line may stand for, the likeliest first."""
    if text.lower() == "none" and {type(None), Any} & set(kinds):
        return [None]
    words = text.strip("[]() ").replace(",", " ").split()
    if Any in kinds:
        return [_guessed(text)]
    if {tuple, list} & set(kinds):
        return [[_guessed(word) for word in words]]
    return [text, words]


def _guessed(word: str) -> Any:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(word)
    return {"true": True, "false": False}.get(word.lower(), word)


def _is_of_another_kind(value: Any, kinds: list[Any]) -> bool:
    """pydantic would take true for 1, 1 for true, and "1" for either."""
    if isinstance(value, str):
        return not value or str not in kinds
    if isinstance(value, bool):
        return bool not in kinds
    return value is not None and set(kinds) <= {bool, type(None)}


def _shown(value: Any) -> str:
    is_vast = isinstance(value, int) and value.bit_length() > 128
    return "far too large" if is_vast else reprlib.repr(value)


def checked(label: str, annotation: Any, value: Any, *, parse_text: bool = False) -> Any:
    """The value as its annotation's type, or an error that names it as `label`."""
    kinds = _alternatives(annotation)
    if type(value).__module__ == "numpy" and not value.shape:
        value = value.item()
    if isinstance(value, os.PathLike) and str in kinds:
        value = os.fspath(value)
    choices = [choice for k in kinds if get_origin(k) is Literal for choice in get_args(k)]
    if isinstance(value, str) and value not in choices:
        spelling = value.strip().lower().replace("_", "-")
        value = {str(c).lower().replace("_", "-"): c for c in choices}.get(spelling, value)

    readings = [value]
    if isinstance(value, str) and value not in choices and parse_text:
        readings = _readings(value, kinds)
    elif Any not in kinds and not choices and _is_of_another_kind(value, kinds):
        readings = []
    for reading in readings:
        with suppress(ValueError, OverflowError):
            (found,) = _validator(annotation).validate_python((reading,))
            if not isinstance(found, float) or found == found:
                return found
    if choices and isinstance(value, str):
        raise unknown_name(label, value, map(str, choices))
    raise InputError(f"{label} is {_shown(value)}. It must be {in_words(annotation)}.")


def as_plain(value: Any) -> Any:
    """The value as JSON and TOML can hold it. Raises TypeError if they cannot."""
    if isinstance(value, enum.Enum):
        return as_plain(value.value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple):
        return [as_plain(item) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: as_plain(item) for key, item in value.items()}
    raise TypeError(f"{type(value).__name__} is not a plain value")
