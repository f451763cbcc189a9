"""A digest of ravenstream's own code, as far as it can change a result."""

import hashlib
from functools import lru_cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# The generator and the readers are absent: a run records the puzzles themselves.
_DECIDING = ("*.py", *(f"{f}/*.py" for f in ("models", "engine", "replay", "learners", "runs")))
_DECIDING += ("streams/*.py", "config/*.py")


@lru_cache(maxsize=1)
def _digest(stamps: tuple[tuple[Path, int], ...]) -> str:
    contents = (file.read_bytes().replace(b"\r\n", b"\n") for file, _ in stamps)
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:16]


def _on_disk() -> str:
    files = (f for kind in _DECIDING for f in sorted(_PACKAGE.glob(kind), key=Path.as_posix))
    return _digest(tuple((file, file.stat().st_mtime_ns) for file in files))


_AT_IMPORT = _on_disk()


def built_in_digest() -> str:
    """If the files were edited while Python ran, the modules may be of either version.

    Such a mixture gets a digest of its own, so that nothing is cached under a clean one.
    """
    now = _on_disk()
    if now == _AT_IMPORT:
        return now
    return hashlib.sha256((_AT_IMPORT + now).encode()).hexdigest()[:16]
