"""`Part`: a model, learner, policy, eviction rule or recipe, with its code and all its options."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from torch import nn

from ravenstream.config.choices import CATALOGUES, split_choice, split_pin
from ravenstream.config.config import OPTIONS, flag
from ravenstream.config.factories import as_factory, definition_of
from ravenstream.config.misspellings import refuse_misspelt_hooks
from ravenstream.errors import InputError, describe, unknown_name
from ravenstream.options import REQUIRED, Option, as_plain, checked, declared_options
from ravenstream.plugins.code import Code, code_of, live_digest, name_of
from ravenstream.plugins.trust import trust, trusted_code

OBJECT_MARK = "<object "
# Options that no file can hold, by what is recorded in their place.
_objects: dict[str, Any] = {}


@dataclass(frozen=True, eq=False)
class Part:
    kind: str
    code: Code
    arguments: Mapping[str, Any]
    """The options that differ from their defaults, as the constructor takes them."""
    options: Mapping[str, Any]
    """All of them, as they are recorded."""

    @property
    def name(self) -> str:
        return self.code.name

    @property
    def definition(self) -> Any:
        return definition_of(_factory(self.code))

    def __call__(self, *supplied: Any, **more: Any) -> Any:
        """A fresh instance."""
        try:
            return _factory(self.code)(*supplied, **{**self.arguments, **more})
        except (InputError, MemoryError):
            raise
        except Exception as error:
            raise InputError(
                f"The {self.kind} {self.name} cannot be made: {describe(error)}."
            ) from error

    def __repr__(self) -> str:
        changed = ", ".join(f"{name}={self.options[name]!r}" for name in self.arguments)
        return f"{self.name}({changed})" if changed else self.name


def _factory(code: Code) -> Any:
    """What a named partial or instance was given becomes its defaults."""
    factory, bound = as_factory(code.target)
    return partial(factory, **bound) if bound else factory


def _code_and_options(kind: str, source: Any) -> tuple[Code, dict[str, Any]]:
    catalogue = CATALOGUES[kind]
    if isinstance(source, str):
        name, digest = split_pin(source)
        code = trusted_code(kind, name, digest) if digest else catalogue.code(name)
        if isinstance(code.target, nn.Module):
            raise InputError(f"{name} is a network already. Name its class, or a function.")
        return code, {}
    factory, options = as_factory(source)
    for name, location in catalogue.built_in.items():
        if location == name_of(factory) and factory is catalogue.find(name):
            return catalogue.code(name), options
    return code_of(factory, name_of(definition_of(factory))), options


def _declared(kind: str, code: Code) -> dict[str, Option]:
    catalogue, factory = CATALOGUES[kind], _factory(code)
    definition, parent = definition_of(factory), catalogue.parent_class()
    if not catalogue.parent and not callable(factory):
        raise InputError(f"The {kind} {code.name} must be a class or a function.")
    if catalogue.parent:
        if not (inspect.isclass(definition) and issubclass(definition, parent)):
            raise InputError(
                f"The {kind} {code.name} must be a subclass of {parent.__module__}."
                f"{parent.__name__}{'' if catalogue.supplied else ', or an instance of one'}."
            )
        if not code.is_built_in:
            refuse_misspelt_hooks(catalogue.kind, definition)
        if missing := sorted(getattr(definition, "__abstractmethods__", ())):
            raise InputError(f"The {kind} {code.name} must define {' and '.join(missing)}.")
    return declared_options(factory, catalogue.supplied)


def options_of(kind: str, source: Any) -> dict[str, Option]:
    """What a part declares, with its defaults."""
    return _declared(kind, _code_and_options(kind, source)[0])


def _recorded(value: Any) -> Any:
    try:
        return as_plain(value)
    except TypeError:
        text = f"{OBJECT_MARK}{name_of(value).rpartition(':')[2]}@{live_digest(value)}>"
        _objects[text] = value
        return text


def is_object(recorded: Any) -> bool:
    return isinstance(recorded, str) and recorded.startswith(OBJECT_MARK)


def _value(label: str, option: Option, given: Any) -> Any:
    if not is_object(given):
        return checked(label, option.annotation, given, parse_text=True)
    if given not in _objects or _recorded(_objects[given]) != given:
        raise InputError(f"{label} was {given}, which no file holds. Give that part from Python.")
    return _objects[given]


def _unknown_option(kind: str, code: Code, name: str, declared: Mapping[str, Option]) -> InputError:
    if declared and name not in OPTIONS:
        return unknown_name(f"option of the {kind} {code.name},", name, declared)
    hint = f"Use {flag(name)}." if name in OPTIONS else "It declares none in its constructor."
    return InputError(f"The {kind} {code.name} has no option {name!r}. {hint}")


def resolve_part(kind: str, choice: Any, remembered: Mapping[str, Any]) -> Part:
    """`remembered` has a resumed run's options, which stand in for a built-in part's defaults."""
    source, given = split_choice(choice)
    code, bound = _code_and_options(kind, source)
    declared, given = _declared(kind, code), bound | given
    if code.is_built_in and remembered.get(f"{kind}.name") == code.name:
        keys = {name: f"{kind}.{name}" for name in declared}
        given = {name: remembered[key] for name, key in keys.items() if key in remembered} | given
    for name in given.keys() - declared.keys():
        if name not in bound:
            raise _unknown_option(kind, code, name, declared)
        declared[name] = Option(Any, REQUIRED)  # It goes to the constructor's `**options`.

    arguments, options = {}, {}
    for name, option in declared.items():
        label, default = flag(f"{kind}.{name}"), option.default
        if default is not REQUIRED:
            options[name] = _recorded(default)
        elif name not in given:
            raise InputError(f"The {kind} {code.name} needs a value for {name}. Give {label}.")
        if name in given and given[name] is not default:
            is_recorded_default = is_object(given[name]) and given[name] == options.get(name)
            value = default if is_recorded_default else _value(label, option, given[name])
            if (recorded := _recorded(value)) != options.get(name, REQUIRED):
                arguments[name], options[name] = value, recorded
    if not code.is_built_in:
        trust(kind, code)
    return Part(kind, code, arguments, options)
