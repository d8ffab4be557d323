"""What robust="auto" gains on simulated wild rows, and what it costs on ordinary data.

    python benchmarks/structured_robust.py [wild time] [--runs 10]
    python benchmarks/structured_robust.py real

``wild`` divides the slopes' mean error by that of a plain fit before the rows were spoilt.
``real`` divides the held-out squared error on real data by that of ``robust=False``.
``time`` divides processor time by that of ``robust=False``, on clean data.
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
from harness import show

import robustsel as rs
from robustsel.datasets import simulate_sparse, simulate_tasks
from robustsel.datasets.structured_study import StructuredSample

FIRST_SEED = 1000
QUIET = {"progress": False, "n_jobs": 1}


def schools(rng, size):
    """Thirty tasks whose intercepts and three slopes scatter about common ones."""
    sample = simulate_tasks(n=size, p=5, tasks=30, shared=3, private=0, rng=rng)
    data, slopes, generator = sample.data.copy(), sample.slopes * 0.15, np.random.default_rng(rng)
    slopes.iloc[:3] += 1.0
    signal = (data[slopes.index].to_numpy() * slopes[data.task].T.to_numpy()).sum(axis=1)
    levels = generator.normal(size=30).repeat(size)
    data["y"] = signal + levels + 0.5 * generator.normal(size=len(data))
    return StructuredSample(data, slopes, sample.outliers)


def single(fit):
    return partial(fit, "y ~ .", **QUIET)


by_task = partial(rs.dirtyreg, "y ~ .", task="task", **QUIET)
DESIGNS = {
    "dirtyreg, 300 x 10": (partial(simulate_sparse, n=300, p=10), single(rs.dirtyreg)),
    "dantzig, 300 x 10": (partial(simulate_sparse, n=300, p=10), single(rs.dantzig)),
    "dirtyreg, 100 x 200": (simulate_sparse, single(rs.dirtyreg)),
    "dantzig, 100 x 200": (simulate_sparse, single(rs.dantzig)),
    "6 tasks, 60 x 64": (simulate_tasks, by_task),
    "30 tasks, 30 x 5": (partial(schools, size=30), by_task),
    "30 tasks, 8 x 5": (partial(schools, size=8), by_task),
}


def spoil(data, share, kind, generator):
    """Move responses by 8 to 16 standard deviations of the noise, or move whole rows."""
    data, bad = data.copy(), generator.permutation(len(data))[: round(share * len(data))]
    if kind == "leverage":
        data.loc[bad, "x1"] += 8.0
        data.loc[bad, "y"] -= 16.0
    else:
        signs = generator.choice([-1, 1], len(bad)) if kind == "both ways" else 1
        data.loc[bad, "y"] += signs * generator.uniform(4, 8, len(bad))
    return data


def wild(arguments):
    rows = []
    for name, (simulate, fit) in DESIGNS.items():
        if arguments.only not in name:
            continue
        samples = [simulate(rng=FIRST_SEED + run) for run in range(arguments.runs)]
        clean = np.mean([own.error(fit(own.data, robust=False).params) for own in samples])
        for kind in ("one way", "both ways", "leverage"):
            row, generator = {"design": name, "wild rows": kind}, np.random.default_rng(0)
            for share in (0.05, 0.15, 0.3):
                fits = [fit(spoil(own.data, share, kind, generator)) for own in samples]
                errors = [own.error(each.params) for own, each in zip(samples, fits, strict=True)]
                row[f"{share:.0%}"] = np.mean(errors) / clean
            rows.append(row)
    show("Error with wild rows, over that on clean data", rows)


def seconds(fit, samples, robust):
    fit(samples[0].data, robust=robust)
    start = time.process_time()
    for sample in samples:
        fit(sample.data, robust=robust)
    return (time.process_time() - start) / len(samples)


def timing(arguments):
    rows = []
    for name, (simulate, fit) in DESIGNS.items():
        samples = [simulate(rng=FIRST_SEED + run) for run in range(arguments.runs)]
        plain, auto = (seconds(fit, samples, robust) for robust in (False, "auto"))
        rows.append({"design": name, "plain, ms": 1e3 * plain, "ratio": auto / plain})
    show("Time of robust='auto' over robust=False", rows)


def main():
    studies = {"wild": wild, "time": timing}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--only", default="", help="part of the name of the designs to run")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.studies:
        studies[name](arguments)


if __name__ == "__main__":
    main()
