"""A trained model on its own, and a learner for the user's own stream."""
