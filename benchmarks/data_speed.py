"""How fast puzzles are generated, imported and read back. Each runs in an empty cache.

python benchmarks/data_speed.py generate [PER_TASK [OPTIONS_AS_JSON...]]
python benchmarks/data_speed.py import FOLDER_OR_ARCHIVE...
"""

import json
import os
import resource
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from ravenstream.data import as_panels, generate, load


def cpu_seconds():
    return sum(os.times()[:4])


def measure(label, make):
    """Print how fast `make` fills a store; return how many puzzles a second it reads back."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ["RAVENSTREAM_CACHE"] = cache
        wall, cpu = time.perf_counter(), cpu_seconds()
        puzzles = make()
        wall, cpu = time.perf_counter() - wall, cpu_seconds() - cpu
        size = sum(file.stat().st_size for file in Path(cache).rglob("*"))
        whose = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        peak = max(resource.getrusage(who).ru_maxrss for who in whose)  # In kB on Linux.
        print(
            f"{label}: {len(puzzles):,} puzzles in {wall:.1f} s ({len(puzzles) / wall:,.0f} a "
            f"second), {cpu:.1f} s of CPU, {size / 1e6:,.0f} MB, peak {peak / 1e3:.0f} MB a process"
        )
        batches = np.random.default_rng(0).integers(len(puzzles), size=(40, 256))
        start = time.process_time()
        for batch in batches:
            puzzles.panels(batch)
        each = (time.process_time() - start) / batches.size
        print(f"  reading random batches of 256: {each * 1e3:.3f} ms a puzzle")
        return 1 / each


def plain_loader_rate(folder):
    """What an ordinary loader does in every epoch: open a file and resize its panels."""
    files = sorted(folder.rglob("*.npz"))[:500]
    start = time.process_time()
    for file in files:
        as_panels(np.load(file)["image"])
    return len(files) / (time.process_time() - start)


if __name__ == "__main__":
    job, *arguments = sys.argv[1:]
    if job == "generate":
        sizes = map(int, arguments[:1])
        make = partial(generate, *sizes)
        for options in arguments[1:] or ["{}"]:
            measure(f"generate {options}", partial(make, **json.loads(options)))
    else:
        for path in map(Path, arguments):
            rate = measure(path.name, lambda path=path: load(path))
            if path.is_dir():
                print(f"  which is {rate / plain_loader_rate(path):.1f}× a plain loader")
