"""The one training step and the one scoring pass, and how they meet the hardware."""

from ravenstream.catalogue import Catalogue

RECIPES = Catalogue(
    "recipe",
    {
        "compact": "ravenstream.engine.recipes:COMPACT",
        "compact-conv": "ravenstream.engine.recipes:COMPACT_CONV",
        "paper": "ravenstream.engine.recipes:Recipe",
        "scl": "ravenstream.engine.recipes:SCL",
        "predrnet": "ravenstream.engine.recipes:PREDRNET",
    },
    parent="ravenstream.engine.recipes:Recipe",
)
