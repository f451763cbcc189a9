"""Workers on this machine: a process for each job, so that one's death harms no other."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

import loky  # type: ignore[import-untyped, unused-ignore]
import torch

from ravenstream import memory
from ravenstream.engine.backend import choose_device
from ravenstream.engine.process_state import default_threads
from ravenstream.errors import RunError, describe
from ravenstream.runs.estimate import Pace
from ravenstream.runs.plan import Plan
from ravenstream.studies.jobs import WORKER_BYTES, Answer, Job
from ravenstream.studies.shipping import packed_call


class _Worker:
    """A process of `studies.worker`. It does not import the user's script again."""

    def __init__(self, packed: bytes) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "ravenstream.studies.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(path or "." for path in sys.path)},
            # Out of the reach of the terminal's Ctrl-C, on POSIX and on Windows.
            process_group=0,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._packed = packed

    def outcome(self) -> Any:
        """Waits for it, and raises what it raised."""
        process = self._process
        assert process.stdin and process.stdout
        with suppress(OSError, ValueError):
            pickle.dump(self._packed, process.stdin)
            process.stdin.flush()
        with process.stdout:
            reply = process.stdout.read()
        process.wait()
        self.stop()
        if not reply:
            raise RunError(f"Its worker died with status {process.returncode}.")
        if isinstance(outcome := pickle.loads(reply), Exception):
            raise outcome
        return outcome

    def stop(self) -> None:
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()


def _perform(job: Job, gpu: int | None, share: memory.Share) -> None:
    if gpu is not None:
        torch.cuda.set_device(gpu)
    job.perform(share)


class LocalPool:
    def __init__(self, device: str, threads: int, workers: int | None, runs_per_gpu: int) -> None:
        self._may_use_gpu = device != "cpu" and torch.cuda.is_available()
        device, free = self.call(choose_device, device), memory.available_bytes()
        self._gpus = torch.cuda.device_count() if device == "cuda" else 0
        fitting = runs_per_gpu * (self._gpus or 1)
        if device == "cpu":
            fitting = min(default_threads(), loky.cpu_count()) // threads
        self.size = self.room = workers or max(min(fitting, int(free // WORKER_BYTES)), 1)
        # Each worker alone would find room for its puzzles; together they may not.
        self._share = memory.Share(free / self.size, min((self._gpus or 1) / self.size, 1))
        self._waiters = ThreadPoolExecutor(self.size)
        self._running: dict[Future[Any], tuple[Job, _Worker, int | None]] = {}

    def call(self, function: Callable[..., Answer], *arguments: Any, parts: Any = ()) -> Answer:
        """In a worker if it may touch a GPU, of whose memory this process should hold none."""
        if not self._may_use_gpu:
            return function(*arguments)
        return _Worker(packed_call(function, *arguments, parts=parts)).outcome()

    def pace(self, plan: Plan) -> Pace:
        return self.call(Pace.measure, plan, parts=plan.settings.parts)

    def start(self, job: Job) -> None:
        busy = [gpu for _, _, gpu in self._running.values()]
        gpu = min(range(self._gpus), key=busy.count, default=None)
        worker = _Worker(
            packed_call(_perform, job, gpu, self._share, parts=job.plan.settings.parts)
        )
        self._running[self._waiters.submit(worker.outcome)] = job, worker, gpu

    def wait(self) -> Sequence[tuple[Job, str | None]]:
        ended = wait(self._running, timeout=0.5, return_when=FIRST_COMPLETED).done
        failures = ((self._running.pop(future)[0], future.exception()) for future in ended)
        return [(job, describe(error) if error else None) for job, error in failures]

    def close(self) -> None:
        for _, worker, _ in self._running.values():
            worker.stop()
        self._waiters.shutdown()
