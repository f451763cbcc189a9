"""`ravenstream evaluate`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import tyro

from ravenstream.cli.terminal import parse, progress_bar
from ravenstream.text import printable


@dataclass(frozen=True)
class Options:
    """Test a trained model on a data set."""

    trained: tyro.conf.Positional[Path]
    """pretrained, a run folder, or one of the authors' .pth files."""
    data: Path
    """A data set's folder or archive."""
    split: Literal["test", "val", "train", "all"] = "test"
    """The puzzles to test on."""
    device: str = "auto"
    """auto, cpu, cuda or cuda:N."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """auto is bfloat16 where the hardware has it."""
    model: str | None = None
    """The plug-in that it was made with, as file.py:Name, if you have not run that here."""
    json: tyro.conf.FlagCreatePairsOff[bool] = False
    """Print only JSON on stdout."""


def main(arguments: Sequence[str]) -> None:
    options = parse(Options, "evaluate", arguments)

    from ravenstream import load, load_model

    model = load_model(
        options.trained, model=options.model, device=options.device, precision=options.precision
    )
    with progress_bar() as progress:
        puzzles = load(options.data, progress=progress)
        found = model.evaluate(puzzles, options.split, progress)
    if options.json:
        print(json.dumps(found, indent=1))
        return
    rows = [(printable(task), accuracy) for task, accuracy in found["tasks"].items()]
    rows.append(("all", found["accuracy"]))
    width = max(len(name) for name, _ in rows)
    print(f"Accuracy on {found['puzzles']:,} puzzles (split: {found['split']})")
    print("\n".join(f"{name:<{width}}  {accuracy:.3f}" for name, accuracy in rows))
