"""Base initialisations, kept under a hash of all that decides them."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from ravenstream.errors import InputError
from ravenstream.files import cache_folder
from ravenstream.runs.plan import Plan
from ravenstream.runs.state_file import read_state, write_state

_KIND = "base initialisation"
_DECIDING = ("average", "base_epochs", "seed", "device", "precision", "compile", "threads")


@cache
def _training_code() -> str:
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for layer in ("models", "engine", "learners"):
        for file in sorted((package / layer).glob("*.py")):
            digest.update(file.read_bytes())
    return digest.hexdigest()


def base_key(plan: Plan) -> str:
    options, sources, base = (
        plan.identity["options"],
        plan.identity["sources"],
        plan.curriculum.train[0],
    )
    facts = [
        [options[option] for option in _DECIDING],
        [(options[part].rpartition(":")[2], sources[part]) for part in ("model", "recipe")],
        [base.fingerprint, base.column_rules, torch.__version__, _training_code()],
    ]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]


def base_file(plan: Plan) -> Path:
    return cache_folder("base") / f"{base_key(plan)}.safetensors"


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
