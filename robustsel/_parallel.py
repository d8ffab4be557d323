"""Threads and the progress bar of one fit."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads the BLAS that numba calls, so that it is limited too)
from threadpoolctl import ThreadpoolController

from ._kernels.compile import compile_seconds

Item = TypeVar("Item")
Result = TypeVar("Result")

_QUIET_SECONDS = 2.0
_WORTH_THREADS = 0.002  # seconds of work


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _usable_cores() -> int:
    """joblib's count, which honours a process's affinity and a container's quota."""
    from joblib import cpu_count

    return cpu_count()


class _SingleThreadedBlas:
    """The limit is process-wide, so the first fit to start sets it and the last to end lifts it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.limit = _blas().limit(limits=1)
            self.users += 1

    def __exit__(self, *exception: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.limit.restore_original_limits()


single_threaded_blas = _SingleThreadedBlas()


class Workers:
    """Runs independent pieces of work in order or on threads, with the same results either way.

    ``progress`` is True for a bar, False for none, and None for one once the fit proves long,
    if a terminal or a notebook can show it.
    """

    def __init__(self, n_jobs: int = 1, progress: bool | None = False, title: str = "") -> None:
        self.n_jobs, self.title = n_jobs, title
        self.bar: Any = None
        self.disable = False if progress else None  # to tqdm, None means only on a terminal
        self.steps = 0
        wait = {True: 0.0, None: _QUIET_SECONDS, False: float("inf")}[progress]
        # Compiling is not the fit's own time, and announces itself.
        self.show_at = time.perf_counter() + wait - compile_seconds()

    @cached_property
    def count(self) -> int:
        """Counting the cores reads files, which a small fit is spared."""
        return self.n_jobs if self.n_jobs > 0 else max(1, _usable_cores() + 1 + self.n_jobs)

    def tick(self, stage: str) -> None:
        """Count one finished step."""
        self.steps += 1
        if self.bar is None and time.perf_counter() - compile_seconds() >= self.show_at:
            from tqdm.auto import tqdm

            self.bar = tqdm(
                desc=self.title,
                unit=" steps",
                initial=self.steps - 1,
                leave=False,
                disable=self.disable,
            )
        if self.bar is not None:
            self.bar.set_postfix_str(stage, refresh=False)
            self.bar.update()

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], seconds: float, stage: str
    ) -> list[Result]:
        """Apply ``function`` to each item; ``seconds`` is a rough guess at the total work."""
        results = []
        threads = min(self.count, len(items)) if seconds > _WORTH_THREADS else 1
        pool = ThreadPoolExecutor(threads) if threads > 1 else None
        try:
            for result in pool.map(function, items) if pool else map(function, items):
                results.append(result)
                self.tick(stage)
        finally:
            if pool:
                pool.shutdown(cancel_futures=True)
        return results


@contextmanager
def working(n_jobs: int = 1, progress: bool | None = False, title: str = "") -> Iterator[Workers]:
    """Run one fit. BLAS keeps to one thread, so that ``n_jobs`` cannot change any rounding."""
    workers = Workers(n_jobs, progress, title)
    try:
        with single_threaded_blas:
            yield workers
    finally:
        if workers.bar is not None:
            workers.bar.close()
