"""Workers on a Ray cluster. They need ravenstream installed, and no disk in common with us."""

import logging
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from ravenstream import memory
from ravenstream.errors import InputError, RunError, describe
from ravenstream.replay.storage import PUZZLE_BYTES
from ravenstream.runs.estimate import Pace
from ravenstream.runs.plan import Plan
from ravenstream.studies.jobs import WORKER_BYTES, Answer, Job
from ravenstream.studies.remote_job import RemoteJob, deliver, store_files, store_name
from ravenstream.studies.shipping import make_call, packed_call

_TRIES_AFTER_A_DEATH = 3
# Jobs that wait in Ray's own queue, from which a cluster that can grow learns that it should.
_WAITING_JOBS = 16
_PACKED_PUZZLE_BYTES = 10_000


def _on_worker(packed: bytes, *more: Any) -> Any:
    try:
        return make_call(packed, *more)
    except Exception as error:
        # Described here, as a traceback does not travel back.
        raise (InputError if isinstance(error, InputError) else RunError)(describe(error)) from None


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
        slots = [
            min(node.get("CPU", 0) // threads, node.get("GPU", 0) * runs_per_gpu if on_gpu else 1e9)
            for node in nodes
        ]
        if not any(slots):
            warnings.warn(
                f"No node at {address} has {threads} CPUs{' and a GPU' * on_gpu} yet, so the sweep "
                "waits for the cluster to add one. If it cannot, change --threads or --device.",
                stacklevel=2,
            )
        self.size = workers or max(int(sum(slots)), 1)
        self.room = workers or self.size + _WAITING_JOBS
        sizes = [(node.get("memory", 0), n) for node, n in zip(nodes, slots, strict=True) if n]
        self._node_bytes = max((size for size, _ in sizes), default=float("inf"))
        self._slot_bytes = min((size / count for size, count in sizes), default=0)
        self._gpu_share = 1 / runs_per_gpu
        self._task = ray.remote(
            num_cpus=threads, num_gpus=on_gpu / runs_per_gpu, max_retries=_TRIES_AFTER_A_DEATH
        )(_on_worker)
        self._stores: dict[str, Any] = {}
        self._running: dict[Any, Job] = {}

    def _store(self, plan: Plan) -> Any:
        key = store_name(plan.puzzles)
        if key not in self._stores:
            self._stores[key] = self._ray.put(store_files(plan.puzzles))
        return self._stores[key]

    def _memory_for(self, plan: Plan) -> tuple[int, memory.Share]:
        """What to ask Ray for. Puzzles are held raw only if every slot of a node could do so."""
        count = int(plan.curriculum.bounds[-1])
        count = min(count, plan.settings.buffer or count)
        raw = count * PUZZLE_BYTES
        fits = WORKER_BYTES + raw <= self._slot_bytes and not plan.settings.packed
        asked = WORKER_BYTES + (raw if fits else count * _PACKED_PUZZLE_BYTES)
        share = memory.Share(float("inf") if fits else WORKER_BYTES / 3, self._gpu_share)
        return int(min(asked, self._node_bytes)), share

    def _result(self, reference: Any) -> Any:
        try:
            return self._ray.get(reference)
        except self._ray.exceptions.RayTaskError as error:
            raise error.cause from None

    def call(self, function: Callable[..., Answer], *arguments: Any) -> Answer:
        return self._result(self._task.remote(packed_call(function, *arguments)))

    def pace(self, plan: Plan) -> Pace:
        packed = packed_call(RemoteJob.pace, RemoteJob.of(Job(plan)), parts=plan.settings.parts)
        return self._result(self._task.remote(packed, self._store(plan)))

    def start(self, job: Job) -> None:
        plan, (asked, share) = job.plan, self._memory_for(job.plan)
        packed = packed_call(RemoteJob.perform, RemoteJob.of(job), share, parts=plan.settings.parts)
        self._running[self._task.options(memory=asked).remote(packed, self._store(plan))] = job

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
