"""A step as users meet it: `seconds.learn / stream_steps` of a first run, with cold caches.

python benchmarks/first_run.py MODEL STEPS [--device cuda]

The same learner is then timed through Python's `learner.learn`, on 160-pixel arrays.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time

import ravenstream as rs

COMMAND = [sys.executable, "-m", "ravenstream", "run"]


def seconds_of(*arguments):
    started = time.perf_counter()
    subprocess.run([*COMMAND, *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("steps", type=int)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    print(f"run --help: {min(seconds_of('--help') for _ in range(5)):.2f} s")

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["RAVENSTREAM_CACHE"] = os.environ["TORCHINDUCTOR_CACHE_DIR"] = scratch
        flags = (
            f"--model {arguments.model} --device {arguments.device} --policy min-replays --json "
            f"--train-per-task {arguments.steps // 6} --test-per-task 2 --base-epochs 1"
        )
        line = [*COMMAND, *flags.split(), "--out", f"{scratch}/run"]
        result = json.loads(subprocess.run(line, check=True, capture_output=True).stdout)
        command = result["seconds"]["learn"] / result["stream_steps"]
        print(f"command: {command * 1e3:.2f} ms a step over {result['stream_steps']} steps")

        learner, puzzles = rs.load_learner(f"{scratch}/run"), rs.generate(10, seed=1)
        large = puzzles.panels(slice(None)).repeat(2, axis=2).repeat(2, axis=3)
        count = max(arguments.steps // 10, 10)
        for step in range(-5, count):
            if step == 0:
                started = time.perf_counter()
            learner.learn(large[step % len(large)], puzzles.targets[step % len(large)])
        learner.method.check()
        python = (time.perf_counter() - started) / count
        print(f"Python: {python * 1e3:.2f} ms a step, {python / command:.2f} of the command's")


if __name__ == "__main__":
    main()
