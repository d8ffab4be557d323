"""Time latentgraph beside gglasso, and dirtygraph beside scikit-learn's and R's graphical lassos.

    python benchmarks/graph_speed.py [latent] [tuned] [sklearn] [glasso] [memory]
                                     [--sizes 100 500 1000]

Everyone gets the covariance matrix, and runs on one thread at default tolerances. ``ratio`` is the
peer's time over that of our public call, checks included. ``excess`` is our objective less the
peer's. gglasso's search has 20 tunings, and takes minutes at d = 1,000, as does scikit-learn.
``memory`` is the peak of a tuned fit, in d x d matrices.
"""

import argparse
import tracemalloc
import warnings

import numpy as np
from graph_peers import SIZES, draw, gglasso_fit, gglasso_search, latent_case, sparse_design
from harness import run_r, show, timed
from threadpoolctl import threadpool_limits

import robustsel as rs


def compared(ours, peer_seconds):
    ours()
    seconds, fit = timed(ours)
    return {"peer_s": peer_seconds, "ours_s": seconds, "ratio": peer_seconds / seconds}, fit


def against_gglasso(d, peer, **options):
    sample, covariance, n = latent_case(d)
    peer(covariance[:10, :10].copy(), n)
    seconds, precision = timed(lambda: peer(covariance, n))
    times, fit = compared(
        lambda: rs.latentgraph(cov=covariance, nobs=n, progress=False, **options), seconds
    )
    errors = {"peer_error": precision, "our_error": fit.precision.to_numpy()}
    yield {"d": d} | times | {name: sample.error(value) for name, value in errors.items()}


def latent(d):
    return against_gglasso(d, gglasso_fit, rank=SIZES[d][0], n_edges=d - 1)


def tuned(d):
    return against_gglasso(d, lambda covariance, n: gglasso_search(covariance, n)[0])


def against_lasso(d, peer):
    generator, n = np.random.default_rng(0), 2 * d
    for kind in ("chain", "random"):
        sample = np.corrcoef(draw(sparse_design(kind, d, generator), n, generator).T)
        for lam in np.sqrt(np.log(d) / n) * np.array([2, 1]):

            def objective(precision, sample=sample, lam=lam):
                penalty = lam * (np.abs(precision).sum() - np.trace(precision))
                return np.vdot(sample, precision) - np.linalg.slogdet(precision)[1] + penalty

            def ours(sample=sample, lam=lam):
                return rs.dirtygraph(cov=sample, nobs=n, lam=lam, progress=False)

            seconds, precision = peer(sample, lam)
            times, fit = compared(ours, seconds)
            excess = objective(fit.precision.to_numpy()) - objective(precision)
            yield {
                "d": d,
                "graph": kind,
                "lam": lam,
                "edges": fit.n_edges,
                **times,
                "excess": excess,
            }


def sklearn(d):
    from sklearn.covariance import graphical_lasso

    def peer(sample, lam):
        with warnings.catch_warnings(action="ignore"):
            return timed(lambda: graphical_lasso(sample, lam)[1])

    return against_lasso(d, peer)


def glasso(d):
    def peer(sample, lam):
        call = f"glasso::glasso(S, {float(lam)!r}, penalize.diagonal = FALSE)$wi"
        answer = run_r(f'loadNamespace("glasso"); timed(function() {call})', S=sample)
        precision = np.array(answer["result"])
        return answer["seconds"], (precision + precision.T) / 2

    return against_lasso(d, peer)


def memory(d):
    _, covariance, n = latent_case(d)
    for fit in (rs.latentgraph, rs.dirtygraph):
        fit(cov=covariance[:60, :60], nobs=n, progress=False)
        tracemalloc.start()
        fit(cov=covariance, nobs=n, progress=False)
        yield {
            "d": d,
            "fit": fit.__name__,
            "peak": tracemalloc.get_traced_memory()[1] / (8 * d * d),
        }
        tracemalloc.stop()


def main():
    studies = {study.__name__: study for study in (latent, tuned, sklearn, glasso, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=[*studies, []], default=[])
    parser.add_argument("--sizes", nargs="+", type=int, choices=SIZES, default=[100, 500])
    arguments = parser.parse_args()
    with threadpool_limits(1):
        for name in arguments.parts or studies:
            show(name, [row for d in arguments.sizes for row in studies[name](d)])


if __name__ == "__main__":
    main()
