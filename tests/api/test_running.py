"""Threads, forks, Ctrl-C, the progress bar, memory and the cache of compiled code."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info

import robustsel as rs
from robustsel.datasets import simulate_pmreg


def coefficients(n_jobs=2, method="pmreg", n=3000, p=12):
    fit = getattr(rs, method)("y ~ .", simulate_pmreg(n=n, p=p).data, n_jobs=n_jobs)
    return getattr(fit, "raw", fit).params.tolist()


@pytest.mark.parametrize(
    "case",
    [("pmreg", 30_000, 12), ("pmreg", 80, 600), ("ltsreg", 9000, 30), ("sparselts", 80, 600)],
)
def test_n_jobs_never_changes_the_answer(case):
    assert coefficients(1, *case) == coefficients(2, *case) == coefficients(5, *case)


def test_fits_from_threads_agree_and_leave_global_state_alone():
    expected, limits = coefficients(), threadpool_info()
    state = np.random.get_state()[1].tolist()  # noqa: NPY002
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(coefficients, [2] * 8)) == [expected] * 8
    assert threadpool_info() == limits
    assert np.random.get_state()[1].tolist() == state  # noqa: NPY002


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fit_works_after_a_fork():
    expected = coefficients()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(coefficients).get(timeout=120) == expected


def test_short_fits_print_nothing_and_progress_shows_a_bar(capsys):
    coefficients()
    capsys.readouterr()
    data = rs.datasets.load("hbk")
    rs.pmreg("Y ~ .", data)
    assert capsys.readouterr() == ("", "")
    rs.pmreg("Y ~ .", data, progress=True)
    assert "pmreg" in capsys.readouterr().err


def test_ctrl_c_stops_a_long_fit():
    coefficients(method="ltsreg")
    data = simulate_pmreg(n=30_000, p=700).data
    sent = []

    def interrupt():
        sent.append(time.perf_counter())
        signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    timer = threading.Timer(1.0, interrupt)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        rs.ltsreg("y ~ .", data, progress=False)
    assert time.perf_counter() - sent[0] < 5


@pytest.mark.parametrize(("n", "p", "multiple"), [(300_000, 10, 4), (50, 20_000, 8)])
def test_memory_is_a_small_multiple_of_the_frame(n, p, multiple):
    values = np.random.default_rng(0).normal(size=(p + 1, n))
    values[0] += 3 * values[1]
    data = pd.DataFrame(values.T).rename(columns={0: "y"})
    rs.pmreg("y ~ .", data.iloc[:50, :200])
    tracemalloc.start()
    rs.pmreg("y ~ .", data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < multiple * values.nbytes


@pytest.fixture
def toy_kernels(tmp_path):
    """A package of two kernels in two files, compiled by our decorator."""
    package = tmp_path / "toy"
    package.mkdir()
    shutil.copy(Path(rs.__file__).parent / "_kernels" / "compile.py", package)
    header = "from .compile import kernel\n"
    (package / "callee.py").write_text(f"{header}@kernel\ndef value():\n    return 1\n")
    (package / "caller.py").write_text(
        f"{header}from .callee import value\n@kernel\ndef call():\n    return value()\n"
    )
    return package


def run_toy(package, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | variables
    code = "from toy.caller import call; print(call())"
    done = subprocess.run(
        [sys.executable, "-B", "-c", code], cwd=package.parent, env=environment, text=True,
        capture_output=True, check=True,
    )  # fmt: skip
    return done.stdout.strip(), done.stderr.count("\n")


def test_an_upgrade_never_runs_stale_code_and_compiling_says_so_once(toy_kernels):
    assert run_toy(toy_kernels) == ("1", 1)
    assert run_toy(toy_kernels) == ("1", 0)
    callee = toy_kernels / "callee.py"
    callee.write_text(callee.read_text().replace("return 1", "return 2"))
    assert run_toy(toy_kernels) == ("2", 1)


def test_kernels_run_where_no_cache_can_be_written(toy_kernels):
    # A file in place of each cache folder blocks writing, even for root.
    blocked = toy_kernels / "__pycache__"
    blocked.touch()
    assert run_toy(toy_kernels, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ("1", 1)
