"""Base initialisations, kept under a hash of all that decides them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ravenstream.errors import InputError
from ravenstream.files import cache_folder
from ravenstream.runs.plan import Plan
from ravenstream.runs.state_file import read_state, write_state

_KIND = "base initialisation"


def base_file(plan: Plan) -> Path:
    return cache_folder("base") / f"{plan.provenance.base_key}.safetensors"


def read_base(plan: Plan) -> dict[str, Any] | None:
    """None if it is missing or damaged, and must be trained."""
    with suppress(InputError):
        return read_state(base_file(plan), _KIND)
    return None


def write_base(plan: Plan, state: dict[str, Any]) -> None:
    write_state(base_file(plan), _KIND, state)


@contextmanager
def sole_trainer(plan: Plan, while_waiting: Callable[[], None]) -> Iterator[None]:
    """Concurrent runs wait for one of them to train it."""
    lock = FileLock(base_file(plan).with_suffix(".lock"))
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            while_waiting()
    try:
        yield
    finally:
        lock.release()
