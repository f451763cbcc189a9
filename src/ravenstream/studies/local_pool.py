"""Workers on this machine: a process for each job, so that one's death harms no other."""

import multiprocessing
import signal
from collections.abc import Callable, Sequence
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

import psutil
import torch

from ravenstream.errors import describe
from ravenstream.replay.storage import PUZZLE_BYTES
from ravenstream.runs.estimate import Pace
from ravenstream.runs.plan import Plan
from ravenstream.studies.jobs import Answer, Job

_BYTES_A_WORKER = 3e9


def _work(job: Job, gpu: int | None, reply: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        if gpu is not None:
            torch.cuda.set_device(gpu)
        job.perform()
    except BaseException as error:
        reply.send(describe(error))
    else:
        reply.send(None)


class LocalPool:
    def __init__(self, device: str, threads: int, workers: int | None, runs_per_gpu: int) -> None:
        self._memory = psutil.virtual_memory().available
        self._gpus = torch.cuda.device_count() if device == "cuda" else 0
        if device == "cpu":
            fitting = min(torch.get_num_threads() // threads, int(self._memory // _BYTES_A_WORKER))
        else:
            fitting = runs_per_gpu * (self._gpus or 1)
        self.size = workers or max(fitting, 1)
        self._running: dict[Any, tuple[Job, BaseProcess, int | None]] = {}

    def call(self, function: Callable[..., Answer], *arguments: Any) -> Answer:
        return function(*arguments)

    def pace(self, plan: Plan) -> Pace:
        return Pace.measure(plan)

    def start(self, job: Job) -> None:
        busy = [gpu for _, _, gpu in self._running.values()]
        gpu = min(range(self._gpus), key=busy.count, default=None)
        context = multiprocessing.get_context("spawn")
        inbox, reply = context.Pipe(duplex=False)
        process = context.Process(target=_work, args=(self._fitted(job), gpu, reply))
        process.start()
        reply.close()
        self._running[inbox] = job, process, gpu

    def _fitted(self, job: Job) -> Job:
        """Each worker would find room for its own raw puzzles; together they may not."""
        config, puzzles = job.plan.config, int(job.plan.curriculum.bounds[-1])
        raw = min(puzzles, config.buffer or puzzles) * PUZZLE_BYTES
        if config.device != "cpu" or self.size * raw < self._memory / 2:
            return job
        return replace(job, plan=replace(job.plan, config=replace(config, packed=True)))

    def wait(self) -> Sequence[tuple[Job, str | None]]:
        ended = []
        for inbox in wait(list(self._running), timeout=0.5):
            job, process, _ = self._running.pop(inbox)
            assert isinstance(inbox, Connection)
            with inbox:
                try:
                    failure = inbox.recv()
                except EOFError:
                    process.join()
                    failure = f"Its worker died with status {process.exitcode}."
            process.join()
            ended.append((job, failure))
        return ended

    def close(self) -> None:
        # A run answers SIGTERM by saving itself.
        for _, process, _ in self._running.values():
            process.terminate()
        for _, process, _ in self._running.values():
            process.join()
