"""Which of a folder's pictures are the matrix and which the candidates, by their names alone."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from natsort import natsorted

from ravenstream.data.readers.naming import some, words
from ravenstream.errors import InputError

NAMINGS = (
    "Name 16 pictures so that in natural order they are the matrix, then the candidates (0…15); "
    "or in two families, such as q0…q8 with A…H, A…H with 1…8, or context0…7 with choice0…7."
)
_MATRIX_WORDS = {"q", "question", "context", "ctx", "matrix", "problem", "cell"}
_CANDIDATE_WORDS = {"ans", "answer", "cand", "candidate", "choice", "opt", "option"}
_INITIALS = {"a", "c", "o"}  # They may stand for answers, choices or options, or for nothing.
_NUMBER, _LETTER = "#", "@"

_Pattern = tuple[str, ...]
_PLAIN_RANKS: dict[_Pattern, int] = {(_NUMBER,): 2, (_LETTER,): 1}


class _Family(NamedTuple):
    """Names that differ only in their numbers, or in a last letter."""

    pattern: _Pattern
    stems: tuple[str, ...]
    labels: list[int]
    """The last number of each, or the last letter's code."""

    @property
    def rank(self) -> int:
        """The higher, the more its names look like those of candidates."""
        found = {word.removesuffix("s") for word in self.pattern} | {*self.pattern}
        if len(self.stems) == 9:
            return -2
        if found & _CANDIDATE_WORDS:
            return 3
        return -1 if found & _MATRIX_WORDS else _PLAIN_RANKS.get(self.pattern, 0)

    @property
    def gap(self) -> int | None:
        """The place at which one name is missing from an otherwise unbroken series."""
        if self.pattern.count(_NUMBER) > 1 or self.labels[-1] - self.labels[0] != len(self.labels):
            return None
        return next(k for k, label in enumerate(self.labels) if label != self.labels[0] + k)


def _distinct_words(stems: Sequence[str]) -> list[list[str]]:
    """Each name's words, less those with which all begin or end."""
    split = [words(stem) for stem in stems]
    for end in (0, -1):
        while all(len(parts) > 1 and parts[end] == split[0][end] for parts in split):
            for parts in split:
                del parts[end]
    return split


def _families(stems: Sequence[str]) -> list[_Family]:
    members: defaultdict[_Pattern, list[tuple[list[str], str]]] = defaultdict(list)
    for parts, stem in zip(_distinct_words(stems), stems, strict=True):
        pattern = [_NUMBER if part.isdecimal() else part for part in parts]
        if parts and len(parts[-1]) == 1 and pattern[-1] != _NUMBER:
            pattern[-1] = _LETTER
        members[tuple(pattern)].append(([str(int(p)) if p.isdecimal() else p for p in parts], stem))
    families = []
    for pattern_of, named in members.items():
        if len({tuple(parts) for parts, _ in named}) < len(named):
            raise InputError(f"Two of its pictures have the same name or number. {NAMINGS}")
        named = natsorted(named)
        labels = [_label(parts) for parts, _ in named]
        families.append(_Family(pattern_of, tuple(stem for _, stem in named), labels))
    return families


def _label(parts: list[str]) -> int:
    last = next((part for part in reversed(parts) if part.isdecimal() or len(part) == 1), "0")
    return int(last) if last.isdecimal() else ord(last)


def wrong_count(pictures: int) -> str:
    return f"It has {pictures:,} pictures, and a puzzle has 16. {NAMINGS}"


@lru_cache(maxsize=8)  # The folders of a data set usually have the same names.
def in_puzzle_order(*stems: str) -> tuple[str, ...]:
    """The names of the matrix's eight pictures, then those of the eight candidates."""
    if len(stems) not in (16, 17):
        raise InputError(wrong_count(len(stems)))
    families = sorted(_families(stems), key=lambda family: family.rank)
    first, last, sizes = families[0], families[-1], [len(family.stems) for family in families]
    for family in families:
        if family.gap is not None and (sizes, family.gap) != ([16], 8):  # 8 is the empty cell.
            raise InputError(f"A picture is missing after {family.stems[family.gap - 1]}.")
    if sizes == [16]:
        return first.stems
    unclear = first.rank == last.rank or (first.rank == 0 and _INITIALS & {*first.pattern})
    if sizes not in ([8, 8], [9, 8]) or unclear:
        names = some([family.stems[0] for family in families])
        raise InputError(f"Names such as {names} do not say which are the candidates. {NAMINGS}")
    return first.stems[:8] + last.stems


def named_candidate(answer: str, candidates: list[str]) -> int:
    """The place of the candidate whose file name, or whose label in it, is `answer`."""

    def key(name: str) -> list[int | str]:
        return [int(word) if word.isdecimal() else word for word in words(name)]

    stems = [name.rpartition(".")[0] for name in candidates]
    for spellings in (candidates, stems, map(" ".join, _distinct_words(stems))):
        if key(answer) in (keys := list(map(key, spellings))):
            return keys.index(key(answer))
    raise InputError(
        f"It says {answer[:40]!r}. Write the name of the right candidate's picture, which is one "
        f"of {stems[0]} to {stems[-1]}."
    )
