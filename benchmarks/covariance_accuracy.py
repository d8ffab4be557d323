"""Measure elemcov's errors beside its peers' on the paper's design.

    python benchmarks/covariance_accuracy.py [published sparse] [--sizes 200 400] [--runs 10]

Every method is tuned from the data alone. Thresholding is the hard rule of Bickel and Levina, with
its level chosen by five-fold cross-validation in Frobenius norm.
"""

import argparse

import numpy as np
import pandas as pd
from harness import show
from sklearn.covariance import ledoit_wolf
from sklearn.model_selection import KFold

import robustsel as rs

BOTH = ("sparse", "lowrank")


def thresholded(S, level):
    return np.where((np.abs(S) > level) | np.eye(len(S), dtype=bool), S, 0.0)


def thresholding(X):
    S = np.cov(X.T, bias=True)
    levels = np.linspace(0, np.abs(np.triu(S, 1)).max(), 40)
    losses = np.zeros(len(levels))
    for train, test in KFold(5).split(X):
        fitted, held = np.cov(X[train].T), np.cov(X[test].T)
        losses += [np.sum((thresholded(fitted, level) - held) ** 2) for level in levels]
    return thresholded(S, levels[losses.argmin()])


def elemcov(data, **options):
    return rs.elemcov("~ .", data, progress=False, **options)


def beside_peers(p, runs, common):
    rows = []
    for seed in range(runs):
        sample = rs.datasets.simulate_covariance(p=p, common=common, rng=seed)
        data, S = sample.data, sample.data.cov(ddof=0)
        structure = BOTH if common else "sparse"
        grouped = ("group", "lowrank") if common else "group"
        ready = rs.elemcov(cov=S, nobs=len(data), structure=structure, progress=False)
        estimates = {
            "sample": S,
            "thresholding": thresholding(data.to_numpy()),
            "Ledoit-Wolf": ledoit_wolf(data)[0],
            "elemcov": elemcov(data, structure=structure).covariance,
            "elemcov, from cov=": ready.covariance,
            "elemcov, groups": elemcov(data, structure=grouped, groups=sample.groups).covariance,
        }
        rows += [{"method": name, **sample.errors(each)} for name, each in estimates.items()]
    means = pd.DataFrame(rows).groupby("method", sort=False).mean().reset_index()
    show(f"Mean errors, n = 100, p = {p}, common = {common}, {runs} runs", means)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["published", "sparse"])
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 400])
    parser.add_argument("--runs", type=int, default=10)
    arguments = parser.parse_args()
    for part, common in (("published", 0.5), ("sparse", 0.0)):
        for p in arguments.sizes if part in arguments.parts else ():
            beside_peers(p, arguments.runs, common)
