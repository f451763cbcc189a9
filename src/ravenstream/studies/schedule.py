"""Plans a study's runs and feeds them to a pool, each after its base initialisation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from ravenstream.catalogue import pinned
from ravenstream.config.config import Config
from ravenstream.engine.backend import choose_hardware
from ravenstream.errors import InputError
from ravenstream.progress import Progress
from ravenstream.runs.base_cache import base_file, base_key
from ravenstream.runs.estimate import Pace
from ravenstream.runs.folder import RunFolder
from ravenstream.runs.interrupts import deferred_stop
from ravenstream.runs.plan import Plan, make_plan
from ravenstream.studies.jobs import Job, Pool

_SECONDS_TO_START = 4


def _is_finished(plan: Plan) -> bool:
    return RunFolder(Path(str(plan.config.out))).is_finished


def _urgency(job: Job) -> tuple[bool, bool, float]:
    """Bases first, as runs wait for them; then the longest, lest one go on alone at the end."""
    with pinned(job.plan.sources):
        work = Pace(train=3, score=1).seconds_after_base(job.plan)
    return job.base_only, job.plan.config.learner == "offline", work


@dataclass(frozen=True)
class Sweep:
    plans: list[Plan]
    pool: Pool

    @classmethod
    def of(cls, configs: Sequence[Config], out: Path, pool: Pool, progress: Progress) -> "Sweep":
        """Configurations that differ only in what their learner ignores become one run."""
        if out.exists() and not out.is_dir():
            raise InputError(f"{out} is a file. Give --out a folder.")
        hardware = cache(partial(pool.call, choose_hardware))
        plans: dict[str, Plan] = {}
        for config in configs:
            # One thread a run is the most efficient, and gives one result on any pool.
            config = replace(config, threads=config.threads or 1, out=None)
            plan = make_plan(config, progress=progress, hardware=hardware)
            plans.setdefault(plan.name, plan.into(out / plan.name))
        return cls(list(plans.values()), pool)

    @property
    def unfinished(self) -> list[Plan]:
        return [plan for plan in self.plans if not _is_finished(plan)]

    @property
    def missing_bases(self) -> list[Plan]:
        """One plan for each base initialisation that is still to be trained."""
        waiting = (plan for plan in self.unfinished if not base_file(plan).exists())
        return list({base_key(plan): plan for plan in waiting}.values())

    def estimated_seconds(self) -> float:
        paces: dict[tuple[object, ...], Pace] = {}

        def pace(plan: Plan) -> Pace:
            key = plan.config.model, plan.config.recipe, plan.config.precision, plan.config.threads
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
        blocked: dict[str, list[Job]] = {base_key(job.plan): [] for job in bases}
        ready, running = list(bases), 0
        for plan in self.unfinished:
            blocked.get(base_key(plan), ready).append(Job(plan))
        urgency = cache(_urgency)
        with deferred_stop() as stop:
            while ready or running:
                while ready and running < self.pool.size:
                    self.pool.start(job := max(ready, key=urgency))
                    ready.remove(job)
                    running += 1
                ended = self.pool.wait()
                if stop.is_set():
                    raise KeyboardInterrupt("Stopped. Run the same command to go on.")
                for job, failure in ended:
                    running -= 1
                    yield job, failure
                    waiting = blocked[base_key(job.plan)] if job.base_only else []
                    if failure:
                        yield from ((run, failure) for run in waiting)
                    else:
                        ready += waiting
