"""A trained network on its own: loaded, tested and asked for answers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from ravenstream.data import Puzzles, as_panels
from ravenstream.data.panels import PUZZLE_SHAPE
from ravenstream.engine.engine import Engine
from ravenstream.errors import InputError
from ravenstream.learners.task_data import SCORING_BATCH, score_all
from ravenstream.progress import Progress, silent
from ravenstream.runs.model_file import module_of, read_model

PRETRAINED = Path(__file__).with_name("pretrained.safetensors")


def located(path: str | Path) -> Path:
    """A file or folder of the user's goes before the name of the shipped weights."""
    path = Path(path).expanduser()
    return PRETRAINED if path == Path(PRETRAINED.stem) and not path.exists() else path


def as_array(values: Any) -> Any:
    """NumPy cannot read a tensor that is on a GPU, part of a graph, or in bfloat16."""
    if isinstance(values, list | tuple):
        return [as_array(value) for value in values]
    if not isinstance(values, torch.Tensor):
        return values
    return (values.float() if values.is_floating_point() else values).numpy(force=True)


@dataclass(frozen=True)
class TrainedModel:
    engine: Engine

    @property
    def module(self) -> nn.Module:
        """A copy of the network, in eval mode. It takes floats with 0 for paper and 1 for ink."""
        return module_of(self.engine)

    def predict(self, panels: Any) -> NDArray[np.float32]:
        """Eight probabilities for a puzzle's 16 panels, or for each of several puzzles."""
        grey = torch.from_numpy(as_panels(as_array(panels)))
        batches = grey.view(-1, *PUZZLE_SHAPE).split(SCORING_BATCH) if grey.numel() else ()
        with self.engine.running(traceless=True):
            scores = [self.engine.score(batch, averaged=True).cpu() for batch in batches]
            self.engine.check()
        return torch.cat([torch.empty(0, 8), *scores]).softmax(1).view(*grey.shape[:-3], 8).numpy()

    def evaluate(
        self, puzzles: Puzzles, split: str = "test", progress: Progress = silent
    ) -> dict[str, Any]:
        """Accuracy on a split, or on "all" the puzzles: overall, and by task."""
        chosen = puzzles if split == "all" else puzzles.select(split=split)
        if not len(chosen):
            raise InputError(f"The data has no {split} puzzles. Use --split all, or another split.")
        done = 0

        def between(count: int) -> None:
            nonlocal done
            progress("Testing", done := done + count, len(chosen))

        scores = score_all(self.engine, chosen, averaged=True, between=between)
        right = scores.argmax(1).cpu().numpy() == chosen.targets
        tasks = {
            chosen.task_names[task]: float(right[chosen.tasks == task].mean())
            for task in np.unique(chosen.tasks)
        }
        return {
            "accuracy": float(right.mean()),
            "tasks": tasks,
            "puzzles": len(chosen),
            "split": split,
        }


def load_model(
    path: str | Path, *, model: Any = None, device: str = "auto", precision: Any = "auto"
) -> TrainedModel:
    """From "pretrained", a run folder, its `model.safetensors`, or one of the authors' files.

    If it was made with a plug-in that you have not run here, name that as `model`.
    """
    engine = read_model(located(path), model, device=device, precision=precision)
    return TrainedModel(engine)
