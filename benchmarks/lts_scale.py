"""Fit the small-sample correction of the raw LTS scale by simulation, and check the one in use."""

import warnings

import numpy as np
import pandas as pd
from harness import show
from scipy.optimize import least_squares

import robustsel as rs
from robustsel._estimators.lts.fit import small_sample_factor


def mean_raw_scale(n, size, h):
    rng = np.random.default_rng([n, size, h])
    frames = (pd.DataFrame(rng.normal(size=(n, size))) for _ in range(max(20, 6000 // n)))
    return np.mean([rs.ltsreg("`0` ~ .", frame, h=h).raw.scale for frame in frames])


if __name__ == "__main__":
    warnings.simplefilter("ignore", rs.RobustselWarning)
    rows = [
        {"n": n, "size": size, "h": h, "mean scale": mean_raw_scale(n, size, h)}
        for n in (15, 30, 60, 150, 500)
        for size in (1, 2, 4, 8, 16, 32)
        if n >= 3 * size
        for h in ((n + size + 1) // 2, (3 * n + size) // 4, (9 * n + size) // 10)
    ]

    def misfit(constants):
        return [
            np.log(row["mean scale"] / small_sample_factor(row["n"], row["size"], row["h"]))
            + np.log(small_sample_factor(row["n"], row["size"], row["h"], constants))
            for row in rows
        ]

    show("Mean corrected scale on standard Gaussian data", rows)
    fitted = least_squares(misfit, [3.0, 0.7, 1.0, 0.0])
    print("Best constants:", fitted.x.round(3), "largest error:", np.abs(fitted.fun).max().round(3))
