"""`ravenstream generate`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tyro.conf import Positional

from ravenstream.cli.terminal import parse, progress_bar, say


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
    """Only these tasks, separated by commas."""
    workers: int | None = None
    """Processes; by default one for each core."""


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
            tasks=None if options.tasks is None else options.tasks.split(","),
            progress=progress,
            workers=options.workers,
        )
    say(f"Wrote {count:,} puzzles with {options.answers} answers to {options.out}")
