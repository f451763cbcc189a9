"""The optional TensorBoard log of a run's accuracies."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ravenstream.analysis.metrics import gamma
from ravenstream.errors import InputError
from ravenstream.runs.history import History
from ravenstream.runs.plan import Plan


@contextmanager
def tensorboard_log(plan: Plan) -> Iterator[Callable[[History], None]]:
    """Gives a function that writes whatever a log has gained since its last call."""
    if not plan.settings.tensorboard:
        yield lambda log: None
        return
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError as error:
        raise InputError("--tensorboard needs TensorBoard: pip install tensorboard.") from error
    written = 0

    def publish(log: History) -> None:
        nonlocal written
        for point in log.points[written:]:
            accuracy, step = point["accuracy"], point["step"]
            writer.add_scalar(
                "accuracy/all tasks", gamma([accuracy], plan.curriculum.visits)[0], step
            )
            for task, value in zip(plan.curriculum.tasks, accuracy, strict=True):
                writer.add_scalar(f"accuracy by task/{task}", value, step)
        written = len(log.points)
        writer.flush()

    # A resumed run writes all its points again, in place of the earlier ones.
    with SummaryWriter(str(Path(str(plan.settings.out)) / "tensorboard"), purge_step=0) as writer:
        yield publish
