"""The flags of a run, with those of its parts, which are known only once the parts are."""

import re
from collections.abc import Sequence
from typing import Any, TypeVar

from ravenstream.cli.terminal import parse, stdout
from ravenstream.config.choices import CATALOGUES, split_choice
from ravenstream.config.config import OPTIONS, Config, flag
from ravenstream.errors import InputError, unknown_name
from ravenstream.options import REQUIRED, checked, in_words

Options = TypeVar("Options")

_PART_FLAG = re.compile(r"--(no-)?([a-z]+)\.(no-)?([\w-]+)(?:=(.*))?", re.DOTALL)
_NUMBER = re.compile(r"[-+]?\.?\d[\d.,e+-]*")


def _split(arguments: Sequence[str]) -> tuple[list[str], dict[str, Any]]:
    """The other arguments, and the text given to each flag such as --policy.floor."""
    waiting, others, own = list(arguments), [], {}
    while waiting:
        if not (match := _PART_FLAG.fullmatch(word := waiting.pop(0))):
            others.append(word)
            continue
        negated, kind, negated_too, name, text = match.groups()
        if kind not in CATALOGUES:
            raise unknown_name("part", kind, CATALOGUES)
        if negated or negated_too:
            text = "false"
        elif text is None and waiting and not waiting[0].startswith("--"):
            text = waiting.pop(0)
            is_number = _NUMBER.fullmatch(text)
            while is_number and waiting and _NUMBER.fullmatch(waiting[0]):
                text += " " + waiting.pop(0)
        own[f"{kind}.{name.replace('-', '_')}"] = True if text is None else text
    return others, own


def describe_parts(config: Config) -> None:
    from ravenstream.config.parts import options_of
    from ravenstream.config.settings import choice_of

    for kind in CATALOGUES:
        name = split_choice(choice_of(config.anchored(), kind))[0]
        declared = options_of(kind, name)
        lines = [f"--{kind} {name}" + ("" if declared else " has no options")]
        for option, (annotation, default) in declared.items():
            value = "required" if default is REQUIRED else f"default {default}"
            lines.append(f"  {flag(f'{kind}.{option}'):<26}{in_words(annotation)}; {value}")
        stdout.print("\n".join(lines), soft_wrap=True)


def parse_with_config(
    kind: type[Options], command: str, arguments: Sequence[str]
) -> tuple[Options, dict[str, Any]]:
    """The command's options, and the run's that were given as flags, even with default values."""
    others, own = _split(arguments)
    options: Any = parse(kind, command, others)
    words = {word.partition("=")[0].replace("_", "-").replace("--no-", "--") for word in others}
    flags = {option: getattr(options.config, option) for option in OPTIONS if flag(option) in words}
    if "recipe.average" in own:
        if "average" in flags:
            raise InputError("--average and --recipe.average are one option. Give one.")
        flags["average"] = checked(
            "--recipe.average", float, own.pop("recipe.average"), parse_text=True
        )
    return options, flags | own
