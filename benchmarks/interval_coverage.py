"""Coverage of intervals and the size of tests over the 30 published scenarios.

python benchmarks/interval_coverage.py [--runs 100] [--bootstrap-runs 4] [--method pmreg]
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from harness import show
from scenarios import KEYS, SCENARIOS, draw

import robustsel as rs


def covered(limits, truth):
    """Whether each interval holds the truth. A dropped term has none, which counts as a miss."""
    return (limits[0] <= truth) & (truth <= limits[1])


def measure(fit, sample, fresh, bootstrap):
    truth = sample.params
    large, weak = truth >= 1, (truth > 0) & (truth < 1) & (fit.params != 0)
    noise = (truth == 0) & (truth.index != "Intercept")
    hits = covered(fit.conf_int(), truth)
    row = {
        "large": hits[large].mean(),
        "weak": hits[weak].mean(),
        "noise_p": (fit.pvalues[noise] < 0.05).mean(),
        "new_rows": covered(fit.get_prediction(fresh).conf_int(obs=True), fresh["y"]).mean(),
    }
    if bootstrap:
        limits, plain = fit.conf_int(method="bootstrap", progress=False), fit.conf_int()
        hits = covered(limits, truth)
        row["boot_large"], row["boot_weak"] = hits[large].mean(), hits[weak].mean()
        row["boot_width"] = ((limits[1] - limits[0]) / (plain[1] - plain[0]))[large].mean()
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--bootstrap-runs", type=int, default=4)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--method", choices=["pmreg", "ltsreg"], default="pmreg")
    options = parser.parse_args()
    warnings.simplefilter("ignore", rs.RobustselWarning)
    rows = []
    for number, scenario in enumerate(SCENARIOS):
        for run in range(options.runs):
            seed = options.first_seed + run
            sample = draw(scenario, seed)
            rng = np.random.default_rng([seed, number, 1])
            fresh = rs.datasets.simulate_pmreg(scenario["setting"], contamination=0, rng=rng).data
            fit = getattr(rs, options.method)("y ~ .", sample.data, n_jobs=1)
            rows.append(scenario | measure(fit, sample, fresh, run < options.bootstrap_runs))
    runs = pd.DataFrame(rows).set_index(KEYS)
    means = runs.groupby(KEYS, sort=False).mean()
    show("By scenario", means.reset_index())
    overall = {
        "mean": runs.mean(),
        "s.e.": runs.sem(),
        "lowest": means.min(),
        "highest": means.max(),
    }
    show("Over all scenarios", pd.DataFrame(overall).reset_index(names="measure"))


if __name__ == "__main__":
    main()
