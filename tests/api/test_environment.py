"""A fit runs wherever it is put: on few cores, into a log, or with a cache that fails."""

import errno
import importlib.util
import io
import os
import signal
import sys
import threading

import numpy as np
import pytest
from numba.core.caching import IndexDataCacheFile

from robustsel import _parallel

SOURCE = """
import numpy as np
from robustsel._kernels.compile import kernel

@kernel
def spin(steps):
    total = 0.0
    for step in range(steps):
        total = np.cos(total + step)
    return np.full(1, total), np.zeros(1)
"""


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """Import one small kernel anew, as another process would."""
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    (tmp_path / "spinning.py").write_text(SOURCE)

    def load():
        spec = importlib.util.spec_from_file_location("spinning", tmp_path / "spinning.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "spinning", module)
        spec.loader.exec_module(module)
        return module.spin

    return load


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_an_emptied_cache_file_is_replaced(fresh_kernel, tmp_path, pattern):
    fresh_kernel()(1)
    (path,) = tmp_path.rglob(pattern)
    path.write_bytes(b"")
    assert fresh_kernel()(1)[0] == 1
    healed = fresh_kernel()
    assert healed(1)[0] == 1 and healed.stats.cache_hits


def test_a_full_disk_costs_only_the_cache(fresh_kernel, monkeypatch):
    def full(self, path):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", full)
    assert fresh_kernel()(1)[0] == 1


def test_ctrl_c_inside_a_kernel_is_a_keyboard_interrupt(fresh_kernel):
    spin = fresh_kernel()
    assert np.isfinite(spin(1)[0])
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
        while True:
            spin(10_000_000)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs processor affinity")
def test_all_cores_means_those_that_the_process_may_use():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        assert _parallel.Workers(-1).count == 1
    finally:
        os.sched_setaffinity(0, cores)


@pytest.mark.parametrize("terminal", [True, False])
def test_a_long_fit_shows_its_bar_only_on_a_terminal(monkeypatch, terminal):
    stream = type("Stream", (io.StringIO,), {"isatty": lambda self: terminal})()
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(_parallel, "_QUIET_SECONDS", 0.0)
    with _parallel.working(progress=None, title="pmreg") as workers:
        workers.tick("start")
    assert ("pmreg" in stream.getvalue()) == terminal
