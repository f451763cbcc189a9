"""Time `ravenstream report` on made-up runs of the paper's size.

    python benchmarks/report.py [--keep DIR]

The 42 runs are those of the paper's Table 2: seven policies, balanced or not, in three orders.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np

from ravenstream.analysis import metrics
from ravenstream.analysis.result import Result
from ravenstream.paper import published

REPEATS = 3
CEILINGS = dict(zip(published.ORDERS[0], (0.97, 0.84, 0.85, 0.94, 0.7, 0.68, 0.55), strict=True))
DEFAULTS = {
    "model": "rel-base",
    "recipe": "paper",
    "learner": "partial-replay",
    "policy": "min-replays",
    "balanced": False,
    "replay": 32,
    "buffer": None,
    "base_epochs": 50,
    "strength": None,
    "seed": 0,
    "split": "test",
    "blur": 0.0,
    "eval_every": None,
}


def synthetic_run(tasks=published.ORDERS[0], *, skill=1.0, train=6000, test=2000, **options):
    """A plausible result, drawn at random, whose accuracy on learned tasks scales with `skill`."""
    config, size = DEFAULTS | options, len(tasks)
    random = np.random.default_rng(zlib.crc32(repr((tasks, config)).encode()))
    learned = np.array([CEILINGS.get(task, 0.8) for task in tasks]) * skill
    chances = np.where(np.tri(size, dtype=bool), learned + random.normal(0, 0.01, size), 0.18)

    # A puzzle belongs to its task, wherever the order puts that task.
    sources = [np.random.default_rng(zlib.crc32(task.encode())) for task in tasks]
    target = np.concatenate([source.integers(8, size=test) for source in sources])
    rules = np.concatenate([source.integers(4, size=(test, 2, 4, 3)) for source in sources])
    rules[..., 0, 1] %= 3
    rules[..., 1:, 1] = (3, 4, 5)
    task = np.repeat(np.arange(size), test)
    hardness = 0.06 * ((rules[:, 0, :, 0] == 2).sum(axis=1) - 1)
    right = random.random((size, size * test)) < chances[:, task] - hardness
    accuracy = right.reshape(size, size, test).mean(axis=2)

    arrival = np.arange(size * train).clip(train) / (size * train)
    counts = random.poisson(-config["replay"] * np.log(arrival))
    every, steps = config["eval_every"], (size - 1) * train
    anytime = []
    for step in range(0, steps + 1, every) if every else ():
        current = -(-step // train)
        left = (current - step / train) ** 2
        now = accuracy[current] + left * (accuracy[current - 1] - accuracy[current])
        now = now - left * random.uniform(0, 0.15, size)
        anytime.append({"step": step, "task": current, "accuracy": now.clip(0, 1).tolist()})

    replays = config["learner"] == "partial-replay"
    paper_scale = (size, train, test) == (7, 6000, 2000)
    as_published = paper_scale and config["model"] == "rel-base"
    offline = published.offline_gamma(tasks) if as_published else None
    return Result(
        tasks=list(tasks),
        accuracy=accuracy,
        metrics=metrics.summarise(accuracy, offline),
        omega_reference=offline and "published",
        stream_steps=steps,
        seconds={"data": 9, "base": 300, "learn": 3000, "evaluate": 60, "total": 3369},
        memory_mb=size * train * 0.1024 * replays,
        config=config,
        unused_options=[] if replays else ["policy", "balanced", "replay", "buffer"],
        data={
            "fingerprint": f"synthetic-{train}-{test}",
            "answers": "raven",
            "train": dict.fromkeys(tasks, train),
            "test": dict.fromkeys(tasks, test),
            "paper_scale": paper_scale,
        },
        environment={"versions": {"numpy": np.__version__}, "hardware": "none: made-up results"},
        anytime=anytime,
        predictions={
            "task": task.astype(np.int8),
            "target": target.astype(np.int8),
            "predicted": np.where(right, target, (target + 1) % 8).astype(np.int8),
            "rules": rules.astype(np.int8),
        },
        replays={"task": np.repeat(np.arange(size), train), "count": counts} if replays else {},
    )


def write_table_2(folder):
    for policy, figures in published.TABLE_2.items():
        for balanced, final in ((False, figures[2]), (True, figures[5])):
            for number, order in enumerate(published.ORDERS, 1):
                run = synthetic_run(order, skill=final / 0.79, policy=policy, balanced=balanced)
                run.save(folder / f"{policy}{'-balanced' * balanced}-{number}")


def best_seconds(*arguments):
    """The quickest of a few whole commands, interpreter start included."""
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--keep", type=Path, help="leave the runs and their page in this folder")
    with tempfile.TemporaryDirectory() as scratch:
        folder = parser.parse_args().keep or Path(scratch)
        write_table_2(folder)
        floor = best_seconds("-c", "import jinja2, matplotlib.figure, scipy.stats")
        print(f"{'importing the libraries':<26}{floor:5.2f} s")
        cases = {"--help": "--help", "one run": folder / "random-1", "42 runs": folder}
        for name, argument in cases.items():
            seconds = best_seconds("-m", "ravenstream", "report", argument)
            print(f"report, {name:<18}{seconds:5.2f} s {seconds / floor:5.2f}× the imports")


if __name__ == "__main__":
    main()
