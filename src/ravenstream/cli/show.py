"""`ravenstream show`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from ravenstream.cli.terminal import parse, progress_bar, say, stdout
from ravenstream.errors import InputError


@dataclass(frozen=True)
class Options:
    """Draw a puzzle: the matrix, the candidates and, where they are known, the rules in words."""

    data: Positional[Path]
    """One puzzle's file, or a folder or an archive of puzzles."""
    out: Annotated[Path, arg(aliases=["-o"])] = Path("puzzle.png")
    """The picture to write."""
    task: str | None = None
    """Count only this task's puzzles."""
    split: str | None = None
    """Count only this split's puzzles: train, val or test."""
    index: int = 0
    """Which of them, counting from 0."""


def main(arguments: Sequence[str]) -> None:
    options = parse(Options, "show", arguments)
    from ravenstream.data import load
    from ravenstream.data.picture import describe, draw_puzzle, save_picture, sharpest_panels

    with progress_bar() as progress:
        puzzles = load(options.data, progress=progress).select(options.task, options.split)
    if not len(puzzles):
        raise InputError(f"{options.data} has no such puzzles. Leave out --split or --task.")
    if (index := options.index) not in range(len(puzzles)):
        raise InputError(f"--index is {index}. It must be from 0 to {len(puzzles) - 1}.")
    notes = describe(puzzles, index)
    panels, answer = sharpest_panels(puzzles, index), int(puzzles.targets[index])
    save_picture(draw_puzzle(panels, answer=answer, notes=notes), options.out)
    stdout.print("\n".join(notes), soft_wrap=True)
    say(f"Wrote {options.out}")
