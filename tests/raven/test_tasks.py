import subprocess
import sys

import pytest

from ravenstream.errors import InputError
from ravenstream.raven.rules import rule_in_words
from ravenstream.raven.tasks import canonical_task, raven_task


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("Out-InCenter", "out-in-center"),
        ("2x2Grid", "2x2-grid"),
        ("3×3 Grid", "3x3-grid"),
        ("4C", "out-in-grid"),
        ("Center_Single", "center"),
        ("left_center_single_right_center_single", "left-right"),
        ("My Probes", "My Probes"),
    ],
)
def test_every_spelling_gives_one_name(typed, name):
    assert canonical_task(typed) == name


def test_a_misspelt_task_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'center'"):
        raven_task("centre")


def test_rules_in_words():
    assert rule_in_words((1, 4, -2)) == "size: progression by -2"
    assert rule_in_words((2, 2, 1)) == "position: arithmetic, plus"
    assert rule_in_words((2, 5, 0)) == "color: arithmetic"


def test_names_and_commands_import_nothing_heavy():
    modules = "raven.tasks raven.rules cli.generate cli.check cli.show".split()  # noqa: SIM905
    imports = "; ".join(f"import ravenstream.{module}" for module in modules)
    script = (
        f"import sys; {imports}; assert 'numpy' not in sys.modules; "
        "import ravenstream.data.audit; assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
