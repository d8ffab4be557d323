"""Time the sparse plus low-rank elemcov beside cvxpy, and with tuning and robust=True.

    python benchmarks/covariance_speed.py [--peer-sizes 50] [--sizes 50 200 400]

Both solvers get the correlations of the published design and the penalties that elemcov tunes.
cvxpy uses SCS at the loosest tolerance that comes within 1e-5 of its own tight solution, since
Clarabel is far slower on these cones. ``excess`` is our objective over that solution's, less 1.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

from harness import show, timed

import robustsel as rs

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from covariance_oracles import superposition_problem

BOTH = ("sparse", "lowrank")


def fitter(data):
    return partial(rs.elemcov, "~ .", data, structure=BOTH, robust=False, n_jobs=1, progress=False)


def beside_cvxpy(p, seed):
    data = rs.datasets.simulate_covariance(p=p, rng=seed).data
    lam = fitter(data)().tuning["lam"]
    ours, fit = timed(partial(fitter(data), lam=lam))

    def solve(eps):
        return superposition_problem(data.corr().to_numpy(), BOTH, lam).solve("SCS", eps=eps)

    best = solve(1e-8)
    for eps in (1e-4, 1e-5, 1e-6, 1e-7):
        seconds, value = timed(partial(solve, eps))
        if abs(value / best - 1) <= 1e-5:
            break
    row = {"p": p, "seed": seed, "eps": eps, "cvxpy_s": seconds, "ours_s": ours}
    return row | {"ratio": seconds / ours, "excess": fit.objective / best - 1}


def alone(p):
    fit = fitter(rs.datasets.simulate_covariance(p=p).data)
    tuned, result = timed(fit)
    return {
        "p": p,
        "tuned_s": tuned,
        "given_s": timed(partial(fit, lam=result.tuning["lam"]))[0],
        "sparse_tuned_s": timed(partial(fit, structure="sparse"))[0],
        "sparse_robust_s": timed(partial(fit, structure="sparse", robust=True))[0],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-sizes", type=int, nargs="+", default=[50])
    parser.add_argument("--sizes", type=int, nargs="+", default=[50, 200, 400])
    arguments = parser.parse_args()
    show("Beside cvxpy", [beside_cvxpy(p, seed) for p in arguments.peer_sizes for seed in range(3)])
    show("On one thread, n = 100", [alone(p) for p in arguments.sizes])
