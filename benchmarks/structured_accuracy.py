"""Accuracy of dirtyreg and dantzig on simulated data, tuned from the data alone.

    python benchmarks/structured_accuracy.py [tasks recovery rate] [--runs 20] [--plot FILE]

Errors are l2 or Frobenius distances of the slopes from the truth, averaged over the runs.
"""

import argparse

import numpy as np
import pandas as pd
from harness import show
from sklearn.linear_model import LassoCV, MultiTaskLassoCV

import robustsel as rs
from robustsel.datasets import simulate_sparse, simulate_tasks
from robustsel.norms import L1, OWL, KSupport

FIRST_SEED = 1000


def dirty(sample, **options):
    options = {"robust": False} | options
    if "task" in sample.data:
        return rs.dirtyreg("y ~ .", sample.data, task="task", progress=False, **options)
    formula = f"cbind({', '.join(sample.slopes.columns)}) ~ ."
    return rs.dirtyreg(formula, sample.data, progress=False, **options)


def each_task(sample, estimate):
    """Apply ``estimate(X, y, true slopes)`` to every task on its own."""
    data, slopes = sample.data, sample.slopes.copy()
    for task in slopes:
        rows, response = (data[data.task == task], "y") if "task" in data else (data, task)
        X, y = rows[slopes.index].to_numpy(), rows[response].to_numpy()
        slopes[task] = estimate(X, y, sample.slopes[task].to_numpy())
    return slopes


def oracle(X, y, truth):
    coef, support = np.zeros(len(truth)), X[:, truth != 0]
    coef[truth != 0] = np.linalg.lstsq(support - support.mean(axis=0), y, rcond=None)[0]
    return coef


def multi_task_lasso(sample):
    """scikit-learn's, which needs one design; otherwise ours, without the sparse part."""
    if "task" in sample.data:
        return dirty(sample, lam=(np.inf, None), penalty="l1").params
    X, Y = sample.data[sample.slopes.index], sample.data[sample.slopes.columns]
    return pd.DataFrame(MultiTaskLassoCV(eps=0.01).fit(X, Y).coef_.T, X.columns, Y.columns)


METHODS = {
    "oracle": lambda sample: each_task(sample, oracle),
    "mcp": lambda sample: dirty(sample).params,
    "mcp, not pooled": lambda sample: dirty(sample, pool=False).params,
    "scad": lambda sample: dirty(sample, penalty="scad").params,
    "convex": lambda sample: dirty(sample, penalty="l1").params,
    "mcp, l-infinity": lambda sample: dirty(sample, group_norm=np.inf).params,
    "convex, l-infinity": lambda sample: dirty(sample, penalty="l1", group_norm=np.inf).params,
    "lasso": lambda sample: each_task(sample, lambda X, y, _: LassoCV(eps=0.01).fit(X, y).coef_),
    "multi-task lasso": multi_task_lasso,
}


def scored(samples, name):
    fits = [(sample, METHODS[name](sample)) for sample in samples]
    return {
        "method": name,
        "error": np.mean([sample.error(params) for sample, params in fits]),
        "exact support": np.mean([sample.recovered(params) for sample, params in fits]),
    }


def tasks(seeds, _):
    for one_design in (False, True):
        samples = [simulate_tasks(one_design=one_design, rng=seed) for seed in seeds]
        table = pd.DataFrame([scored(samples, name) for name in METHODS])
        table["mcp / this"] = table.error[1] / table.error
        show(f"6 tasks, n = 60, p = 64, one_design={one_design}", table)


def recovery(seeds, file):
    rows = [
        {"n": n, **scored([simulate_tasks(n=n, rng=seed) for seed in seeds], name)}
        for n in (20, 30, 40, 60, 100)
        for name in ("mcp, not pooled", "convex")
    ]
    table = pd.DataFrame(rows).pivot(index="n", columns="method", values="exact support")
    show("Share of runs with exactly the true signs", table.reset_index())
    if file:
        ax = table.plot(marker="o", xlabel="Rows per task", ylabel="Share with the exact support")
        ax.figure.savefig(file, dpi=90, bbox_inches="tight")


def rate(seeds, _):
    p, sizes, rows = 200, (100, 400, 1600), []
    for norm in (L1(), KSupport(3), OWL(np.linspace(2, 1, p))):
        errors, ratios, noises = np.zeros((len(sizes), len(seeds))), [], []
        for (i, j), _ in np.ndenumerate(errors):
            sample = simulate_sparse(n=sizes[i], p=p, rng=seeds[j])
            fit, truth = (
                rs.dantzig("y ~ .", sample.data, norm=norm, standardize=False, robust=False),
                sample.slopes,
            )
            miss = fit.params[truth.index] - truth
            errors[i, j], bound = np.linalg.norm(miss), norm.compatibility_bound(truth)
            noises.append(errors[i, j] / (0.5 * bound * norm.ball_width_bound(p) / sizes[i] ** 0.5))
            if norm.value(fit.params[truth.index]) <= norm.value(truth):
                ratios.append(norm.value(miss) / errors[i, j] / bound)
        means = errors.mean(axis=1)
        rows.append(
            {
                "norm": type(norm).__name__,
                **{f"n={n}": error for n, error in zip(sizes, means, strict=True)},
                "slope": np.polyfit(np.log(sizes), np.log(means), 1)[0],
                "max error/rate": max(noises),
                "max compat./bound": max(ratios),
                "width": norm.width_estimate(truth),
                "bound": norm.width_bound(truth),
            }
        )
    show("Dantzig selector, p = 200, s = 5; theory predicts the slope -0.5", rows)


def main():
    studies = {study.__name__: study for study in (tasks, recovery, rate)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--plot", help="where to save the plot of support recovery")
    arguments = parser.parse_args()
    for name in arguments.studies:
        studies[name](range(FIRST_SEED, FIRST_SEED + arguments.runs), arguments.plot)


if __name__ == "__main__":
    main()
