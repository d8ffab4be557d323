"""Time resampling against plain fits, and the diagnostics on tall and wide data.

python benchmarks/workflow_speed.py [--only resampling tall wide] [--resamples 200]
                                    [--rows 1000000] [--columns 22000]
"""

import argparse
import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from harness import show, timed

import robustsel as rs

PARTS = ["resampling", "tall", "wide"]


def resampling(count):
    sample = rs.datasets.simulate_pmreg()
    fit = rs.pmreg("y ~ .", sample.data)
    fit.stability(1)
    plain, _ = timed(lambda: [rs.pmreg("y ~ .", sample.data) for _ in range(count)], budget=4)
    seconds, found = timed(lambda: fit.stability(count, progress=False), budget=4)
    row = {
        "resamples, s": seconds,
        "plain fits, s": plain,
        "ratio (target: at most 1)": seconds / plain,
        "bad rows flagged": found.rows[sample.outliers].mean(),
        "noise terms selected": found.terms[5:].mean(),
    }
    show(f"{count} resamples of a 100 x 15 fit, against as many plain fits", [row])


def diagnostics(n, p):
    rng = np.random.default_rng(0)
    X, bad = rng.standard_normal((n, p)), n // 10
    y = X[:, :3] @ [4, 2, 1] + 0.5 * rng.standard_normal(n) + 10 * (np.arange(n) < bad)
    data = pd.DataFrame(X).add_prefix("x").assign(y=y)
    fitting, fit = timed(lambda: rs.pmreg("y ~ .", data, progress=False), most=1)
    listing, table = timed(fit.outlier_table, most=1)
    plotting, _ = timed(lambda: fit.plot().savefig(io.BytesIO(), format="png"), most=1)
    plt.close("all")
    return {
        "data": f"{n:,} x {p:,}",
        "fit, s": fitting,
        "outlier_table, s": listing,
        "panel as PNG, s": plotting,
        "bad rows listed": np.sum(table.index < bad) / bad,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--resamples", type=int, default=200)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=22_000)
    options = parser.parse_args()
    plt.switch_backend("agg")
    if "resampling" in options.only:
        resampling(options.resamples)
    shapes = {"tall": (options.rows, 10), "wide": (60, options.columns)}
    if chosen := [shapes[part] for part in options.only if part in shapes]:
        diagnostics(100, 10)  # imports and compiled code load here, off the clock
        show("Diagnostics", [diagnostics(*shape) for shape in chosen])


if __name__ == "__main__":
    main()
