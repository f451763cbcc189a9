"""The options with which the paper's runs were made."""

from typing import Any

TRAIN_PER_TASK, TEST_PER_TASK = 6000, 2000
ANSWERS = "raven"
NETWORK: dict[str, Any] = {"model": "rel-base", "recipe": "paper", "average": 0, "base_epochs": 50}
"""All that the published offline accuracies depend on, besides the data."""
LEARNING: dict[str, Any] = {"epochs": 50, "replay": 32, "arrivals": 1, "passes": 1}
BEST_POLICY = "min-replays"
STRENGTHS = {"ewc": 10, "distillation": 1}
