"""Where shared files live, and how a file is written so that it is whole or absent."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs


def cache_root() -> Path:
    """The user's cache, unless `RAVENSTREAM_CACHE` names another."""
    root = os.environ.get("RAVENSTREAM_CACHE") or platformdirs.user_cache_dir("ravenstream")
    return Path(root).expanduser().absolute()


def cache_folder(kind: str) -> Path:
    """The cache's folder for one kind of thing. It is made when something is written to it."""
    return cache_root() / kind


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is completely on disk."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    if path.is_relative_to(cache_root()):
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
