"""Random choices that a seed fixes for good."""

import random
from collections.abc import Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


class SeededRandom:
    """Built on `random()` alone: Python promises to keep that stream, and none of its others."""

    def __init__(self, seed: str | bytes) -> None:
        self.fraction = random.Random(seed).random

    def pick(self, items: Sequence[Item]) -> Item:
        return items[int(self.fraction() * len(items))]

    def some(self, items: Iterable[Item], count: int) -> list[Item]:
        """`count` of the items, in random order."""
        left, fraction = list(items), self.fraction
        return [left.pop(int(fraction() * len(left))) for _ in range(count)]
