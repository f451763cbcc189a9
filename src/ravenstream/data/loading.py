"""`load`: from any supported path to `Puzzles`, importing once."""

import hashlib
from pathlib import Path

import numpy as np

from ravenstream.data.drawn import drawn_record
from ravenstream.data.folders import short_hash, write_folder
from ravenstream.data.panels import as_panels, as_target
from ravenstream.data.puzzles import Puzzles
from ravenstream.data.store import FORMAT, Writer, is_store, open_store, write_store
from ravenstream.errors import InputError
from ravenstream.files import cache_folder
from ravenstream.progress import Progress, silent
from ravenstream.raven.symbols import Grey, Symbols
from ravenstream.raven.tasks import raven_task


def load(path: str | Path, *, progress: Progress = silent) -> Puzzles:
    path = Path(path)
    if is_store(path):
        return Puzzles(open_store(path))
    files = sorted(path.glob("*.npz"))
    if not files:
        raise InputError(f"{path} holds no puzzles.")
    key = short_hash(FORMAT, [(f.name, hashlib.sha256(f.read_bytes()).hexdigest()) for f in files])

    def fill(writer: Writer) -> None:
        for file in files:
            task, arrays = raven_task(file.stem), dict(np.load(file))
            for k, target in enumerate(arrays["target"]):
                parts = (arrays[name][k] for name in ("entities", "rules", "uniform"))
                writer.add(drawn_record(Symbols(task, *parts), target, k))

    folder = cache_folder("data") / key
    write_folder(folder, lambda into: write_store(into, fill, sort=True), is_done=is_store)
    return Puzzles(open_store(folder))


def read_puzzle(path: str | Path) -> tuple[Grey, int | None]:
    arrays = np.load(path)
    return as_panels(arrays["image"]), as_target(arrays["target"]) if "target" in arrays else None
