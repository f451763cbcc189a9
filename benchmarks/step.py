"""Time one stream step (select, gather, train on 33 puzzles, rescore) on each path.

python benchmarks/step.py [--device cuda] [--models compact rel-base] [--compile] [--sharing 4]

Each is given beside the plain path (eager float32, PyTorch's own layout, no CUDA graph) and the
floor: the step's matrix work at the rate that this machine multiplies large matrices.
"""

import argparse
import multiprocessing
import statistics
import time
from itertools import cycle
from unittest import mock

import torch
from torch.utils.flop_counter import FlopCounterMode

import ravenstream as rs
from ravenstream.learners.task_data import TaskData, read_batches


def wait(device):
    if device != "cpu":
        torch.cuda.synchronize()


def seconds_a_call(work, device="cpu", budget=4.0):
    """The median of at least five rounds. A GPU's calls are queued, so a round holds many."""
    calls, rounds, started = 1 if device == "cpu" else 100, [], time.perf_counter()
    while len(rounds) < 5 or time.perf_counter() - started < budget:
        wait(device)
        before = time.perf_counter()
        for _ in range(calls):
            work()
        wait(device)
        rounds.append((time.perf_counter() - before) / calls)
    return statistics.median(rounds)


def matrix_rate(device, precision):
    side = 2048 if device == "cpu" else 8192
    matrix = torch.randn(side, side, device=device).to(getattr(torch, precision))
    return 2 * side**3 / seconds_a_call(lambda: matrix @ matrix, device, budget=1)


def warm_stepper(**options):
    """A function that takes one step of a learner whose buffer holds 256 puzzles."""
    learner = rs.make_learner(rs.Config(buffer=256, **options))
    method, puzzles = learner.method, rs.generate(40).take(slice(256))
    device = method.engine.device
    base = TaskData([puzzles], device, packed=False)
    method.after_base(base, 1, torch.zeros(len(base), 8, device=device))
    stream = cycle(read_batches(puzzles, 1, device))
    for _ in range(5):
        method.learn(next(stream))
    return learner.config, lambda: method.learn(next(stream))


def plain_path():
    return mock.patch("ravenstream.models.layers._uses_volumes", lambda _: False)


def step_flops(model):
    with plain_path():
        network = rs.make_learner(rs.Config(model=model, device="cpu")).method.engine.model
        with FlopCounterMode(display=False) as counter:
            network(torch.rand(3, 16, 80, 80)).sum().backward()
    return counter.get_total_flops() * 11


def _share(options, barrier, rates):
    _, step = warm_stepper(**options)
    barrier.wait()
    rates.put(1 / seconds_a_call(step, options["device"]))


def steps_a_second_when_shared(options, runs):
    context = multiprocessing.get_context("spawn")
    barrier, rates = context.Barrier(runs), context.Queue()
    for _ in range(runs):
        context.Process(target=_share, args=(options, barrier, rates)).start()
    return sum(rates.get(timeout=600) for _ in range(runs))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument(
        "--models", nargs="+", default=["compact", "compact-large", "compact-conv", "rel-base"]
    )
    parser.add_argument("--compile", action="store_true", help="time the compiled path too")
    parser.add_argument("--sharing", type=int, help="also run this many processes at once")
    arguments = parser.parse_args()
    device = arguments.device

    rates = {name: matrix_rate(device, name) for name in ("float32", "bfloat16")}
    print(
        "Matrix rate: "
        + ", ".join(f"{name} {rate / 1e9:,.0f} GFLOP/s" for name, rate in rates.items())
    )
    paths = {"float32": {"precision": "float32"}, "default": {}}
    paths |= {"compiled": {"compile": "on"}} if arguments.compile else {}
    print(f"{'model':<15}{'path':<10}{'ms':>9}{'plain / it':>12}{'it / floor':>12}")
    for model in arguments.models:
        options = {"model": model, "device": device, "policy": "min-replays"}
        with plain_path():
            plain = seconds_a_call(
                warm_stepper(**options, precision="float32", capture=False)[1], device
            )
        print(f"{model:<15}{'plain':<10}{plain * 1e3:9.2f}", flush=True)
        flops = step_flops(model)
        for name, path in paths.items():
            config, step = warm_stepper(**options | path)
            seconds, floor = seconds_a_call(step, device), flops / rates[config.precision]
            ratios = f"{plain / seconds:12.2f}{seconds / floor:12.2f}"
            print(f"{model:<15}{name:<10}{seconds * 1e3:9.2f}{ratios}", flush=True)
        if runs := arguments.sharing:
            gain = steps_a_second_when_shared(options | {"threads": 1} | path, runs) * seconds
            print(f"{model:<15}{runs} processes at once make {gain:.2f} times the steps of one")


if __name__ == "__main__":
    main()
