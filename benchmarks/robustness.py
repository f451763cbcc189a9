"""Final accuracy of a network where RAVEN's slots are, where they are not, and on shaken panels.

    python benchmarks/robustness.py objects [--seeds 0 1 2 3 4] [--out runs/robustness]
    python benchmarks/robustness.py pretrained

Each run is the `quick` preset's on the test split, and the same command resumes. Every seed gets
layouts of its own. `pretrained`, or a run folder, is instead tested on puzzles saved in other ways.
"""

import argparse
import io
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import ravenstream as rs
from ravenstream.raven.drawing import draw

# Layout seeds below this were seen while `objects` was designed.
FIRST_LAYOUT_SEED = 1000


def as_jpeg(panel):
    framed = Image.fromarray(np.pad(panel, 30, constant_values=255))
    framed.save(file := io.BytesIO(), "JPEG", quality=75)
    return np.asarray(Image.open(file))


FORMS = {
    "a margin of 30 pixels, as JPEG": as_jpeg,
    "shrunk by nearest neighbour": lambda p: cv2.resize(p, (80, 80), None, 0, 0, cv2.INTER_NEAREST),
    "shrunk by area": lambda p: cv2.resize(p, (80, 80), None, 0, 0, cv2.INTER_AREA),
}


def other_data():
    def tested(**options):
        return rs.generate(1000, seed=1, **options).select(split="test")

    clean = tested()
    for name, change in FORMS.items():
        panels = [np.stack([*map(change, draw(s.task, s.entities))]) for s in clean.symbols()]
        yield name, rs.Puzzles.from_arrays(panels, clean.targets)
    yield "as generated", clean
    yield "unseen layouts", tested(layout_seed=FIRST_LAYOUT_SEED)
    yield "shifted by up to 4 pixels", tested(shift=4)
    yield "I-RAVEN-Mesh", tested(benchmark="i-raven-mesh")


def show(name, values):
    each = " ".join(f"{value:.3f}" for value in values)
    print(f"{name:<44} mean {np.mean(values):.3f}  worst {min(values):.3f}  ({each})", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--out", type=Path, default=Path("runs/robustness"))
    arguments = parser.parse_args()
    if arguments.model == "pretrained" or Path(arguments.model).is_dir():
        model = rs.load_model(arguments.model)
        for name, puzzles in other_data():
            print(f"{name:<44} {model.evaluate(puzzles, 'all')['accuracy']:.3f}", flush=True)
        return
    conditions = {
        "raven": lambda seed: {},
        "shifted": lambda seed: {"stream": {"shift": 4}},
        "unseen-layouts": lambda seed: {"stream": {"layout_seed": FIRST_LAYOUT_SEED + seed}},
    }
    for name, options in conditions.items():
        finals = []
        for seed in arguments.seeds:
            out = arguments.out / f"{arguments.model}-{name}-seed{seed}"
            config = rs.Config(
                model=arguments.model, seed=seed, threads=1, out=out, **options(seed)
            )
            finals.append(rs.run(config).metrics["FA"])
        show(name, finals)


if __name__ == "__main__":
    main()
