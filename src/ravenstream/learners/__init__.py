"""One short file a method: what goes in the batch, and what the loss is."""

from ravenstream.catalogue import Catalogue

LEARNERS = Catalogue(
    "learner",
    {
        "partial-replay": "ravenstream.learners.partial_replay:PartialReplay",
        "fine-tune-stream": "ravenstream.learners.fine_tune_stream:FineTuneStream",
        "der++": "ravenstream.learners.der:DarkExperienceReplay",
        "mir": "ravenstream.learners.mir:MaximallyInterferedRetrieval",
        "a-gem": "ravenstream.learners.agem:AveragedGEM",
        "fine-tune-batch": "ravenstream.learners.batch:BatchLearner",
        "distillation": "ravenstream.learners.distillation:Distillation",
        "ewc": "ravenstream.learners.ewc:ElasticWeightConsolidation",
        "cumulative-replay": "ravenstream.learners.cumulative_replay:CumulativeReplay",
        "offline": "ravenstream.learners.offline:Offline",
    },
    parent="ravenstream.learners.learner:Learner",
    supplied=2,
)
