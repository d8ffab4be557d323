"""Growth with size, peak memory, start-up, and the calls that follow a fit."""

import argparse
import os
import subprocess
import sys
import tempfile
import tracemalloc

import numpy as np
import pandas as pd
from harness import show, timed

import robustsel as rs


def regression(n, p):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(p, n)).T).add_prefix("x")
    y = 3 * data.x0 + 2 * data.x1 + data.x2 + rng.normal(size=n) + 12 * (rng.random(n) < 0.1)
    return pd.concat([y.rename("y"), data], axis=1)


def milliseconds(call):
    return 1e3 * timed(call, budget=0.3)[0]


def growth():
    rows = []
    sizes = [(n, 20) for n in (100, 1000, 10_000, 100_000, 1_000_000)]
    sizes += [
        (2000, 100),
        (20_000, 100),
        (100, 500),
        (100, 5000),
        (200, 2000),
        (200, 20_000),
        (60, 22_000),
    ]
    for n, p in sizes:
        data = regression(n, p)
        methods = [rs.pmreg, rs.sparselts] + [rs.ltsreg] * (n > p)
        times = {
            m.__name__: milliseconds(lambda m=m, d=data: m("y ~ .", d, progress=False))
            for m in methods
        }
        rows.append({"n": n, "p": p, **times})
    show("Milliseconds for a default fit", rows)


def memory():
    data, rows = regression(1_000_000, 10), []
    for method in (rs.pmreg, rs.ltsreg, rs.sparselts):
        tracemalloc.start()
        method("y ~ .", data, progress=False)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows.append({"fit": method.__name__, "peak / frame": peak / data.memory_usage().sum()})
    show("Peak memory beyond the frame, 1,000,000 x 10", rows)


def startup():
    fit = "import robustsel as rs; rs.pmreg('Y ~ .', rs.datasets.load('hbk'))"
    with tempfile.TemporaryDirectory() as cache:

        def seconds(code, **repeats):
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            command = [sys.executable, "-c", code]
            return timed(lambda: subprocess.run(command, env=environment, check=True), **repeats)[0]

        first = seconds(fit, most=1)
        later, peer = seconds(fit, budget=6), seconds("import statsmodels.api", budget=6)
    row = {"first fit": first, "later": later, "statsmodels": peer, "ratio": later / peer}
    show("Seconds for a new process to import and fit", [row])


def after_the_fit():
    rows = []
    for n, p, formula in [
        (100, 15, "y ~ ."), (1_000_000, 10, "y ~ ."), (60, 22_000, "y ~ ."),
        (200, 5, "y ~ . + g:x0"), (100_000, 5, "y ~ . + g:x0"), (5000, 10, "y ~ (. - g)^2 + g"),
    ]:  # fmt: skip
        data = regression(n, p)
        if "g" in formula:
            data["g"] = np.random.default_rng(2).choice(
                list("abcdefghijkl"[: 4 if n < 1000 else 12]), n
            )
        seconds, fit = timed(lambda f=formula, d=data: rs.pmreg(f, d, progress=False), budget=0.3)
        calls = {
            "predict": lambda fit=fit, data=data: fit.predict(data),
            "summary": lambda fit=fit: str(fit.summary()),
            "outlier_table": fit.outlier_table,
            "path": lambda fit=fit: fit.path,
        }
        times = {name: 1e3 * timed(call, most=1)[0] for name, call in calls.items()}
        rows.append({"formula": formula, "n": n, "p": p, "pmreg": 1e3 * seconds, **times})
    show("Milliseconds for the fit, and for the first call of each method", rows)


STUDIES = [growth, memory, startup, after_the_fit]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help=", ".join(study.__name__ for study in STUDIES))
    chosen = parser.parse_args().studies
    for size in ((100, 5), (50, 200)):
        warm = rs.pmreg("y ~ .", regression(*size))
        str(warm.summary()), warm.outlier_table(), rs.sparselts("y ~ .", regression(*size))
    for study in STUDIES:
        if study.__name__ in chosen or not chosen:
            study()
