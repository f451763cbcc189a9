"""What arrives when: tasks, sizes, wrong targets and recurrence."""

DEFAULT_STREAM = "layouts"
BUILT_IN = (DEFAULT_STREAM, "rules", "attributes", "lopsided", "noisy", "recurring")
QUICK_SIZES = {"train_per_task": 1300, "test_per_task": 300}
