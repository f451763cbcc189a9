"""The figures that the paper publishes.

Tyler L. Hayes and Christopher Kanan, "Selective Replay Enhances Learning in Online Continual
Analogical Reasoning", CVPR Workshops 2021. The offline accuracies are from the authors'
repository, tyler-hayes/Continual-Analogical-Reasoning.
"""

from collections.abc import Sequence

CITATION = "Hayes and Kanan, CVPR Workshops 2021"

ORDERS: tuple[tuple[str, ...], ...] = (
    ("center", "out-in-center", "left-right", "up-down", "2x2-grid", "3x3-grid", "out-in-grid"),
    ("up-down", "center", "out-in-center", "out-in-grid", "3x3-grid", "2x2-grid", "left-right"),
    ("2x2-grid", "left-right", "out-in-grid", "up-down", "3x3-grid", "center", "out-in-center"),
)

# The offline learner's γ after each task, a row an order. The paper quotes the last value from
# Spratley et al. rather than running it.
OFFLINE_GAMMA: tuple[tuple[float, ...], ...] = (
    (0.265235, 0.392786, 0.559311, 0.631378, 0.783588, 0.832129, 0.917),
    (0.291171, 0.407171, 0.544289, 0.62748, 0.705286, 0.813209, 0.917),
    (0.246315, 0.428359, 0.576743, 0.616567, 0.690972, 0.819799, 0.917),
)

# Means over the three orders. Partial replay is unbalanced min-replays with r = 32.
TABLE_1_COLUMNS = ("omega", "A", "BWT", "FWT", "minutes", "MB")
TABLE_1: dict[str, tuple[float, ...]] = {
    "fine-tune-stream": (0.256, 0.121, -0.238, 0.091, 8, 0),
    "partial-replay": (0.924, 0.811, 0.006, 0.229, 65, 4301),
    "fine-tune-batch": (0.581, 0.417, -0.456, 0.183, 77, 0),
    "distillation": (0.513, 0.357, -0.288, 0.167, 94, 5),
    "ewc": (0.615, 0.459, -0.347, 0.178, 85, 5),
    "cumulative-replay": (0.99, 0.893, 0.028, 0.232, 325, 4301),
}

TABLE_2_COLUMNS = ("omega", "A", "FA", "omega_balanced", "A_balanced", "FA_balanced")
TABLE_2: dict[str, tuple[float, ...]] = {
    "random": (0.882, 0.769, 0.752, 0.897, 0.785, 0.758),
    "min-logit-distance": (0.905, 0.793, 0.772, 0.895, 0.785, 0.764),
    "min-confidence": (0.895, 0.783, 0.764, 0.902, 0.79, 0.767),
    "min-margin": (0.906, 0.795, 0.773, 0.9, 0.79, 0.773),
    "max-time": (0.887, 0.774, 0.764, 0.897, 0.787, 0.762),
    "max-loss": (0.909, 0.8, 0.776, 0.9, 0.789, 0.763),
    "min-replays": (0.924, 0.811, 0.79, 0.907, 0.795, 0.771),
}


def offline_gamma(tasks: Sequence[str]) -> tuple[float, ...] | None:
    """The published offline γ for this order of tasks, if it is one of the paper's."""
    return dict(zip(ORDERS, OFFLINE_GAMMA, strict=True)).get(tuple(tasks))
