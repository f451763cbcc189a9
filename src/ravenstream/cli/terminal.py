"""What the commands share: parsing, the two consoles and the progress bar."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import tyro
from rich.console import Console

from ravenstream.progress import Progress
from ravenstream.text import printable, printable_lines

Options = TypeVar("Options")

# Markup is off because paths and task names are the user's text.
stdout = Console(markup=False, highlight=False, emoji=False)
stderr = Console(markup=False, highlight=False, emoji=False, stderr=True)


def parse(options: type[Options], command: str, arguments: Sequence[str]) -> Options:
    return tyro.cli(options, args=list(arguments), prog=f"ravenstream {command}")


def say(message: str) -> None:
    """One line on stderr, left unwrapped so that paths and commands can be copied."""
    stderr.print(printable_lines(message), soft_wrap=True)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """One bar on stderr that follows the current stage; in a log, a line a stage."""
    from rich import progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    bar = progress.Progress(
        *columns,
        console=stderr,
        transient=True,
        refresh_per_second=2,
        disable=not stderr.is_terminal,
    )
    line = bar.add_task("", visible=False)
    current = ""

    def update(stage: str, done: int, total: int, /) -> None:
        nonlocal current
        if stage != current:
            current = stage
            bar.reset(line, description=printable(stage), total=total, completed=done, visible=True)
            if not stderr.is_terminal:
                say(stage)
        bar.update(line, completed=done, total=total)

    with bar:
        yield update
