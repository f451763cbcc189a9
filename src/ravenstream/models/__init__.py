"""Networks. Each maps (B, 16, 80, 80) floats, 0 for paper and 1 for ink, to (B, 8) scores."""

from ravenstream.catalogue import Catalogue

MODELS = Catalogue(
    "model",
    {
        "compact": "ravenstream.models.compact:Compact",
        "compact-large": "ravenstream.models.compact:COMPACT_LARGE",
        "compact-conv": "ravenstream.models.compact_conv:CompactConv",
        "objects": "ravenstream.models.objects:Objects",
        "rel-base": "ravenstream.models.rel_base:RelBase",
        "scl": "ravenstream.models.scl:ScatteringLearner",
        "predrnet": "ravenstream.models.predrnet:PredRNet",
        "context-blind": "ravenstream.models.context_blind:ContextBlind",
    },
)
