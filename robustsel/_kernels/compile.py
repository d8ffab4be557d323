"""The one decorator that compiles a kernel."""

import hashlib
import pickle
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath assumes that nothing overflows, which a wild cell breaks.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
}

# numba keys its cache on a function's own file, so after an upgrade a caller would keep running
# an old callee from another file. A digest of all kernels in each name prevents that.
_DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()[:12]


_CACHE_FAULTS = (OSError, EOFError, pickle.UnpicklingError)


class _OptionalCache(FunctionCache):
    """The cache only saves time, so a full disk or a damaged file must not stop a fit."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except _CACHE_FAULTS:
            return self._start_afresh()

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except _CACHE_FAULTS:
            self._start_afresh()  # the index is written first, and now lists code that is not there

    def _start_afresh(self) -> None:
        with suppress(OSError):
            self.flush()


class _Kernel(CPUDispatcher):
    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        try:
            return super().__call__(*arguments, **keywords)
        except SystemError as error:
            # numba runs Python code to wrap a kernel's results. A pending Ctrl-C is raised there,
            # and comes out as the cause of a SystemError.
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__ is not None:
                cause = cause.__cause__
            raise cause from None


def kernel(function: Function) -> Function:
    """Compile on first use, without the GIL, and cache on disk where a folder is writable."""
    function.__qualname__ += f"_{_DIGEST}"
    compiled: Any = numba.njit(**_OPTIONS)(function)
    if compiled is not function:  # NUMBA_DISABLE_JIT leaves it as it is
        compiled.__class__ = _Kernel
        with suppress(RuntimeError):
            compiled._cache = _OptionalCache(function)
    return cast(Function, compiled)


class _CompileWatch(event.Listener):
    """Announces the first compilation of a kernel, and adds up the time that compiling takes."""

    announced = False
    seconds = 0.0
    depth = 0

    def on_start(self, started: Any) -> None:
        if not self.announced and started.data["dispatcher"].py_func.__qualname__.endswith(_DIGEST):
            self.announced = True
            print(
                "robustsel: compiling for this machine; later runs start at once.", file=sys.stderr
            )
        if self.depth == 0:
            self.began = time.perf_counter()
        self.depth += 1

    def on_end(self, ended: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.seconds += time.perf_counter() - self.began


_watch = _CompileWatch()
event.register("numba:compile", _watch)


def compile_seconds() -> float:
    """Time that this process has spent compiling."""
    return _watch.seconds
