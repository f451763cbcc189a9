"""Workers on a Ray cluster. They need ravenstream installed, and no disk in common with us."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from ravenstream.errors import InputError, describe
from ravenstream.runs.estimate import Pace
from ravenstream.runs.plan import Plan
from ravenstream.studies.jobs import Answer, Job
from ravenstream.studies.remote_job import RemoteJob, deliver, store_files

_TRIES_AFTER_A_DEATH = 3


def _apply(function: Callable[..., Answer], *arguments: Any) -> Answer:
    return function(*arguments)


class RayPool:
    def __init__(
        self, address: str, device: str, threads: int, workers: int | None, runs_per_gpu: int
    ) -> None:
        if address == "local":
            raise InputError("--ray joins a cluster that is running. Leave it out to run here.")
        try:
            import ray
        except ImportError as error:
            raise InputError("--ray needs Ray: pip install ray.") from error
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise InputError(f"Cannot join a Ray cluster at {address}: {error}") from error
        self._ray = ray
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        on_gpu = device.startswith("cuda") or (device == "auto" and any("GPU" in n for n in nodes))
        fitting = sum(
            min(node.get("CPU", 0) // threads, node.get("GPU", 0) * runs_per_gpu if on_gpu else 1e9)
            for node in nodes
        )
        if not fitting:
            ray.shutdown()
            raise InputError(
                f"No node at {address} has {threads} CPUs{' and a GPU' * on_gpu}. "
                "Change --threads or --device."
            )
        self.size = workers or int(fitting)
        self._remote = ray.remote(
            num_cpus=threads, num_gpus=on_gpu / runs_per_gpu, max_retries=_TRIES_AFTER_A_DEATH
        )(_apply).remote
        self._stores: dict[str, Any] = {}
        self._running: dict[Any, Job] = {}

    def _store(self, plan: Plan) -> Any:
        key = plan.puzzles.fingerprint
        if key not in self._stores:
            self._stores[key] = self._ray.put(store_files(plan.puzzles))
        return self._stores[key]

    def _result(self, reference: Any) -> Any:
        try:
            return self._ray.get(reference)
        except self._ray.exceptions.RayTaskError as error:
            raise error.cause from None

    def call(self, function: Callable[..., Answer], *arguments: Any) -> Answer:
        return self._result(self._remote(function, *arguments))

    def pace(self, plan: Plan) -> Pace:
        return self.call(RemoteJob.pace, RemoteJob.of(Job(plan)), self._store(plan))

    def start(self, job: Job) -> None:
        self._running[self._remote(RemoteJob.perform, RemoteJob.of(job), self._store(job.plan))] = (
            job
        )

    def wait(self) -> Sequence[tuple[Job, str | None]]:
        ended: list[tuple[Job, str | None]] = []
        for reference in self._ray.wait(list(self._running), timeout=0.5)[0]:
            job = self._running.pop(reference)
            try:
                deliver(job, self._result(reference))
            except Exception as error:
                ended.append((job, describe(error)))
            else:
                ended.append((job, None))
        return ended

    def close(self) -> None:
        self._ray.shutdown()
