"""Plans a study's runs and feeds them to a pool, each after its base initialisation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from ravenstream.config.config import Config
from ravenstream.data import Puzzles
from ravenstream.engine.backend import choose_hardware
from ravenstream.errors import InputError
from ravenstream.progress import Progress
from ravenstream.runs.base_cache import base_file
from ravenstream.runs.estimate import Pace
from ravenstream.runs.interrupts import deferred_stop
from ravenstream.runs.plan import Plan, plan_of
from ravenstream.studies.jobs import Job, Pool

_SECONDS_TO_START = 4


def _urgency(job: Job) -> tuple[bool, bool, float]:
    """Bases first, as runs wait for them; then the longest, lest one go on alone at the end."""
    may_overrun = bool(job.plan.work.caveat)
    return job.base_only, may_overrun, Pace(train=3, score=1).seconds_after_base(job.plan)


def _base_key(plan: Plan) -> str:
    return plan.provenance.base_key


@dataclass(frozen=True)
class Schedule:
    plans: list[Plan]
    pool: Pool
    notes: list[tuple[str, str]]
    """Each once, with the option that it concerns."""

    @classmethod
    def of(
        cls,
        configs: Sequence[Config],
        out: Path,
        pool: Pool,
        progress: Progress,
        puzzles: Puzzles | None = None,
    ) -> "Schedule":
        """Configurations that differ only in what their learner ignores become one run."""
        if out.exists() and not out.is_dir():
            raise InputError(f"{out} is a file. Give --out a folder.")
        hardware = cache(partial(pool.call, choose_hardware))
        plans: dict[str, Plan] = {}
        notes: list[tuple[str, str]] = []
        for config in configs:
            # One thread a run is the most efficient, and gives one result on any pool.
            config = replace(config, threads=config.threads or 1, out=str(out))
            plan = plan_of(config, puzzles, progress=progress, hardware=hardware)
            plans.setdefault(plan.provenance.run_key, plan.into(out / plan.name))
            notes += plan.notes.items()
        schedule = cls(list(plans.values()), pool, list(dict.fromkeys(notes)))
        schedule.notes.extend(("", note) for note in schedule._why_runs_start_again(out))
        return schedule

    def _why_runs_start_again(self, out: Path) -> Iterator[str]:
        reasons: Counter[str] = Counter()
        for plan in self.plans:
            if plan.folder.status == "to do" and (earlier := list(plan.predecessors(out))):
                found = min((found for _, found in earlier), key=len)
                reasons["; ".join(found) or "ravenstream or a library has changed"] += 1
        for reason, count in reasons.items():
            yield (
                f"{count} of the runs in {out} will be made again, because {reason}. The earlier "
                f"ones stay, and `ravenstream report` shows them apart."
            )

    @property
    def unfinished(self) -> list[Plan]:
        return [plan for plan in self.plans if not plan.folder.is_finished]

    @property
    def missing_bases(self) -> list[Plan]:
        """One plan for each base initialisation that is still to be trained."""
        waiting = (plan for plan in self.unfinished if not base_file(plan).exists())
        return list({_base_key(plan): plan for plan in waiting}.values())

    def estimated_seconds(self) -> float:
        paces: dict[tuple[object, ...], Pace] = {}

        def pace(plan: Plan) -> Pace:
            settings = plan.settings
            key = repr(settings.model), settings.recipe.name, settings.precision, settings.threads
            if key not in paces:
                try:
                    paces[key] = self.pool.pace(plan)
                except Exception:
                    # A broken model fails in its own run, where it stops no other.
                    paces[key] = Pace(0, 0)
            return paces[key]

        bases = [_SECONDS_TO_START + pace(plan).base_seconds(plan) for plan in self.missing_bases]
        runs = [_SECONDS_TO_START + pace(plan).seconds_after_base(plan) for plan in self.unfinished]
        return sum(max(sum(jobs) / self.pool.size, *jobs) for jobs in (bases, runs) if jobs)

    def carry_out(self) -> Iterator[tuple[Job, str | None]]:
        """Each job as it ends, with why it failed if it did. A run fails with its base."""
        bases = [Job(plan, base_only=True) for plan in self.missing_bases]
        blocked: dict[str, list[Job]] = {_base_key(job.plan): [] for job in bases}
        ready, running = list(bases), 0
        for plan in self.unfinished:
            blocked.get(_base_key(plan), ready).append(Job(plan))
        urgency = cache(_urgency)
        with deferred_stop() as stop:
            while ready or running:
                while ready and running < self.pool.room:
                    self.pool.start(job := max(ready, key=urgency))
                    ready.remove(job)
                    running += 1
                ended = self.pool.wait()
                if stop.is_set():
                    raise KeyboardInterrupt("Stopped. Run the same command to go on.")
                for job, failure in ended:
                    running -= 1
                    yield job, failure
                    waiting = blocked[_base_key(job.plan)] if job.base_only else []
                    if failure:
                        yield from ((run, failure) for run in waiting)
                    else:
                        ready += waiting
