"""What the replay buffer costs a `compact-conv` step on a CPU, as it grows.

python benchmarks/buffer.py growth    6,000 against 42,000 stored, under every policy (5 GB)
python benchmarks/buffer.py share     selecting, gathering and bookkeeping as a share of the step
python benchmarks/buffer.py flat      time and memory over a stream ten times the buffer
"""

import argparse
import statistics
import time
from itertools import cycle

import psutil
import torch

import ravenstream as rs
from ravenstream.learners.task_data import read_batches
from ravenstream.replay import POLICIES

MODEL = "compact-conv"
SAMPLE = rs.generate(150)
STREAM = cycle(read_batches(SAMPLE, 1, torch.device("cpu")))


def holding(count, **options):
    """A learner with `count` puzzles of seven tasks stored, and room for 2,000 more."""
    method = rs.make_learner(
        rs.Config(model=MODEL, device="cpu", buffer=count + 2000, **options)
    ).method
    buffer, panels = method.buffer, torch.from_numpy(SAMPLE.panels(slice(None)))
    buffer._allocate(count + 2000)
    state = buffer.state_dict() | {"arrivals": count, "task_count": 7}
    state["records"]["task"][:count] = torch.arange(count) * 7 // count
    state["scores"].uniform_(0, 2)
    buffer.load_state_dict(state)
    buffer.refill(lambda slots: panels[slots % len(panels)])
    return method


def timed(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def growth():
    small, large = holding(6000), holding(42_000)
    print(f"{'policy':<30}{'6,000: ms':>10}{'42,000: ms':>12}{'ratio':>8}")
    for name in POLICIES.built_in:
        for balanced in (False, True):
            for method in (small, large):
                method.buffer.policy, method.buffer._balanced = POLICIES.find(name)(), balanced
            pairs = [[timed(m.learn, next(STREAM)) for m in (small, large)] for _ in range(50)]
            few, many = (1e3 * statistics.median(times) for times in zip(*pairs, strict=True))
            ratio = statistics.median(b / a for a, b in pairs)
            print(f"{name + ', balanced' * balanced:<30}{few:10.1f}{many:12.1f}{ratio:8.3f}")


def share_of(method):
    train, training = method.train, []

    def timed_train(batch, slots):
        started = time.perf_counter()
        scores = train(batch, slots)
        training.append(time.perf_counter() - started)
        return scores

    method.train = timed_train
    steps = [timed(method.learn, next(STREAM)) for _ in range(150)]
    rest = statistics.median(step - part for step, part in zip(steps, training, strict=True))
    return rest, rest / statistics.median(steps)


def share():
    print(f"{'stored':>8}  {'held':<18}{'MB':>7}{'ms':>7}{'of the step':>13}")
    for count, options in [
        (42_000, {}),
        (42_000, {"balanced": True}),
        (42_000, {"packed": True}),
        (420_000, {"packed": True}),
    ]:
        method = holding(count, **options)
        seconds, part = share_of(method)
        held = "packed" if "packed" in options else "raw" + ", balanced" * len(options)
        megabytes = method.held_bytes() / 1e6
        print(f"{count:8,}  {held:<18}{megabytes:7.0f}{seconds * 1e3:7.2f}{part:13.1%}")
        del method.train, method


def flat(size=400):
    learner = rs.make_learner(rs.Config(model=MODEL, device="cpu", buffer=size))
    print(f"{'puzzles':>8}{'ms a step':>11}{'held MB':>9}{'process MB':>12}")
    for tenth in range(1, 11):
        puzzles = (next(STREAM) for _ in range(size))
        step = statistics.median(timed(learner.learn, p.panels[0], p.targets) for p in puzzles)
        resident = psutil.Process().memory_info().rss / 1e6
        print(f"{tenth * size:8}{step * 1e3:11.1f}{learner.memory_mb:9.1f}{resident:12.0f}")


if __name__ == "__main__":
    measures = {"growth": growth, "share": share, "flat": flat}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    measures[parser.parse_args().measure]()
