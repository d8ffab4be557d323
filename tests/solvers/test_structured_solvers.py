"""The dirty and Dantzig solvers against cvxpy and HiGHS, on easy and on awkward designs."""

import numpy as np
import pytest
from convex_oracles import correlated, dantzig_problem, dirty_problem, optimum
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from robustsel._solvers.dirty import DirtySolver
from robustsel._solvers.selector import selector
from robustsel._solvers.tasks import Tasks
from robustsel.norms import L1, MCP, OWL, SCAD, KSupport

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
SHAPES = [(60, 20, 1, 5, 0.5), (60, 20, 1, 4, 0.9999), (15, 80, 1, 40, 0.9), (20, 30, 3, 2, 0.9)]
each_shape = pytest.mark.parametrize(("n", "p", "tasks", "size", "rho"), SHAPES)


def _solve(n, p, tasks, size, rho, order, share, penalty):
    X, Y = correlated(n, p, rho=rho, tasks=tasks)
    data = Tasks([X.T.copy()], [Y.T.copy()])
    first = share * np.abs(data.correlations).max()
    lam = first, first * (size * tasks) ** (0.35 if order == 2 else 0.7)
    solver = DirtySolver(data, np.arange(0, p + 1, size), order != 2)
    parts = solver.solve(lam[0], np.full(p // size, lam[1]), penalty)
    assert parts.converged
    return X, Y, lam, parts


@each_shape
@pytest.mark.parametrize("order", [2, np.inf])
@pytest.mark.parametrize("share", [0.2, 0.002])
def test_convex_dirty_matches_cvxpy(n, p, tasks, size, rho, order, share):
    X, Y, lam, parts = _solve(n, p, tasks, size, rho, order, share, "l1")
    value = np.sum((Y - X @ parts.coef) ** 2) / (2 * n) + lam[0] * np.abs(parts.sparse).sum()
    value += lam[1] * np.linalg.norm(parts.grouped.reshape(p // size, -1), order, axis=1).sum()
    best = optimum(dirty_problem([X] * tasks, Y.T, lam, size, order))
    assert value == pytest.approx(best, rel=1e-6)


@each_shape
@pytest.mark.parametrize("order", [2, np.inf])
@pytest.mark.parametrize(("name", "penalty"), [("mcp", MCP()), ("scad", SCAD())])
def test_concave_dirty_is_stationary(n, p, tasks, size, rho, order, name, penalty):
    X, Y, lam, parts = _solve(n, p, tasks, size, rho, order, 0.05, name)
    pull, slack = X.T @ (Y - X @ parts.coef) / n, 1e-5 * lam[0]
    caps = penalty.derivative(parts.sparse, lam[0])
    assert (np.abs(pull) <= caps + slack).all()
    assert np.abs(pull - caps * np.sign(parts.sparse))[parts.sparse != 0].max(initial=0) <= slack
    pull, grouped = pull.reshape(p // size, -1), parts.grouped.reshape(p // size, -1)
    sizes = np.linalg.norm(grouped, order, axis=1)
    radii = penalty.derivative(sizes, lam[1])
    assert (np.linalg.norm(pull, 2 if order == 2 else 1, axis=1) <= radii + slack).all()
    assert (np.abs(np.sum(pull * grouped, axis=1) - radii * sizes) <= slack * sizes).all()


@pytest.mark.parametrize(("n", "p", "rho"), [(50, 20, 0.5), (50, 20, 0.99), (15, 30, 0.8)])
@pytest.mark.parametrize("kind", ["l1", "weighted", "k=3", "k=p", "owl", "owl with zeros"])
def test_selector_matches_cvxpy(n, p, rho, kind):
    norm = {
        "l1": L1(),
        "weighted": L1(np.linspace(0.5, 2, p)),
        "k=3": KSupport(3),
        "k=p": KSupport(p),
        "owl": OWL(np.linspace(2, 1, p)),
        "owl with zeros": OWL(np.maximum(5.0 - np.arange(p), 0)),
    }[kind]
    X, Y = correlated(n, p, rho=rho)
    solver = selector(X.T.copy(), Y[:, 0], norm)
    for lam in solver.highest * np.array([0.3, 0.02]):
        solution = solver.solve(lam)
        assert solution.converged
        assert norm.dual(X.T @ (Y[:, 0] - X @ solution.coef) / n) <= lam * (1 + 1e-9)
        best = optimum(dantzig_problem(X, Y[:, 0], norm, lam))
        assert norm.value(solution.coef) == pytest.approx(best, rel=1e-6)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    st.integers(0, 10**6), st.integers(3, 20), st.integers(1, 30), st.sampled_from([0, 0.05, 0.5])
)
def test_simplex_survives_ties_and_twins(seed, n, p, share):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(-1, 2, (n, p)).astype(float), rng.integers(0, 3, n).astype(float)
    X[:, -1] = X[:, 0]
    singular = np.linalg.svd(X, compute_uv=False)
    # At lam = 0, X'X squares the conditioning beyond what a gap can certify.
    assume(share or not np.any((singular > 1e-9) & (singular < 0.1)))
    solver = selector(X.T.copy(), y, L1())
    lam, H, c = share * solver.highest, X.T @ X / n, X.T @ y / n
    best = linprog(np.ones(2 * p), np.block([[H, -H], [-H, H]]), np.r_[c + lam, lam - c]).fun
    solution = solver.solve(lam)
    assert solution.converged
    assert np.abs(solution.coef).sum() == pytest.approx(best, rel=1e-6, abs=1e-9)
