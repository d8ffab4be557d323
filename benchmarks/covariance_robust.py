"""Measure robust="auto" in the covariance fits: on wild rows, on real data, and in time.

    python benchmarks/covariance_robust.py [wild] [real] [spoilt] [time] [--runs 10]

``wild`` spoils simulated rows, and gives the error over that of a plain fit to the clean data.
``real`` fits half of each real set with and without it, and compares the loss on the other half.
``spoilt`` spoils rows of the real sets, and gives the share of them that is flagged.
"""

import argparse
import warnings
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from covariance_data import SETS, halves, load
from harness import show, timed

import robustsel as rs

KINDS = ("noise 5", "noise 10", "shift 4", "shift 8", "two 8", "cell 10", "code 200")
SHARES = (0.05, 0.15, 0.3)


def spoilt(data, kind, share, rng):
    """Spoil the first rows, by so many standard deviations. Also return their number."""
    X, (name, size) = data.to_numpy().copy(), kind.split()
    count, p, center, step = round(share * len(X)), X.shape[1], X.mean(0), int(size) * X.std(0)
    if name == "noise":
        X[:count] = center + step * rng.normal(size=(count, p))
    elif name == "shift":
        X[:count] += step * rng.choice([-1, 1], p)
    elif name == "two":
        X[:count, :2] += step[:2] * [1, -1]
    elif name == "cell":
        columns = rng.integers(p, size=count)
        X[range(count), columns] = (center + step)[columns]
    else:
        X[:count, :2] = (center - step)[:2]
    return pd.DataFrame(X, columns=data.columns), count


def designs(seed):
    """Each fit, with clean data and the error of its estimate."""
    for n, p in ((300, 10), (100, 100)):
        sample = rs.datasets.simulate_covariance(n=n, p=p, common=0, rng=seed)
        yield rs.elemcov, sample.data, lambda f, s=sample: s.errors(f.covariance)["frobenius"]
    for fit, rank in ((rs.dirtygraph, 0), (rs.latentgraph, 2)):
        sample = rs.datasets.simulate_latent(n=2000, d=20, rank=rank, rng=seed)
        yield fit, sample.data, lambda f, s=sample: s.error(f.precision)


def wild(runs):
    rows = []
    for seed in range(runs):
        for fit, data, error in designs(seed):
            design = f"{fit.__name__} {len(data)} x {data.shape[1]}"
            clean = error(fit(data, robust=False, n_jobs=1))
            for kind, share in product(KINDS, SHARES):
                bad = spoilt(data, kind, share, np.random.default_rng([seed, 1]))[0]
                found = error(fit(bad, n_jobs=1, progress=False))
                rows.append(
                    {"design": design, "share": share, "kind": kind, "clean": clean, "error": found}
                )
    means = pd.DataFrame(rows).groupby(["design", "share", "kind"], sort=False).mean()
    return (means["error"] / means["clean"]).unstack()[list(KINDS)].reset_index()


def real(runs):
    rows = []
    for name in SETS:
        data = load(name)
        for train, test in map(partial(halves, data), range(runs)):
            auto, plain = (rs.elemcov(train, robust=each, n_jobs=1) for each in ("auto", False))
            losses = [-fit.score(test) / len(fit.location) for fit in (auto, plain)]
            rows.append(
                {
                    "set": name,
                    "flagged": auto.outliers.mean(),
                    "auto": losses[0],
                    "plain": losses[1],
                }
            )
    table = pd.DataFrame(rows).groupby("set", sort=False).mean()
    table["excess"] = (table["auto"] - table["plain"]) / table["plain"].abs()
    table.loc["mean"] = table.mean()
    return table.reset_index()


def spoilt_real(runs):
    rows, rng = [], np.random.default_rng(0)
    for name in SETS:
        train = halves(load(name), 0)[0]
        for kind, share in product(KINDS, SHARES[::2]):
            bad, count = spoilt(train, kind, share, rng)
            flags = rs.elemcov(bad, lam=1, floor=0).outliers.to_numpy()
            rows.append(
                {
                    "kind": kind,
                    "share": share,
                    "wild": flags[:count].mean(),
                    "others": flags[count:].mean(),
                }
            )
    return pd.DataFrame(rows).groupby(["kind", "share"], sort=False).mean().reset_index()


def time(runs):
    rows = []
    for (fit, data, _), share in product(designs(0), (0, 0.1)):
        bad = spoilt(data, "noise 10", share, np.random.default_rng(1))[0]
        auto, plain = (timed(partial(fit, bad, robust=r, n_jobs=1))[0] for r in ("auto", False))
        rows.append(
            {"fit": fit.__name__, "columns": data.shape[1], "share": share, "ratio": auto / plain}
        )
    return rows


if __name__ == "__main__":
    studies = {"wild": wild, "real": real, "spoilt": spoilt_real, "time": time}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=[*studies, []], default=[])
    parser.add_argument("--runs", type=int, default=10)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in arguments.parts or studies:
        show(part, studies[part](arguments.runs))
