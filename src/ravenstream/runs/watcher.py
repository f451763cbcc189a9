"""How a run tells of itself."""

from collections.abc import Sequence


class Watcher:
    """Hears everything and does nothing. Override what you need."""

    def progress(self, stage: str, done: int, total: int, /) -> None:
        """Called a few times a second."""

    def note(self, message: str) -> None:
        """Something that the user should know."""

    def tested(self, tasks: Sequence[str], task: int, accuracy: Sequence[float]) -> None:
        """One more row of R."""
