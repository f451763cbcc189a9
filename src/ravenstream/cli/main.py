"""The `ravenstream` entry point. Each command is a module with `main(arguments)`."""

import io
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from ravenstream.errors import InputError, RunError, unknown_name
from ravenstream.text import printable_lines

COMMANDS = {
    "run": "learn the tasks one after another, testing after each",
    "sweep": "run a study: many configurations, orders and seeds",
    "report": "tables, figures and significance tests over any runs",
    "evaluate": "test a trained model on a data set",
    "solve": "answer one puzzle with a trained model",
    "generate": "make a RAVEN data set",
    "check": "say what is in a data set, and what is wrong with it",
    "show": "draw a puzzle, with its rules where known",
    "cache": "show or clear the cache",
}


def _usage() -> str:
    rows = "\n".join(f"  {name:<10}{purpose}" for name, purpose in COMMANDS.items())
    return (
        "usage: ravenstream COMMAND [OPTIONS]\n\n"
        "Continual learning of analogical reasoning on Raven's Progressive Matrices.\n\n"
        f"{rows}\n\n"
        "Start with `ravenstream run`. `ravenstream COMMAND --help` lists a command's options."
    )


def _fail(message: object, status: int) -> int:
    print(printable_lines(f"ravenstream: {message}"), file=sys.stderr)
    return status


def _note(message: object, *_: object) -> None:
    print(printable_lines(f"Note: {message}"), file=sys.stderr)


def _is_out_of_memory(error: Exception) -> bool:
    """PyTorch has a class for a GPU's memory, and only a message for the host's."""
    kinds = {kind.__name__ for kind in type(error).__mro__}
    return bool(kinds & {"MemoryError", "OutOfMemoryError"}) or "DefaultCPUAllocator" in str(error)


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Redirected on Windows, it has an encoding without Ω.
            stream.reconfigure(errors="backslashreplace")
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in ("-h", "--help"):
        print(_usage())
        return 0
    if command == "--version":
        from importlib.metadata import version

        print(version("ravenstream"))
        return 0
    try:
        if command not in COMMANDS:
            raise unknown_name("command", command, COMMANDS)
        with warnings.catch_warnings():
            warnings.showwarning = _note  # type: ignore[assignment]
            import_module(f"ravenstream.cli.{command}").main(rest)
    except InputError as error:
        return _fail(error, 2)
    except RunError as error:
        return _fail(error, 1)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else error, 1)
    except KeyboardInterrupt as stop:
        return _fail(str(stop) or "Stopped.", 130)
    except (MemoryError, RuntimeError) as error:
        if not _is_out_of_memory(error):
            raise
        remedy = "--packed, a smaller --replay or --recipe.batch-size, or --device cpu"
        return _fail(f"Out of memory; what was saved before is whole. Try {remedy}.", 1)
    return 0
