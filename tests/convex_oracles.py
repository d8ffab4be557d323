"""The structured regressions written out for cvxpy, and data to try them on."""

import cvxpy as cp
import numpy as np
import pandas as pd

from robustsel.norms import L1, KSupport


def correlated(n, p, seed=0, rho=0.5, signals=6, tasks=1):
    """Return X as (rows, columns), with autoregressive columns, and Y."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    for j in range(1, p):
        X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
    coef = np.zeros((p, tasks))
    coef[:signals] = rng.uniform(0.7, 1.5, (signals, tasks)) * rng.choice([-1, 1], (signals, tasks))
    return X, X @ coef + 0.5 * rng.normal(size=(n, tasks))


def as_frame(X, Y):
    names = ["y"] if Y.shape[1] == 1 else [f"y{k}" for k in range(Y.shape[1])]
    return pd.DataFrame(np.hstack([Y, X]), columns=[*names, *(f"x{j}" for j in range(X.shape[1]))])


def dirty_problem(Xs, ys, lam, size, order):
    """One design and response per task, with groups of ``size`` neighbouring columns."""
    p, tasks = Xs[0].shape[1], len(ys)
    sparse, grouped = cp.Variable((p, tasks)), cp.Variable((p, tasks))
    coef, n = cp.Variable((p, tasks)), np.mean([len(y) for y in ys])
    loss = sum(cp.sum_squares(ys[k] - Xs[k] @ coef[:, k]) for k in range(tasks)) / (2 * n)
    sizes = cp.norm(cp.reshape(grouped, (p // size, size * tasks), order="C"), order, axis=1)
    penalty = lam[0] * cp.sum(cp.abs(sparse)) + lam[1] * cp.sum(sizes)
    return cp.Problem(cp.Minimize(loss + penalty), [coef == sparse + grouped])


def dantzig_problem(X, y, norm, lam):
    n, p = X.shape
    theta, pull = cp.Variable(p), cp.Variable(p)
    if p <= n:
        rules = [pull == X.T @ y / n - (X.T @ X / n) @ theta]
    else:
        resid = cp.Variable(n)
        rules = [resid == y - X @ theta, pull == X.T @ resid / n]
    if isinstance(norm, L1):
        weights = np.ones(p) if norm.weights is None else norm.weights
        return cp.Problem(
            cp.Minimize(weights @ cp.abs(theta)), [*rules, cp.abs(pull) <= lam * weights]
        )
    if isinstance(norm, KSupport):
        level, shares, costs = cp.Variable(), cp.Variable(p), cp.Variable(p)
        rules += [
            cp.SOC(shares + costs, cp.vstack([2 * theta, shares - costs]), axis=0),
            shares <= level,
            cp.sum(shares) <= norm.k * level,
            cp.sum_largest(cp.square(pull / lam), norm.k) <= 1,
        ]
        return cp.Problem(cp.Minimize((level + cp.sum(costs)) / 2), rules)
    # The dual ball holds whatever a doubly stochastic mixture of the weights dominates.
    mixture = cp.Variable((p, p), nonneg=True)
    rules += [
        cp.abs(pull) <= lam * mixture @ norm.weights,
        cp.sum(mixture, axis=0) == 1,
        cp.sum(mixture, axis=1) == 1,
    ]
    return cp.Problem(cp.Minimize(cp.dotsort(cp.abs(theta), norm.weights)), rules)


def optimum(problem):
    return problem.solve(cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-9, tol_feas=1e-9)
