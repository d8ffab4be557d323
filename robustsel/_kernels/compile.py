"""The one decorator that compiles a kernel."""

import hashlib
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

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


def kernel(function: Function) -> Function:
    """Compile on first use, without the GIL, and cache on disk where a folder is writable."""
    function.__qualname__ += f"_{_DIGEST}"
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**_OPTIONS)(function))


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
