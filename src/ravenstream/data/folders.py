"""How a folder is written so that it is whole or absent, even with several writers."""

import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from ravenstream.errors import InputError
from ravenstream.files import cache_folder

_PARTIAL = ".partial"


def short_hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def is_unfinished(folder: Path) -> bool:
    return folder.name.startswith(".") and folder.name.endswith(_PARTIAL)


def write_folder(
    folder: Path, fill: Callable[[Path], None], *, is_done: Callable[[Path], bool] | None = None
) -> None:
    """Have `fill` write into a hidden folder, which becomes `folder` once it is complete.

    A folder that holds anything is never replaced: it is accepted if `is_done`, else refused.
    """
    folder = folder.expanduser().resolve()
    with FileLock(cache_folder("locks") / short_hash(str(folder))):
        existed = folder.exists()
        # An empty folder may be a mount point or someone's working directory, so it has to stay.
        partial = folder / _PARTIAL if existed else folder.with_name(f".{folder.name}{_PARTIAL}")
        if existed and (not folder.is_dir() or set(folder.iterdir()) - {partial}):
            if is_done and is_done(folder):
                return
            raise InputError(f"{folder} exists and is not an empty folder. Choose a new name.")
        shutil.rmtree(partial, ignore_errors=True)
        try:
            partial.mkdir(parents=True)
            fill(partial)
            if existed:
                for name in sorted(os.listdir(partial)):  # noqa: PTH208
                    (partial / name).rename(folder / name)
            else:
                partial.rename(folder)
        except OSError as error:
            error.filename = error.filename or str(folder)
            raise
        finally:
            shutil.rmtree(partial, ignore_errors=True)
