"""A-I-RAVEN and I-RAVEN-Mesh (Małkiński and Mańdziuk, arXiv 2406.11061)."""

from ravenstream.errors import unknown_name
from ravenstream.raven.allowed import ANY_RULES, AllowedRules
from ravenstream.raven.layouts import Layout
from ravenstream.raven.tasks import bare

MESH_BENCHMARK = "i-raven-mesh"
_HELD_OUT = ("color", "position", "size", "type", "color-size", "color-type", "size-type")
_KEPT_RULES = {
    **{f"a-i-raven/{name}": dict.fromkeys(name.split("-"), "constant") for name in _HELD_OUT},
    **{
        f"a-i-raven/color-{rule}": {"color": rule}
        for rule in ("progression", "arithmetic", "distribute-three")
    },
}
"""The one rule that each held-out attribute follows in training and validation."""
BENCHMARKS = (MESH_BENCHMARK, *_KEPT_RULES)


def canonical_benchmark(name: str) -> str:
    for known in BENCHMARKS:
        if bare(name.replace("/", "")).replace("colour", "color") == bare(known.replace("/", "")):
            return known
    raise unknown_name("benchmark", name, BENCHMARKS)


def benchmark_rules(benchmark: str, layout: Layout) -> tuple[AllowedRules, AllowedRules]:
    """A regime's rules for training and validation, and those for the test split."""
    kept = _KEPT_RULES[benchmark]
    if "position" in kept and all(len(component.slots) == 1 for component in layout.components):
        return ANY_RULES, ANY_RULES
    return AllowedRules.of(kept), AllowedRules.of(kept).opposite()
