"""A trained network on its own: saved, loaded, tested and asked for answers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ravenstream.config.config import Config
from ravenstream.data import Puzzles, as_panels
from ravenstream.data.panels import PUZZLE_SHAPE
from ravenstream.engine.engine import Engine
from ravenstream.errors import InputError
from ravenstream.learners.task_data import BATCH_SIZE, score_all
from ravenstream.models.authors_checkpoint import read_authors_weights
from ravenstream.progress import Progress, silent
from ravenstream.runs.assembly import build_engine, settled
from ravenstream.runs.folder import MODEL
from ravenstream.runs.state_file import read_tensors, write_tensors


def write_model(path: Path, engine: Engine, config: Config) -> None:
    write_tensors(path, "model", engine.evaluated_model.state_dict(), {"model": config.model})


def as_array(values: Any) -> Any:
    """NumPy cannot read a tensor that is on a GPU or part of a graph."""
    return values.detach().cpu().numpy() if isinstance(values, torch.Tensor) else values


@dataclass(frozen=True)
class TrainedModel:
    engine: Engine

    def predict(self, panels: Any) -> NDArray[np.float32]:
        """Eight probabilities for grey panels (16, S, S), or for each of (..., 16, S, S).

        S is 160 or 80, and 255 is paper.
        """
        grey = torch.from_numpy(as_panels(as_array(panels)))
        batches = grey.view(-1, *PUZZLE_SHAPE).split(BATCH_SIZE) if grey.numel() else ()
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


def load_model(path: str | Path, *, device: str = "auto", precision: Any = "auto") -> TrainedModel:
    """From a run folder, its `model.safetensors`, or one of the authors' `.pth` files."""
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"There is no model at {path}. Give a run folder or a .pth file.")
    if path.is_dir() and not (path := path / MODEL).exists():
        raise InputError(f"{path.parent} has no {MODEL}. Finish its run, or check the path.")
    if path.suffix == ".safetensors":
        weights, description = read_tensors(path, "model")
        name = description["model"]
    else:
        weights, name = read_authors_weights(path), "rel-base"
    config = Config(model=name, recipe="paper", device=device, precision=precision)
    engine = build_engine(settled(config))
    try:
        engine.model.load_state_dict(weights)
    except RuntimeError as error:
        raise InputError(
            f"The weights in {path} do not fit the model {name}. Restore its code as it was."
        ) from error
    return TrainedModel(engine)
