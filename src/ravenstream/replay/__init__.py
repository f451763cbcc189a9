"""The replay buffer, the policies that choose from it and the rules that evict from it."""

from ravenstream.catalogue import Catalogue

POLICIES = Catalogue(
    "policy",
    {
        "random": "ravenstream.replay.policies:Random",
        "min-logit-distance": "ravenstream.replay.policies:MinLogitDistance",
        "min-confidence": "ravenstream.replay.policies:MinConfidence",
        "min-margin": "ravenstream.replay.policies:MinMargin",
        "max-time": "ravenstream.replay.policies:MaxTime",
        "max-loss": "ravenstream.replay.policies:MaxLoss",
        "min-replays": "ravenstream.replay.policies:MinReplays",
        "recent-loss": "ravenstream.replay.policies:RecentLoss",
    },
    parent="ravenstream.replay.policies:Policy",
)
EVICTIONS = Catalogue(
    "eviction rule",
    {
        "reservoir": "ravenstream.replay.evictions:Reservoir",
        "task-balanced": "ravenstream.replay.evictions:TaskBalanced",
        "rolling": "ravenstream.replay.evictions:Rolling",
        "loss-aware": "ravenstream.replay.evictions:LossAware",
    },
    parent="ravenstream.replay.evictions:Eviction",
)
