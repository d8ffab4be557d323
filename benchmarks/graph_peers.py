"""The designs and the calls of gglasso that the two graph benchmarks share."""

import contextlib
import io

import numpy as np

import robustsel as rs

SIZES = {100: (2, 2000), 500: (5, 10_000), 1000: (8, 25_000)}  # d: (rank, n)
# Multiples of sqrt(log(d) / n) and sqrt(d / n).
LAM_STEPS = np.array([2.0, 1.2, 0.85, 0.6, 0.4])
MU_STEPS = np.array([3.6, 2.6, 1.9, 1.4])


def latent_case(d, n=None, seed=0, **options):
    """A sample, its covariance and its number of rows."""
    rank, usual = SIZES[d]
    sample = rs.datasets.simulate_latent(n=n or usual, d=d, rank=rank, rng=seed, **options)
    return sample, np.cov(sample.data.to_numpy().T, bias=True), n or usual


def quietly(call, *arguments, **options):
    with contextlib.redirect_stdout(io.StringIO()):
        return call(*arguments, **options)


def gglasso_fit(covariance, n):
    """One latent ADMM fit with the default tolerances, near the best tuning."""
    from gglasso.solver.single_admm_solver import ADMM_SGL

    d = len(covariance)
    lam, mu = LAM_STEPS[2] * np.sqrt(np.log(d) / n), MU_STEPS[2] * np.sqrt(d / n)
    solution = quietly(ADMM_SGL, covariance, lam, np.eye(d), latent=True, mu1=mu)[0]
    return solution["Theta"] - solution["L"]


def gglasso_search(covariance, n):
    """The precision that eBIC chooses, and those of the grid, at a single fit's tolerance."""
    from gglasso.helper.model_selection import single_grid_search

    d = len(covariance)
    lams, mus = LAM_STEPS * np.sqrt(np.log(d) / n), MU_STEPS * np.sqrt(d / n)
    best, sparse, lowrank, _ = quietly(
        single_grid_search, covariance, lams, n, latent=True, mu_range=mus, rtol=1e-4
    )
    sparse -= lowrank
    return best["Theta"] - best["L"], sparse


def sparse_design(kind, d, generator):
    """A correlation matrix whose graph is a "chain", "random", or of dense "blocks" of five."""
    if kind == "chain":
        return 0.6 ** np.abs(np.subtract.outer(np.arange(d), np.arange(d)))
    signs = generator.choice([-1, 1], (d, d))
    links = (generator.random((d, d)) < (3 if kind == "random" else 0.5) / d) * signs
    links = links * generator.uniform(0.3, 0.6, (d, d))
    if kind == "blocks":
        group = np.arange(d) // 5
        links = links + 0.15 * signs * ((group[:, None] % 2 == 0) & (group == group[:, None] + 1))
    links = np.triu(links, 1) + np.triu(links, 1).T
    covariance = np.linalg.inv(links + (0.3 - np.linalg.eigvalsh(links)[0]) * np.eye(d))
    return covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))


def draw(covariance, n, generator):
    return generator.standard_normal((n, len(covariance))) @ np.linalg.cholesky(covariance).T
