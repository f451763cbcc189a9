"""A stream as an Avalanche benchmark. It needs `pip install avalanche-lib`."""

import torch
from avalanche.benchmarks import benchmark_from_datasets
from avalanche.benchmarks.utils import AvalancheDataset, DataAttribute
from avalanche.evaluation.metrics import accuracy_metrics
from avalanche.training import Replay
from avalanche.training.plugins import EvaluationPlugin

import ravenstream as rs
from ravenstream.models.compact import Compact


def as_dataset(part):
    """A `Puzzles` gives (input, target). Avalanche also wants a task label, which is 0 for all."""
    labels = DataAttribute([0] * len(part), "targets_task_labels", use_in_getitem=True)
    targets = DataAttribute(part.targets.tolist(), "targets")
    return AvalancheDataset([part], data_attributes=[targets, labels])


puzzles = rs.Stream("rules").puzzles(train_per_task=600, test_per_task=200)
benchmark = benchmark_from_datasets(
    train=[as_dataset(part) for part in puzzles.train],
    test=[as_dataset(part) for part in puzzles.test],
)
model = Compact()  # Or any module from (B,16,80,80) to (B,8) scores.
strategy = Replay(
    model=model,
    optimizer=torch.optim.Adam(model.parameters(), 3e-3),
    criterion=torch.nn.CrossEntropyLoss(),
    mem_size=200,
    train_mb_size=16,
    train_epochs=5,
    eval_mb_size=64,
    evaluator=EvaluationPlugin(accuracy_metrics(experience=True), loggers=[]),
)
for visit, experience in zip(puzzles.visits, benchmark.train_stream, strict=True):
    strategy.train(experience)
    accuracy = strategy.eval(benchmark.test_stream).values()
    print(f"after {puzzles.tasks[visit]}:", *(f"{value:.3f}" for value in accuracy))
