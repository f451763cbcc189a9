"""`fine-tune-stream` at a tenth of the recipe's rate, from the same base initialisation."""

from dataclasses import replace

from ravenstream.learners.fine_tune_stream import FineTuneStream


class SlowStream(FineTuneStream):
    def after_base(self, base, epochs, last_logits):
        self.engine.recipe = replace(self.engine.recipe, rate=self.engine.recipe.rate / 10)
        self.engine.reset_optimisers()
