"""`ravenstream solve`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from ravenstream.cli.terminal import parse


@dataclass(frozen=True)
class Options:
    """Answer one puzzle with a trained model. Candidates count from 0."""

    trained: tyro.conf.Positional[Path]
    """pretrained, a run folder, or one of the authors' .pth files."""
    puzzle: tyro.conf.Positional[Path]
    """A folder of 16 pictures, or one puzzle's .npz, .npy or .h5 file."""
    output: Annotated[Path | None, tyro.conf.arg(aliases=["-o"], metavar="FILE.png")] = None
    """Also draw the puzzle, with each candidate's probability."""
    model: str | None = None
    """The plug-in that it was made with, as file.py:Name, if you have not run that here."""
    json: tyro.conf.FlagCreatePairsOff[bool] = False
    """Print only JSON on stdout."""


def main(arguments: Sequence[str]) -> None:
    options = parse(Options, "solve", arguments)

    from ravenstream import load_model
    from ravenstream.data import read_puzzle

    panels, target = read_puzzle(options.puzzle)
    probabilities = load_model(options.trained, model=options.model, device="cpu").predict(panels)
    answer = int(probabilities.argmax())
    verdict = f"The model chooses candidate {answer}."
    if target is not None:
        verdict += f" The file's answer is {target}."
    if options.output:
        from ravenstream.data.picture import draw_puzzle, save_picture

        captions = [f"{probability:.2f}" for probability in probabilities]
        picture = draw_puzzle(panels, answer=answer, captions=captions, notes=[verdict])
        save_picture(picture, options.output)
    if options.json:
        print(
            json.dumps(
                {"answer": answer, "probabilities": probabilities.tolist(), "target": target}
            )
        )
        return
    print(verdict)
    for candidate, probability in enumerate(probabilities):
        print(f"{candidate}  {probability:.3f}")
