"""elemcov and elem_moment against closed forms, cvxpy and the paper's bounds."""

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from convex_oracles import optimum
from covariance_oracles import superposition_problem
from hypothesis import given, settings
from hypothesis import strategies as st

import robustsel as rs
from robustsel._solvers import superposition
from robustsel.datasets import simulate_covariance
from robustsel.norms import L1, Group, KSupport, Nuclear

BOTH = ("sparse", "lowrank")
MIXTURES = [BOTH, ("lowrank", "group"), ("sparse", "group"), ("sparse", "group", "lowrank")]
seeded = settings(max_examples=25, deadline=None, derandomize=True)


def fit(sample, structure, **options):
    groups = sample.groups if "group" in structure else None
    return rs.elemcov("~ .", sample.data, structure=structure, groups=groups, **options)


def soft(values, lam):
    return np.sign(values) * np.maximum(np.abs(values) - lam, 0)


def test_closed_forms_are_exact():
    sample = simulate_covariance(n=30, p=12, common=0.1)
    S, labels = sample.data.cov(ddof=0).to_numpy(), np.arange(12) // 5
    diagonal = np.diag(np.diag(S))
    values, vectors = np.linalg.eigh(S)
    member = np.eye(3)[labels]
    lengths = np.sqrt(member.T @ (S - diagonal) ** 2 @ member)[np.ix_(labels, labels)]
    expected = {
        ("sparse", 0.1): diagonal + soft(S - diagonal, 0.1),
        ("lowrank", 0.3): vectors * soft(values, 0.3) @ vectors.T,
        ("group", 0.45): diagonal + (S - diagonal) * np.maximum(1 - 0.45 / lengths, 0),
    }
    for (structure, lam), matrix in expected.items():
        result = fit(sample, structure, lam=lam, standardize=False)
        np.testing.assert_allclose(result.covariance, matrix, atol=1e-13)
        assert np.array_equal(result.covariance == 0, matrix == 0)


