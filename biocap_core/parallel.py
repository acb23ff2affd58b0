"""Work in blocks across threads, and tell of its progress where the caller asked for that."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Lock
from typing import Any, TypeVar

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")

# A block's keys, ranks and temporaries then stay near the size of a core's cache.
BLOCK_CELLS = 2**17
# Matrix products do their own blocking for the cache, so their blocks only bound the memory.
PRODUCT_CELLS = 2**23

_progress_shown: ContextVar[bool] = ContextVar("progress_shown", default=False)
_is_worker: ContextVar[bool] = ContextVar("is_worker", default=False)
_blas_lock = Lock()
_blas_limits: list[Any] = []


@contextmanager
def show_progress() -> Iterator[None]:
    """Draw a progress bar for any loop inside that lasts over a second."""
    token = _progress_shown.set(True)
    try:
        yield
    finally:
        _progress_shown.reset(token)


def announce(stage: str) -> None:
    """Log what the run is doing now. The command line prints it."""
    logging.getLogger("biocap").info("%s...", stage)


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """Yield ``items``, with a bar under `show_progress` and silently otherwise."""
    if not _progress_shown.get():
        return items
    # A kernel's sys.stderr reaches the notebook alone. The process's own reaches papermill's
    # terminal as well.
    return tqdm(items, desc=label, total=total, delay=1, leave=False, file=sys.__stderr__)


def row_blocks(rows: int, width: int, cells: int = BLOCK_CELLS) -> list[slice]:
    """Cut ``rows`` rows of ``width`` cells into slices of about ``cells`` cells.

    The cut depends on the shape alone, so results do not depend on the number of threads.
    """
    step = max(1, cells // max(1, width))
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding the loaded libraries takes milliseconds, which a small job would notice."""
    import scipy.linalg  # noqa: F401  It brings a BLAS of its own, which must be among them.

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep linear algebra on one thread. On small matrices, more only wait for one another."""
    # The limit is the whole process's, so it lasts until the last of those who asked has left.
    with _blas_lock:
        _blas_limits.append(_blas_limits[0] if _blas_limits else _thread_pools().limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            limit = _blas_limits.pop()
            if not _blas_limits:
                limit.restore_original_limits()


@contextmanager
def beside(work: Callable[[], Result]) -> Iterator[Future[Result]]:
    """Do some ``work`` on another core during the block, or before it if there is none."""
    pool = ThreadPoolExecutor(1, initializer=_is_worker.set, initargs=(cores() <= 2,))
    with one_blas_thread():
        started = pool.submit(work)
        pool.shutdown(wait=cores() == 1)
        yield started
        started.result()


def cores() -> int:
    """How many cores to use."""
    return joblib.cpu_count()


@cache
def _keep_freed_memory() -> None:
    """Have glibc reuse the memory of one block for the next.

    It returns freed memory to the system, and faults it in again, unless a larger piece has been
    freed before. That took a quarter of a search's time. Just under 32 MB is the most that counts.
    """
    np.empty(2**25 - 2**16, np.uint8)


def thread_map(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    label: str,
    most_threads: int | None = None,
) -> list[Result]:
    """Return ``[work(item) for item in items]``, computed on all cores.

    The environment variable ``LOKY_MAX_CPU_COUNT`` caps the threads, as it does for joblib.
    """
    _keep_freed_memory()
    threads = 1 if _is_worker.get() else min(cores(), len(items), most_threads or len(items))
    if threads <= 1:
        return [work(item) for item in progress(items, label)]
    pool = ThreadPoolExecutor(threads, initializer=_is_worker.set, initargs=(True,))
    # BLAS threads inside ours would fight over the same cores.
    with one_blas_thread(), pool:
        return list(progress(pool.map(work, items), label, len(items)))
