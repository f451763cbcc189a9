"""Keep here what a report needs of some runs, and nothing of their data or machine.

python results/keep.py RUN_OR_SWEEP_FOLDER results/STUDY
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from ravenstream.analysis.report import find_results
from ravenstream.config.choices import CATALOGUES


def right_or_wrong(predictions):
    """Every target becomes 0 and every wrong answer 1, so that no label or rule is republished."""
    wrong = predictions["predicted"] != predictions["target"]
    return {
        "task": predictions["task"],
        "target": np.zeros_like(predictions["target"]),
        "predicted": wrong.astype(np.int8),
    }


def keep(result, folder):
    names = {key: Path(path).name for key in ("data", *CATALOGUES) if (path := result.config[key])}
    predictions = right_or_wrong(result.predictions)
    replace(result, config=result.config | names, predictions=predictions).save(folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("into", type=Path)
    arguments = parser.parse_args()
    for result in find_results(arguments.runs):
        keep(result, arguments.into / result.folder.name)


if __name__ == "__main__":
    main()
