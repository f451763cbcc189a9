"""How many planted near copies are found in a data set with symbols, and how many false ones.

python benchmarks/near_copies.py [DATA]

Without DATA it is 70,000 generated puzzles. Each kind of copy is made of 700 other puzzles.
"""

import os
import sys
import tempfile
import time

import cv2
import numpy as np

from ravenstream.data import Puzzles, generate, load
from ravenstream.data.copies import copy_groups
from ravenstream.raven.drawing import draw

EACH = 700


def resized(panel, side, how):
    return cv2.resize(panel, (side, side), interpolation=how)


def jpeg(panel, quality):
    return cv2.imdecode(cv2.imencode(".jpg", panel, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 0)


KINDS = {
    "area": lambda p: resized(p, 80, cv2.INTER_AREA),
    "Lanczos": lambda p: resized(p, 80, cv2.INTER_LANCZOS4),
    "by way of 64": lambda p: resized(resized(p, 64, cv2.INTER_AREA), 80, cv2.INTER_LINEAR),
    "JPEG 50 at 160": lambda p: jpeg(p, 50),
    "JPEG 75 at 80": lambda p: jpeg(resized(p, 80, cv2.INTER_AREA), 75),
    "nearest neighbour": lambda p: resized(p, 80, cv2.INTER_NEAREST),
}


def timed(label, work):
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    print(f"{label}: {time.perf_counter() - wall:.2f} s, {time.process_time() - cpu:.2f} s of CPU")
    return result


if __name__ == "__main__":
    data = load(sys.argv[1]) if sys.argv[1:] else generate()
    train, test = data.select(split="train"), data.select(split="test")
    lost = timed("As a run asks", lambda: np.isin(*copy_groups([test, train]))).sum()
    print(f"  {lost} of {len(test):,} test puzzles are left out")
    originals = np.random.default_rng(0).permutation(len(data))[: EACH * len(KINDS)]
    copies = [
        [change(np.ascontiguousarray(panel)) for panel in draw(one.task, one.entities)]
        for change, rows in zip(KINDS.values(), originals.reshape(-1, EACH), strict=True)
        for one in data.take(rows).symbols()
    ]
    planted = Puzzles.from_arrays(copies, data.targets[originals])
    with tempfile.TemporaryDirectory() as os.environ["RAVENSTREAM_CACHE"]:
        own, theirs = timed("Searching the pixels", lambda: copy_groups([data, planted]))
        timed("Again, from the cache", lambda: copy_groups([data, planted]))
    print(f"  {len(data) - len(np.unique(own))} of {len(data):,} puzzles are taken for another")
    for kind, found in zip(KINDS, (own[originals] == theirs).reshape(-1, EACH), strict=True):
        print(f"  {kind}: {found.sum()} of {EACH} found")
