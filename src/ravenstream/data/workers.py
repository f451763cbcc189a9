"""An ordered map over worker processes that holds only a few results at a time."""

import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from itertools import chain, islice
from typing import TypeVar

import cv2

from ravenstream.errors import InputError, RunError

Job = TypeVar("Job")
Result = TypeVar("Result")

_WORTH_A_POOL = 8  # Fewer jobs than this are done before the workers would have started.
_MOST_WORKERS = 16
_WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Otherwise glibc hands each puzzle's buffers back to the system, and faults them in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}


def batched(items: Iterable[Job], size: int) -> Iterator[list[Job]]:
    items = iter(items)
    while batch := list(islice(items, size)):
        yield batch


def _start_worker(parent: int) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=leave_with_parent, daemon=True).start()


def in_order(
    work: Callable[[Job], Result], jobs: Iterable[Job], workers: int | None = None
) -> Iterator[Result]:
    """`map(work, jobs)` on `workers` processes, by default one for each core.

    loky neither forks nor imports `__main__` again, so this is safe in a script without a main
    guard, in a notebook, and after PyTorch has started its threads.
    """
    import loky  # type: ignore[import-untyped, unused-ignore]

    if workers is not None and workers < 1:
        raise InputError(f"--workers is {workers}. It must be at least 1.")
    jobs = iter(jobs)
    first = list(islice(jobs, _WORTH_A_POOL))
    if workers is None:
        workers = min(loky.cpu_count(), _MOST_WORKERS) if len(first) == _WORTH_A_POOL else 1
    if workers == 1 or multiprocessing.current_process().daemon:
        yield from map(work, chain(first, jobs))
        return
    pool = loky.ProcessPoolExecutor(
        workers,
        initializer=_start_worker,
        initargs=(os.getpid(),),
        env=_WORKER_ENVIRONMENT,
    )
    pending: deque[Future[Result]] = deque()
    try:
        for job in chain(first, jobs):
            pending.append(pool.submit(work, job))
            if len(pending) > 3 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor as error:
        raise RunError(
            "A worker process was killed, perhaps for lack of memory. Free some and try again."
        ) from error
    finally:
        pool.shutdown()
