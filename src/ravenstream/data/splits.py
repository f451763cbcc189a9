"""The names of the splits, as we and as users spell them."""

from ravenstream.errors import unknown_name

SPLITS = ("train", "val", "test")
NO_SPLIT = -1
SPELLINGS = {
    "train": 0,
    "training": 0,
    "val": 1,
    "valid": 1,
    "validation": 1,
    "test": 2,
    "testing": 2,
}


def split_code(name: str) -> int:
    if name.lower() not in SPELLINGS:
        raise unknown_name("split", name, SPLITS)
    return SPELLINGS[name.lower()]


def split_name(code: int) -> str:
    return "none" if code == NO_SPLIT else SPLITS[code]


def as_split(split: str | int) -> int:
    """From a name or from a code."""
    if split in range(NO_SPLIT, len(SPLITS)):
        return int(split)
    return split_code(str(split))
