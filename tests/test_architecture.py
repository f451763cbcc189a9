"""The rules of docs/architecture.md that can be read off the source."""

import ast
import graphlib
import re
from pathlib import Path

import ravenstream

PACKAGE = Path(ravenstream.__file__).parent
LAYERS = "plugins raven data paper models engine replay learners streams config analysis runs"
LAYERS = [*LAYERS.split(), "inference", "studies", "cli"]
FILES = {
    ".".join(file.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): file
    for file in PACKAGE.rglob("*.py")
    if file.parent != PACKAGE or not file.name.startswith("__")
}


def imports(file):
    """Wherever they stand: in a function, or only for annotations."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("ravenstream"):
            for alias in node.names:
                name = f"{node.module}.{alias.name}".removeprefix("ravenstream.")
                yield name if name in FILES else name.rpartition(".")[0]


def test_imports_point_up_the_list_and_make_no_circle():
    graph = {name: set(imports(file)) & set(FILES) for name, file in FILES.items()}
    graphlib.TopologicalSorter(graph).prepare()
    rank = {layer: place for place, layer in enumerate(LAYERS)}
    for name, imported in graph.items():
        own = rank.get(name.partition(".")[0], 0)
        assert all(rank.get(other.partition(".")[0], 0) <= own for other in imported), name


def test_nothing_outside_the_learners_asks_their_class_or_reaches_into_their_buffer():
    for name, file in FILES.items():
        if not name.startswith("learners"):
            assert not re.search(
                r"\b(Stream|Batch|Replay)Learner\b|(learner|method)\.buffer",
                file.read_text("utf-8"),
            ), name
