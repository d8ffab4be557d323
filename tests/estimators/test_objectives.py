"""Each estimator reaches the optimum that an independent method finds."""

from itertools import combinations, product
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import robustsel as rs

# Arbitrary penalties flag too many rows or leave too few, which is not what is tested here.
pytestmark = pytest.mark.filterwarnings("ignore::robustsel.RobustselWarning")


def contaminated(seed, n, p):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) * rng.uniform(0.3, 5, p) + rng.normal(size=p)
    y = 2 + X[:, :2] @ [1.5, -1] + rng.normal(size=n)
    y[: n // 6] += rng.normal(6, 4, n // 6)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def assert_matches_cvxpy(fit, X, y, slope_penalty, lam, mu, weights=1.0):
    root = np.sqrt(weights)
    distances = np.abs(root * fit.initial.resid.to_numpy())
    b, g = cp.Variable(X.shape[1] + 1), cp.Variable(len(y))
    loss = cp.sum_squares(cp.multiply(root, y - b[0] - X @ b[1:] - g))
    objective = loss + lam * slope_penalty(b[1:]) + mu * cp.norm1(cp.multiply(root / distances, g))
    best = cp.Problem(cp.Minimize(objective)).solve(solver="CLARABEL")
    b.value, g.value = fit.penalized_params.to_numpy(), fit.shifts.to_numpy()
    assert fit.converged
    assert objective.value == pytest.approx(best, rel=1e-6)
    assert fit.outliers.tolist() == (g.value != 0).tolist()


EXACT = {"standardize": False, "adaptive": False, "refit": False}


@pytest.mark.parametrize(("n", "p"), [(40, 4), (150, 12), (30, 70)])
@pytest.mark.parametrize(("lam", "mu"), [(0.05, 0.02), (0.5, 8.0), (20.0, 1.0), (400.0, 30.0)])
def test_pmreg_matches_cvxpy(n, p, lam, mu):
    data = contaminated(n, n, p)
    fit = rs.pmreg("y ~ .", data, lam=lam, mu=mu, **EXACT)
    assert_matches_cvxpy(fit, data.to_numpy()[:, :-1], data.y.to_numpy(), cp.norm1, lam, mu)


def test_adaptive_weights_are_the_starts_coefficients():
    data = contaminated(1, 80, 6)
    fit = rs.pmreg("y ~ .", data, lam=3.0, mu=9.0, standardize=False, refit=False)
    sizes = fit.initial.params.abs().to_numpy()[1:]
    X, y = data.to_numpy()[:, :-1], data.y.to_numpy()
    assert_matches_cvxpy(fit, X, y, lambda b: cp.norm1(b / sizes), 3.0, 9.0)


@pytest.mark.parametrize("lam", [1.0, 25.0, 90.0])
def test_factors_weights_and_kept_terms_match_cvxpy(lam):
    rng = np.random.default_rng(2)
    data = contaminated(2, 90, 3).assign(g=rng.choice(list("abcd"), 90))
    data["y"] += 1.5 * (data.g == "b")
    weights = rng.uniform(1, 9, 90)
    fit = rs.pmreg("y ~ .", data, lam=lam, mu=20.0, keep="x2", weights=weights, **EXACT)
    dummies = pd.get_dummies(data.g, drop_first=True).to_numpy(float)
    centred = dummies - dummies.mean(axis=0)

    def penalty(b):
        return cp.norm1(b[:2]) + np.sqrt(3 / 90) * cp.norm2(centred @ b[3:])

    X = np.column_stack([data[["x0", "x1", "x2"]], dummies])
    assert_matches_cvxpy(fit, X, data.y.to_numpy(), penalty, lam, 20.0, weights)


def exhaustive(data, h, lam):
    """The best subset's objective; a lasso is the best least-squares fit over all sign patterns."""
    X, y = data.to_numpy()[:, :-1], data.y.to_numpy()
    rows = np.array(list(combinations(range(len(y)), h)))
    X, y = X[rows] - X[rows].mean(axis=1, keepdims=True), y[rows] - y[rows].mean(1, keepdims=True)
    best = (y**2).sum(axis=1).min()
    for signs in map(np.array, product([-1, 0, 1] if lam else [1], repeat=X.shape[2])):
        if signs.any():
            Z = X[:, :, signs != 0]
            right = np.einsum("sij,si->sj", Z, y) - h * lam * signs[signs != 0] / 2
            b = np.linalg.solve(np.einsum("sij,sik->sjk", Z, Z), right[..., None])
            values = ((y - (Z @ b)[..., 0]) ** 2).sum(axis=1) + h * lam * np.abs(b).sum(axis=(1, 2))
            best = min(best, values.min())
    return best


@pytest.mark.parametrize("seed", range(25))
def test_trimmed_fits_match_exhaustive_search(seed):
    n, p, h = 12 + seed % 3, 2 + seed % 2, 8 + seed % 4
    data = contaminated(seed, n, p)
    plain = rs.ltsreg("y ~ .", data, h=h).raw
    assert plain.objective == pytest.approx(exhaustive(data, h, 0.0), rel=1e-8)
    assert plain.subset.sum() == h
    lam = [0.05, 0.5, 3.0][seed % 3]
    sparse = rs.sparselts("y ~ .", data, h=h, lam=lam, standardize=False).raw
    assert sparse.objective == pytest.approx(exhaustive(data, h, lam), rel=1e-8)


@pytest.mark.parametrize(("n", "p"), [(60, 5), (40, 90), (3000, 8)])
def test_sparselts_reports_the_objective_of_its_coefficients(n, p):
    data = contaminated(3, n, p)
    fit = rs.sparselts("y ~ .", data, lam=0.4, standardize=False)
    X, y, h = data.to_numpy()[:, :-1], data.y.to_numpy(), fit.breakdown.h
    intercept, *slopes = fit.raw.params
    trimmed = np.sort((y - intercept - X @ slopes) ** 2)[:h].sum()
    assert fit.raw.objective == pytest.approx(trimmed + h * 0.4 * np.abs(slopes).sum())

    kept, b = ~fit.outliers.to_numpy(), cp.Variable(p + 1)
    lasso = cp.sum_squares(y[kept] - b[0] - X[kept] @ b[1:]) + kept.sum() * 0.4 * cp.norm1(b[1:])
    best = cp.Problem(cp.Minimize(lasso)).solve(solver="CLARABEL")
    b.value = fit.params.to_numpy()
    assert lasso.value == pytest.approx(best, rel=1e-6)


R_OBJECTIVES = pd.read_csv(Path(__file__).parents[1] / "reference" / "trimmed_objectives.csv")


@pytest.mark.parametrize(
    "case", list(R_OBJECTIVES.itertuples()), ids=lambda case: f"{case.name}-{case.Index}"
)
def test_objective_is_no_worse_than_rs(case):
    data = rs.datasets.load(case.name).drop(columns="State", errors="ignore")
    penalty = {"lam": case.lam} if case.lam else {}
    fit = getattr(rs, case.method)(
        f"{case.response} ~ .", data, h=case.h, standardize=False, **penalty
    )
    assert fit.raw.objective <= case.objective * (1 + 1e-9)
