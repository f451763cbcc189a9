"""Time and peak memory of importing each form of data, through the command and through Python.

python benchmarks/import_speed.py [--count 10000] [--through command python] [FORM...]

The data repeats 700 generated puzzles, and its small files are hard links. Each import is a new
process with an empty cache. It needs Linux or macOS.
"""

import argparse
import io
import os
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from functools import partial
from pathlib import Path

import cv2
import h5py
import numpy as np
from PIL import Image

from ravenstream.data import as_panels, generate
from ravenstream.raven.drawing import draw

NAMES = [*(f"q{k}" for k in range(8)), *"ABCDEFGH"]
# A process's peak starts at that of the one that forked it, so a small one does the forking.
MEASURED = """import os, subprocess, sys
_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(status, used.ru_utime + used.ru_stime, used.ru_maxrss)"""


def rgb_96(puzzle):
    small = [cv2.resize(panel, (96, 96), interpolation=cv2.INTER_AREA) for panel in puzzle]
    return np.stack([small] * 3, -1)


def unit_ink(puzzle):
    return (1 - as_panels(puzzle) / 255).astype(np.float16)


def write_rows(file, puzzles, count):
    shape, descr = (count, *puzzles[0].shape), puzzles[0].dtype.str
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    for k in range(count):
        file.write(puzzles[k % len(puzzles)].tobytes())


def npy(root, puzzles, targets):
    with (root / "images.npy").open("wb") as file:
        write_rows(file, puzzles, len(targets))
    np.save(root / "targets.npy", targets)


def npz(root, puzzles, targets):
    with zipfile.ZipFile(root / "all.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("images.npy", "w", force_zip64=True) as file:
            write_rows(file, puzzles, len(targets))
        with archive.open("targets.npy", "w") as file:
            np.save(file, targets)


def h5(root, puzzles, targets):
    shape = puzzles[0].shape
    with h5py.File(root / "all.h5", "w") as file:
        file["targets"] = targets
        images = file.create_dataset(
            "images", (len(targets), *shape), "u1", chunks=(1, *shape), compression="gzip"
        )
        for k in range(len(targets)):
            if k < len(puzzles):
                images[k] = puzzles[k]
            else:  # Copying the compressed chunk saves minutes.
                _, chunk = images.id.read_direct_chunk((k % len(puzzles), *[0] * len(shape)))
                images.id.write_direct_chunk((k, *[0] * len(shape)), chunk)


def linked(write, root, puzzles, targets):
    """`write` gives a puzzle's files, by the ends of their names."""
    made = []
    for k, target in enumerate(targets):
        start = f"{root}/mine/{'train' if k % 10 < 8 else 'test'}/{k}"
        if k < len(puzzles):
            made.append((start, write(puzzles[k], target)))
        original, files = made[k % len(puzzles)]
        Path(start + next(iter(files))).parent.mkdir(parents=True, exist_ok=True)
        for end, content in files.items():
            if k < len(puzzles):
                Path(start + end).write_bytes(content)
            else:
                os.link(original + end, start + end)


def one_npz(puzzle, target):
    np.savez_compressed(file := io.BytesIO(), image=puzzle, target=target)
    return {".npz": file.getvalue()}


def pictures(kind, puzzle, target):
    files = {"/answer.txt": NAMES[8 + target].encode()}
    for name, panel in zip(NAMES, puzzle, strict=True):
        Image.fromarray(panel).save(file := io.BytesIO(), kind)
        files[f"/{name}.{kind}"] = file.getvalue()
    return files


def rgb_220(puzzle):
    return np.stack([np.pad(puzzle, [(0, 0), (30, 30), (30, 30)], constant_values=255)] * 3, -1)


FORMS = {
    "npz": (as_panels, npz),
    "npy": (unit_ink, npy),
    "h5": (as_panels, h5),
    "rgb-files": (rgb_96, partial(linked, one_npz)),
    "png": (as_panels, partial(linked, partial(pictures, "png"))),
    "jpeg": (rgb_220, partial(linked, partial(pictures, "jpeg"))),
}


def measure(through, root, count):
    load = f"import sys, ravenstream as rs; assert len(rs.load(sys.argv[1])) == {count}"
    show = ["-m", "ravenstream", "show", root, "-o", root.with_name("shown.png")]
    arguments = show if through == "command" else ["-c", load, root]
    cache, start = root.with_name("cache"), time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", MEASURED, sys.executable, *arguments],
        env={**os.environ, "RAVENSTREAM_CACHE": str(cache)},
        capture_output=True,
        text=True,
    )
    wall, (status, cpu, peak) = time.perf_counter() - start, map(float, done.stdout.split())
    assert not status, done.stderr
    shutil.rmtree(cache)
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    return f"{wall:.1f} s, {cpu:.1f} s of CPU, peak {megabytes:.0f} MB a process"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forms", nargs="*", default=list(FORMS))
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--through", nargs="+", default=["command", "python"])
    options = parser.parse_args()
    pool = generate(100)
    for form in options.forms:
        change, write = FORMS[form]
        puzzles = [change(draw(one.task, one.entities)) for one in pool.symbols()]
        with tempfile.TemporaryDirectory() as scratch:
            (root := Path(scratch) / "data").mkdir()
            write(root, puzzles, np.resize(pool.targets, options.count))
            for through in options.through:
                figures = measure(through, root, options.count)
                print(f"{form}, {options.count:,} puzzles, {through}: {figures}", flush=True)