@pytest.mark.parametrize("structure", MIXTURES, ids="+".join)
@pytest.mark.parametrize(("n", "size"), [(8, 1.5), (100, 0.6), (100, 0.05)])
def test_superposition_matches_cvxpy(structure, n, size):
    sample = simulate_covariance(n=n, p=12, rng=n)
    S = sample.data.cov(ddof=0).to_numpy()
    lams = [size * {"sparse": 0.1, "group": 0.35, "lowrank": 0.5}[name] for name in structure]
    result = fit(sample, structure, lam=lams, standardize=False)
    problem = superposition_problem(S, structure, lams, np.arange(12) // 5)
    assert result.objective == pytest.approx(problem.solve(cp.CLARABEL), rel=1e-5)
    for variable, part in zip(problem.variables(), result.components.values(), strict=True):
        variable.value = part.to_numpy()
    assert problem.objective.value == pytest.approx(result.objective, rel=1e-9)
    assert max(np.max(rule.violation()) for rule in problem.constraints) <= 1e-5 * max(lams)
    np.testing.assert_allclose(sum(result.components.values()), result.covariance, atol=1e-14)


def test_parts_have_exact_rank_and_zeros():
    result = fit(simulate_covariance(n=400, p=60), BOTH, lam=(0.06, 1.2))
    sparse = result.components["sparse"].to_numpy()
    within = np.equal.outer(np.arange(60) // 5, np.arange(60) // 5)
    assert result.rank == 1
    assert (sparse[within] != 0).all()
    assert np.mean(sparse[~within] == 0) > 0.9


def test_any_moment_and_norm_matches_cvxpy():
    rng = np.random.default_rng(0)
    vector, matrix = rng.normal(size=9), rng.normal(size=(5, 1)) + rng.normal(size=(5, 8))
    # For k = 1 this is the l1 norm, but it goes through the solver.
    found = rs.elem_moment(vector, KSupport(1), 0.5)
    np.testing.assert_allclose(found, soft(vector, 0.5), atol=1e-4)
    x = cp.Variable(9)
    rules = [cp.norm1((vector - x)[k : k + 3]) <= 0.8 for k in (0, 3, 6)]
    cost = 0.8 * sum(cp.norm_inf(x[k : k + 3]) for k in (0, 3, 6))
    found = rs.elem_moment(vector, Group(np.arange(9) // 3, np.inf), 0.8)
    assert found.objective == pytest.approx(optimum(cp.Problem(cp.Minimize(cost), rules)))
    for moment, weights in [(matrix, np.ones((5, 8))), (matrix @ matrix.T, 1 + np.tri(5))]:
        low, few = cp.Variable(moment.shape), cp.Variable(moment.shape)
        residual = moment - low - few
        problem = cp.Problem(
            cp.Minimize(cp.normNuc(low) + 0.35 * cp.sum(cp.multiply(weights, cp.abs(few)))),
            [cp.sigma_max(residual) <= 1, cp.abs(residual) <= 0.35 * weights],
        )
        found = rs.elem_moment(moment, [Nuclear(), L1(weights)], [1, 0.35])
        assert found.objective == pytest.approx(problem.solve(cp.CLARABEL), rel=1e-5)


@seeded
@given(st.integers(0, 10**6), st.sampled_from(["sparse", "group", "lowrank"]), st.floats(1, 3))
def test_theorem_1(seed, structure, margin):
    rng, k = np.random.default_rng(seed), 2
    truth = np.zeros((8, 8))
    if structure == "sparse":
        norm, truth[0, :k], size = L1(), 3 * rng.normal(size=k), k
    elif structure == "group":
        norm, truth[:k], size = Group(np.arange(64).reshape(8, 8) // 8), rng.normal(size=(k, 8)), k
    else:  # an error that shares a row or column space with the truth has up to twice its rank
        norm, truth, size = Nuclear(), rng.normal(size=(8, k)) @ rng.normal(size=(k, 8)), 2 * k
    noise = 0.2 * rng.normal(size=(8, 8))
    lam = margin * norm.dual(noise)
    error = rs.elem_moment(truth + noise, norm, lam).estimate - truth
    assert norm.dual(error) <= 2 * lam * (1 + 1e-12)
    assert np.linalg.norm(error) <= 4 * lam * np.sqrt(size)
    assert norm.value(error) <= 8 * lam * size


@seeded
@given(st.integers(0, 10**6), st.sampled_from(MIXTURES), st.floats(-2.5, 0.7))
def test_the_solver_converges_at_any_penalty(seed, structure, power):
    sample = simulate_covariance(n=20, p=10, rng=seed)
    lams = 10**power * np.random.default_rng(seed).uniform(0.3, 1.5, len(structure))
    result = fit(sample, structure, lam=lams)
    assert result.converged
    assert np.linalg.eigvalsh(result.correlation)[0] > 0


def test_stopping_early_warns(monkeypatch):
    monkeypatch.setattr(superposition, "_ITERATIONS", 3)
    with pytest.warns(rs.ConvergenceWarning, match="relative error"):
        assert not fit(simulate_covariance(p=20), BOTH, lam=(0.05, 0.4)).converged


def test_penalties_of_zero_and_huge_penalties():
    sample = simulate_covariance(p=8)
    S = sample.data.cov(ddof=0)
    np.testing.assert_allclose(fit(sample, BOTH, lam=(0, 1)).covariance, S)
    np.testing.assert_allclose(fit(sample, BOTH, lam=(50, 50)).covariance, np.diag(np.diag(S)))
    assert "none" in str(fit(sample, "lowrank", lam=50).summary())


def test_repair_is_reported_and_keeps_the_variances():
    sample = simulate_covariance(n=10, p=40)
    repaired = fit(sample, "sparse", lam=0.05)
    assert repaired.repaired
    assert "repair" in str(repaired.summary())
    assert np.linalg.eigvalsh(repaired.components["sparse"])[0] < 0
    assert np.linalg.eigvalsh(repaired.covariance)[0] > 0
    np.testing.assert_allclose(np.diag(repaired.covariance), sample.data.var(ddof=0))
    exact = fit(sample, "sparse", lam=0.05, standardize=False)
    assert np.linalg.eigvalsh(exact.covariance)[0] < 0
    assert "not positive definite" in str(exact.summary())


@pytest.mark.parametrize("structure", ["sparse", "group"])
@pytest.mark.parametrize("n", [25, 3000])
def test_tuning_is_near_the_best_penalty_with_or_without_rows(structure, n):
    sample = simulate_covariance(n=n, p=60, common=0)
    grid = np.geomspace(0.5, 12, 15) / np.sqrt(n)
    errors = [sample.errors(fit(sample, structure, lam=lam).covariance) for lam in grid]
    best = min(error["frobenius"] for error in errors)
    groups = sample.groups if structure == "group" else None
    ready = rs.elemcov(cov=sample.data.cov(ddof=0), nobs=n, structure=structure, groups=groups)
    for result in (fit(sample, structure), ready):
        assert sample.errors(result.covariance)["frobenius"] < 1.08 * best


def test_tuned_superposition_beats_the_sample_covariance():
    sample = simulate_covariance(p=80)
    result = fit(sample, BOTH)
    plain = sample.errors(sample.data.cov(ddof=0))
    assert sample.errors(result.covariance)["nuclear"] < 0.8 * plain["nuclear"]
    for curve in result.cv_curves.values():
        assert curve.iloc[len(curve) // 2] <= curve.min() * 1.001
    again = fit(sample, BOTH, lam=result.tuning["lam"])
    np.testing.assert_array_equal(again.covariance, result.covariance)
    assert fit(sample, BOTH, lam=(None, 2.0)).tuning["lam"][1] == 2.0


@pytest.mark.parametrize("structure", ["sparse", "lowrank", BOTH], ids=str)
def test_units_order_and_threads_change_nothing(structure):
    data = simulate_covariance(n=60, p=15).data
    units = pd.Series(np.logspace(-8, 12, 15), data.columns)
    moved = ((data + 1e3) * units).sample(frac=1, random_state=0).iloc[:, ::-1]
    one = rs.elemcov("~ .", data, structure=structure, n_jobs=1)
    listed = structure if isinstance(structure, str) else structure[::-1]
    other = rs.elemcov("~ .", moved, structure=listed, n_jobs=2)
    back = other.covariance.loc[units.index, units.index] / np.outer(units, units)
    np.testing.assert_allclose(back, one.covariance, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"structure": "banded"}, "structure must be one of"),
        ({"structure": ("sparse", "sparse")}, "once"),
        ({"structure": "group"}, "needs groups="),
        ({"groups": {"a": ["x1"]}}, "no effect"),
        ({"structure": BOTH, "lam": 0.1}, "one penalty for each"),
        ({"floor": 1}, "floor must be"),
        ({"group_norm": 3}, "group_norm must be"),
        ({"lam": -1}, "lam must be"),
        ({"lam": np.nan}, "lam must be"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        rs.elemcov("~ .", simulate_covariance(p=5).data, **options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, np.nan], L1(), 1), "finite"),
        (([1, 2], "l1", 1), "rs.norms"),
        (([1, 2], Nuclear(), 1), "needs a matrix"),
        (([1, 2], [L1(), KSupport(2)], 1), "each norm"),
    ],
)
def test_bad_moments(arguments, message):
    with pytest.raises(ValueError, match=message):
        rs.elem_moment(*arguments)


def test_plots_show_the_parts_and_the_chosen_penalties():
    result = fit(simulate_covariance(p=10), BOTH, standardize=False)
    maps = [ax.images[0].get_array() for ax in result.plot().axes if ax.images]
    np.testing.assert_array_equal(maps[0].filled(0), result.components["sparse"])
    assert len(maps) == 2
    chosen = [ax.lines[1].get_xdata()[0] for ax in result.plot("tuning").axes]
    assert tuple(chosen) == result.tuning["lam"]
    np.testing.assert_array_equal(
        result.plot("correlation").images[0].get_array(), result.correlation
    )
    plt.close("all")


@pytest.mark.parametrize("structure", [("group",), ("group", "lowrank")], ids="+".join)
def test_max_norm_blocks_match_cvxpy(structure):
    sample = simulate_covariance(n=60, p=10)
    S, lams = sample.data.cov(ddof=0).to_numpy(), [1.2, 0.4][: len(structure)]
    result = fit(sample, structure, lam=lams, group_norm=np.inf, standardize=False)
    problem = superposition_problem(S, structure, lams, np.arange(10) // 5, np.inf)
    assert result.objective == pytest.approx(problem.solve(cp.CLARABEL), rel=1e-5)
    np.testing.assert_array_equal(result.covariance, result.covariance.T)


def test_tuned_max_norm_blocks_beat_the_sample():
    sample = simulate_covariance(p=40, common=0)
    error = sample.errors(fit(sample, "group", group_norm=np.inf).covariance)["frobenius"]
    assert error < 0.75 * sample.errors(sample.data.cov(ddof=0))["frobenius"]


def test_a_sparse_estimate_that_inverts_well_keeps_its_zeros():
    result = fit(simulate_covariance(p=100, common=0), "sparse")
    assert np.mean(result.covariance == 0) > 0.7


def test_a_given_floor():
    sample = simulate_covariance(n=200, p=20, common=0)
    plain, raised = (fit(sample, "sparse", lam=0.1, floor=floor) for floor in (0, 0.8))
    assert np.linalg.eigvalsh(raised.correlation)[0] == pytest.approx(0.8, abs=0.05)
    shrunk = fit(sample, "sparse", lam=0.1, shrinkage=0.25).correlation
    np.testing.assert_allclose(shrunk, 0.75 * plain.correlation + 0.25 * np.eye(20))
    wide = simulate_covariance(n=10, p=40)
    tuned = fit(wide, "sparse")
    again = fit(
        wide, "sparse", **{name: tuned.tuning[name] for name in ("lam", "shrinkage", "floor")}
    )
    np.testing.assert_array_equal(again.covariance, tuned.covariance)
    with pytest.raises(rs.DataError, match="not positive definite"):
        fit(wide, "sparse", lam=0.05, floor=0).score(wide.data)


def test_a_moment_keeps_its_labels():
    data = simulate_covariance(p=6).data
    found = rs.elem_moment(data.cov(), [L1(), Nuclear()], [0.1, 0.3])
    bare = rs.elem_moment(data.cov().to_numpy(), [L1(), Nuclear()], [0.1, 0.3])
    for each, values in zip(
        [found.estimate, *found.components], [bare.estimate, *bare.components], strict=True
    ):
        pd.testing.assert_frame_equal(each, pd.DataFrame(values, data.columns, data.columns))
    means = data.mean().rename("mean")
    pd.testing.assert_series_equal(rs.elem_moment(means, L1(), 0.05).estimate, soft(means, 0.05))
