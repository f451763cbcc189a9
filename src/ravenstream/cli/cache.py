"""`ravenstream cache`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from tyro.conf import FlagCreatePairsOff, arg

from ravenstream.cli.terminal import parse, stdout
from ravenstream.errors import InputError
from ravenstream.files import cache_root
from ravenstream.text import printable

if TYPE_CHECKING:
    from ravenstream.data.cache_contents import Item


@dataclass(frozen=True)
class Options:
    """Show what the cache holds, or clear it. Puzzles that a process is reading always stay."""

    clear: FlagCreatePairsOff[bool] = False
    """Remove what can be made again."""
    all: FlagCreatePairsOff[bool] = False
    """With --clear, remove the only copies of puzzles and checkpoints too."""
    remove: Annotated[tuple[str, ...], arg(metavar="NAME [NAME ...]")] = ()
    """Remove these items, named as in the list, even if they are only copies."""
    json: FlagCreatePairsOff[bool] = False
    """Print JSON."""


def _is_asked_for(item: "Item", options: Options) -> bool:
    spare = not item.only_copy or (options.all and not item.foreign)
    return item.name in options.remove or (options.clear and spare)


def _row(item: "Item") -> dict[str, Any]:
    about = {"name": item.name, "bytes": item.size(), "what": item.what}
    return {**about, "only_copy": item.only_copy, "in_use": item.in_use()}


def _amount(rows: list[dict[str, Any]]) -> str:
    megabytes = sum(row["bytes"] for row in rows) / 1e6
    return f"{len(rows):,} item{'s' * (len(rows) != 1)}, {megabytes:,.1f} MB"


def _lines(report: dict[str, Any], *, removing: bool) -> list[str]:
    kept = report["items"]
    lines = [f"Removed {_amount(report['removed'])}."] * removing
    lines.append(f"{report['folder']} holds {_amount(kept)}, and {report['locks']:,} lock files.")
    for row in kept:
        marks = " (only copy)" * row["only_copy"] + " (in use)" * row["in_use"]
        lines.append(f"{row['bytes'] / 1e6:10,.1f} MB  {row['name']}  {row['what']}{marks}")
    if spare := [row for row in kept if not row["only_copy"] and not row["in_use"]]:
        lines.append(f"--clear removes {_amount(spare)}.")
    if any(row["only_copy"] for row in kept):
        lines.append("An only copy cannot be made again. --remove NAME removes one.")
    return lines


def main(arguments: Sequence[str]) -> None:
    options = parse(Options, "cache", arguments)
    if options.all and not options.clear:
        raise InputError("--all goes with --clear. Give both to remove only copies too.")
    from ravenstream.data.cache_contents import items, locks, remove_idle_locks

    found = items()
    if unknown := sorted(set(options.remove) - {item.name for item in found}):
        raise InputError(f"The cache has no item {unknown[0]!r}. `ravenstream cache` lists them.")
    kept: list[dict[str, Any]] = []
    removed: list[dict[str, Any]] = []
    for item in found:
        row = _row(item)
        (removed if _is_asked_for(item, options) and item.remove() else kept).append(row)
    if options.clear:
        remove_idle_locks()
    report = {"folder": str(cache_root()), "items": kept, "removed": removed, "locks": len(locks())}
    if options.json:
        print(json.dumps(report, indent=2))
    else:
        lines = _lines(report, removing=options.clear or bool(options.remove))
        stdout.print("\n".join(map(printable, lines)), soft_wrap=True)
