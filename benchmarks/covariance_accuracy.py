"""Measure elemcov's errors beside its peers', and with wild rows.

    python benchmarks/covariance_accuracy.py [published sparse robust] [--sizes 200 400] [--runs 10]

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


def wild_versions(data, rng):
    """Spoil the first twentieth of the rows in several ways."""
    count, p = len(data) // 20, data.shape[1]
    spread, signs = data.std().to_numpy(), rng.choice([-1, 1], p)
    rows = data.to_numpy()[:count]
    versions = {
        "none": rows,
        "noise, 5 sd": 5 * spread * rng.normal(size=rows.shape),
        "cluster, 2 sd": rows + 2 * spread * signs,
        "all up 5 sd": rows + 5 * spread,
        "one cell, 10 sd": np.where(
            np.arange(p) == rng.integers(p, size=(count, 1)), 10 * spread, rows
        ),
    }
    for name, wild in versions.items():
        yield name, pd.DataFrame(np.vstack([wild, data[count:]]), columns=data.columns), count


def with_wild_rows(n, p, common, runs):
    rows, structure = [], BOTH if common else "sparse"
    for seed in range(runs):
        sample = rs.datasets.simulate_covariance(n=n, p=p, common=common, rng=seed)
        clean = sample.errors(elemcov(sample.data, structure=structure).covariance)["frobenius"]
        for name, data, count in wild_versions(sample.data, np.random.default_rng([seed, 1])):
            fit = elemcov(data, structure=structure, robust=True)
            bad = (np.arange(n) < count) & (name != "none")
            rows.append({
                "wild rows": name, "clean": clean,
                "robust": sample.errors(fit.covariance)["frobenius"],
                "found": fit.outliers[bad].mean(), "false": fit.outliers[~bad].mean(),
            })  # fmt: skip
    means = pd.DataFrame(rows).groupby("wild rows", sort=False).mean().reset_index()
    means["ratio"] = means["robust"] / means["clean"]
    show(f"Frobenius error with 5% wild rows, n = {n}, p = {p}, common = {common}", means)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["published", "sparse", "robust"])
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 400])
    parser.add_argument("--runs", type=int, default=10)
    arguments = parser.parse_args()
    for part, common in (("published", 0.5), ("sparse", 0.0)):
        for p in arguments.sizes if part in arguments.parts else ():
            beside_peers(p, arguments.runs, common)
    if "robust" in arguments.parts:
        for design in ((100, 200, 0.0), (100, 50, 0.5), (1000, 20, 0.5), (10_000, 10, 0.5)):
            with_wild_rows(*design, arguments.runs)
