"""Measure the errors of latentgraph and dirtygraph, tuned from the data alone.

    python benchmarks/graph_accuracy.py [latent] [few_rows] [sparse]
                                        [--sizes 100 500 1000] [--runs 5]

Errors are Frobenius distances from the true precision matrix, averaged over the runs. gglasso's
"best" is the least error on its grid of 20 tunings, judged against the truth. That grid takes
minutes a run at d = 1,000.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from graph_peers import SIZES, draw, gglasso_search, latent_case, sparse_design
from harness import show

import robustsel as rs


def against_gglasso(d, n, seed):
    sample, covariance, n = latent_case(d, n, seed)
    fit = rs.latentgraph(cov=covariance, nobs=n, progress=False)
    chosen, grid = gglasso_search(covariance, n)
    errors = np.array([[sample.error(precision) for precision in row] for row in grid])
    place = np.unravel_index(errors.argmin(), errors.shape)
    inside = all(0 < k < size - 1 for k, size in zip(place, errors.shape, strict=True))
    ours = sample.error(fit.precision.to_numpy())
    return {
        "d": d, "n": n, "rank_found": fit.rank == SIZES[d][0], "edges": fit.n_edges, "ours": ours,
        "best": errors.min(), "best_inside": inside, "ebic": sample.error(chosen),
        "over_best": ours / errors.min(), "over_ebic": ours / sample.error(chosen),
    }  # fmt: skip


def latent(sizes, runs):
    return ["d", "n"], [against_gglasso(d, None, seed) for d in sizes for seed in range(runs)]


def few_rows(sizes, runs):
    return ["d", "n"], [against_gglasso(d, 4 * d, seed) for d in sizes for seed in range(runs)]


def sparse(sizes, runs, d=50, n=400):
    from sklearn.covariance import GraphicalLassoCV

    rows = []
    groups = {g: [f"x{j}" for j in range(5 * g, 5 * g + 5)] for g in range(d // 5)}
    for kind in ("chain", "random", "blocks"):
        for seed in range(runs):
            generator = np.random.default_rng(seed)
            covariance = sparse_design(kind, d, generator)
            truth = np.linalg.inv(covariance)
            data = pd.DataFrame(draw(covariance, n, generator)).add_prefix("x")
            options = {
                "default": {}, "l1": {"penalty": "l1"}, "cv": {"criterion": "cv"},
                "mcp": {"penalty": "mcp"}, "scad": {"penalty": "scad"},
                "l1, groups": {"groups": groups, "penalty": "l1"},
                "mcp, groups": {"groups": groups, "penalty": "mcp"},
            }  # fmt: skip
            fits = {
                name: rs.dirtygraph("~ .", data, progress=False, **option).precision.to_numpy()
                for name, option in options.items()
            }
            with warnings.catch_warnings(action="ignore"):
                fits["GraphicalLassoCV"] = GraphicalLassoCV().fit(data).precision_
            real = np.triu(np.abs(truth) > 1e-9, 1)
            for name, precision in fits.items():
                found = np.triu(precision != 0, 1)
                rows.append({
                    "graph": kind, "method": name, "error": np.linalg.norm(precision - truth),
                    "f1": 2 * (found & real).sum() / (found.sum() + real.sum()),
                })  # fmt: skip
    return ["graph", "method"], rows


def main():
    studies = {study.__name__: study for study in (latent, few_rows, sparse)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=[*studies, []], default=[])
    parser.add_argument("--sizes", nargs="+", type=int, choices=SIZES, default=[100])
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    for name in arguments.parts or studies:
        keys, rows = studies[name](arguments.sizes, arguments.runs)
        show(name, pd.DataFrame(rows).groupby(keys, sort=False).mean().reset_index())


if __name__ == "__main__":
    main()
