import runpy
from functools import partial
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def make_run():
    """Small made-up results; keywords set the skill, the sizes and any option."""
    benchmark = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "report.py")
    return partial(benchmark["synthetic_run"], train=20, test=100)
