"""The room to win in each stream of the suite: python results/suite.py [STREAM...]

The best learner without replay and its rate are chosen on the validation split, with seed 0. It is
then run beside random replay and the offline bound on the test split, with three other seeds. Each
finished run adds a line to suite.jsonl and is repeated only if its stream's file changes.
"""

import json
import sys
import time
import warnings
from pathlib import Path
from statistics import mean

import ravenstream as rs
from ravenstream.data.folders import short_hash
from ravenstream.learners.distillation import Distillation
from ravenstream.learners.ewc import ElasticWeightConsolidation
from ravenstream.learners.fine_tune_stream import FineTuneStream
from ravenstream.learners.offline import Offline
from ravenstream.raven.tasks import TASK_NAMES
from ravenstream.streams import BUILT_IN
from ravenstream.studies.grids import with_budget

RECORD = Path(__file__).with_suffix(".jsonl")
SEEDS = (1, 2, 3)
WITHOUT_REPLAY = {
    "fine-tune-stream": (FineTuneStream, (0.1, 0.03)),
    "fine-tune-batch": (rs.BatchLearner, (1, 0.3)),
    "ewc": (ElasticWeightConsolidation, (1, 0.3)),
    "distillation": (Distillation, (1, 0.3)),
}
"""Each with the shares of the recipe's rate that are tried."""


def at_rate(learner, share):
    """The base task keeps the recipe's rate, so all learners start from the same weights."""

    class Slower(learner):
        def after_base(self, *arguments):
            self.engine.optimisers.scale_rate(share)
            super().after_base(*arguments)

    return Slower


def offline_at_the_end(last_visit):
    """Offline starts from scratch at each task, so its final accuracy needs only the last."""

    class FinalOffline(Offline):
        def take_task(self, task, start):
            if task.number == last_visit:
                yield from super().take_task(task, start)

    return FinalOffline


def options_of(method, stream):
    if method == "random":
        return {"policy": "random"}
    if method == "offline":
        visits = [task for task in stream.visits(TASK_NAMES) if not task.test_only]
        return {"learner": offline_at_the_end(len(visits) - 1)}
    name, share = method.split(" ×")
    return {"learner": at_rate(WITHOUT_REPLAY[name][0], float(share))}


def final_accuracy(name, method, split, seed):
    stream = rs.Stream(name)
    key = {"stream": name, "method": method, "split": split, "seed": seed}
    key["file"] = short_hash(stream.to_toml())[:8]
    for line in RECORD.read_text("utf-8").splitlines() if RECORD.exists() else ():
        if key.items() <= (found := json.loads(line)).items():
            return found["FA"]
    config = rs.Config(stream=name, split=split, seed=seed, threads=1, **options_of(method, stream))
    started = time.process_time()
    result = rs.run(with_budget(config))
    found = key | {
        "FA": round(result.metrics["FA"], 4),
        "cpu": round(time.process_time() - started),
    }
    with RECORD.open("a", encoding="utf-8") as file:
        print(json.dumps(found, ensure_ascii=False), file=file)
    return found["FA"]


def gap(higher, lower):
    """The mean difference in points, and that of the worst seed."""
    points = [100 * (a - b) for a, b in zip(higher, lower, strict=True)]
    return f"{mean(points):.1f} ({min(points):.1f})".replace("-", "−")


def table_row(name):
    methods = [f"{m} ×{share}" for m, (_, shares) in WITHOUT_REPLAY.items() for share in shares]
    tried = {method: final_accuracy(name, method, "val", 0) for method in methods}
    best = max(tried, key=tried.get)
    runs = [
        [final_accuracy(name, m, "test", s) for m in ("offline", "random", best)] for s in SEEDS
    ]
    offline, random, without = zip(*runs, strict=True)
    means = (f"{mean(values):.3f}" for values in (offline, random, without))
    cells = [f"`{name}`", *means, best, gap(offline, random), gap(random, without)]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".* has no effect")
    for name in sys.argv[1:] or BUILT_IN:
        print(table_row(name), flush=True)
