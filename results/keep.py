"""Keep a run's `results.json` here, without the folders of the machine that made it.

python results/keep.py RUN_FOLDER results/STUDY/NAME

The other result files are left out: they hold the data set's targets and rules.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import ravenstream as rs
from ravenstream.analysis.result import RESULTS_FILE
from ravenstream.experiment.config import CATALOGUES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("into", type=Path)
    arguments = parser.parse_args()
    result = rs.Result.load(arguments.run)
    names = {key: Path(path).name for key in ("data", *CATALOGUES) if (path := result.config[key])}
    arguments.into.mkdir(parents=True, exist_ok=True)
    kept = replace(result, config=result.config | names)
    (arguments.into / RESULTS_FILE).write_text(kept.to_json())


if __name__ == "__main__":
    main()
