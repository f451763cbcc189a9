"""`ravenstream generate`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tyro.conf import Positional

from ravenstream.cli.terminal import parse, progress_bar, say
from ravenstream.errors import InputError


@dataclass(frozen=True)
class Options:
    """Make a RAVEN data set. The same seed gives the same puzzles, whatever the size."""

    out: Positional[Path]
    """A new or empty folder."""
    per_task: int = 10_000
    """Puzzles of each task, over all splits (6:2:2)."""
    answers: Literal["impartial", "raven", "fair"] = "impartial"
    """How distractors arise: as in I-RAVEN, RAVEN (guessable without the matrix) or RAVEN-FAIR."""
    seed: int = 0
    """Which puzzles to make."""
    format: Literal["store", "raven", "symbols"] = "store"
    """store: ready to train on. raven: the original's .npz and XML files. symbols: the smallest."""
    tasks: str | None = None
    """Only these layouts, separated by commas: RAVEN's, or .toml files of your own."""
    benchmark: str | None = None
    """i-raven-mesh, or a-i-raven/ and then color, position, size, type, color-size, color-type,
    size-type, color-progression, color-arithmetic or color-distribute-three."""
    rules: tuple[str, ...] = ()
    """The rules that puzzles are about, as in `arithmetic`; or those allowed on some attributes,
    as in `color=progression,arithmetic size=constant`."""
    attributes: str | None = None
    """Only these change along a row: any of number, position, type, size and color, with commas."""
    mesh: bool = False
    """Add a mesh of lines with a rule of its own."""
    layout_seed: int | None = None
    """Move, turn and resize the slots of each layout, by this seed."""
    shift: int = 0
    """Move each panel by up to so many of its 160 pixels."""
    margin: tuple[int, ...] = (0,)
    """A blank border of so many pixels; or the least and the most."""
    line_width: tuple[int, ...] = (3,)
    """Outlines of 1, 3 or 5 pixels; or the least and the most."""
    workers: int | None = None
    """Processes; by default one for each core."""


def _rules(words: Sequence[str]) -> str | dict[str, str] | None:
    pairs = [word.partition("=") for word in words]
    if not any(sign for _, sign, _ in pairs):
        return ",".join(word.strip(",") for word in words) or None
    if not all(sign and "=" not in kinds for _, sign, kinds in pairs):
        raise InputError(
            f"--rules is {' '.join(words)!r}. Put a space between attributes and a comma between "
            "rules, as in --rules color=progression,arithmetic size=constant."
        )
    return {attribute: kinds for attribute, _, kinds in pairs}


def main(arguments: Sequence[str]) -> None:
    options = parse(Options, "generate", arguments)
    from ravenstream.data import generate_into

    with progress_bar() as progress:
        count = generate_into(
            options.out,
            options.per_task,
            format=options.format,
            answers=options.answers,
            seed=options.seed,
            tasks=options.tasks,
            benchmark=options.benchmark,
            rules=_rules(options.rules),
            attributes=options.attributes,
            mesh=options.mesh,
            layout_seed=options.layout_seed,
            shift=options.shift,
            margin=options.margin,
            line_width=options.line_width,
            progress=progress,
            workers=options.workers,
        )
    say(f"Wrote {count:,} puzzles with {options.answers} answers to {options.out}")
