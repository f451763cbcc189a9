"""What `ravenstream sweep` shows: its plan, and each run as it ends."""

from ravenstream.cli.run_display import LiveRun
from ravenstream.cli.terminal import say
from ravenstream.progress import Progress
from ravenstream.runs.estimate import caveat, in_words
from ravenstream.studies import sweep
from ravenstream.studies.schedule import Schedule


def announce(schedule: Schedule) -> None:
    for plan in schedule.plans:
        say(f"{plan.folder.status:<7}{plan.name}")
    if to_do := len(schedule.unfinished):
        say(
            f"{to_do} of {len(schedule.plans)} runs to do, and {len(schedule.missing_bases)} base "
            f"initialisations, {schedule.pool.size} at once: "
            f"about {in_words(schedule.estimated_seconds())}.{caveat(schedule.unfinished)}"
        )


def follow(schedule: Schedule, progress: Progress) -> dict[str, str]:
    """Carry it out, and return why each failed run did."""
    failures, total = {}, len(schedule.unfinished) + len(schedule.missing_bases)
    for count, (job, failure) in enumerate(sweep.follow(schedule, LiveRun(progress)), 1):
        name = f"the base initialisation for {job.plan.name}" if job.base_only else job.plan.name
        say(f"{count}/{total} {'failed' if failure else 'finished'}: {name}")
        if failure and not job.base_only:
            failures[name] = failure
    return failures
