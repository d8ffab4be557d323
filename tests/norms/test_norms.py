"""Each norm against the identities of convex analysis, and against cvxpy."""

import copy

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from robustsel.norms import L1, MCP, OWL, SCAD, Dirty, Group, KSupport, Nuclear

LABELS = np.array([[0, 1, 0], [2, 0, 1]])
CAPS = np.array([[1.0, 0.3, 2.0], [0.5, 0.7, 1.0]])
NORMS = [
    L1(),
    L1(CAPS),
    KSupport(1),
    KSupport(2),
    KSupport(4),
    KSupport(6),
    OWL([3, 2, 2, 1, 0.5, 0]),
    Group(LABELS),
    Group(LABELS, np.inf, [1, 2, 0.5]),
    Dirty(LABELS, (1, 1.3)),
    Dirty(LABELS, (1, 2), np.inf),
    Dirty(LABELS, (CAPS, [1.5, 0.9, 0.2])),
    Dirty(LABELS, (CAPS, [2.5, 1.1, 0.7]), np.inf),
    Nuclear(),
]
# Small whole numbers bring ties and zeros.
entries = st.integers(-2, 2).map(float) | st.floats(-9, 9).map(lambda x: round(x, 6))
arrays = st.lists(entries, min_size=6, max_size=6).map(lambda x: np.reshape(x, (2, 3)))
quick = settings(derandomize=True, deadline=None, max_examples=40, database=None)
each_norm = pytest.mark.parametrize("norm", NORMS, ids=lambda norm: type(norm).__name__)


@each_norm
@quick
@given(arrays, st.sampled_from([0.0, 0.01, 0.5, 1.0, 3.0]))
def test_moreau_identity(norm, v, step):
    x, u = norm.prox(v, step), norm.project_dual(v, step)
    assert_allclose(x + u, v, atol=1e-12)
    assert norm.dual(u) <= step + 1e-10
    assert np.vdot(x, u) == pytest.approx(step * norm.value(x), abs=1e-9)


@each_norm
@quick
@given(arrays, arrays)
def test_polar_attains_the_duality_bound(norm, x, other):
    u = norm.polar(x)
    assert norm.dual(u) <= 1 + 1e-12
    assert np.vdot(u, x) == pytest.approx(norm.value(x), abs=1e-10)
    assert np.vdot(other, x) <= norm.value(x) * norm.dual(other) + 1e-9


@pytest.mark.parametrize("norm", [norm for norm in NORMS if isinstance(norm, Dirty)])
@quick
@given(arrays)
def test_dirty_splits_cost_the_norm(norm, x):
    for sparse, grouped in (norm.split(x), norm.prox_split(x, 0.4)):
        cost = np.sum(norm.lam[0] * np.abs(sparse))
        cost += Group(LABELS, norm.order, norm.lam[1]).value(grouped)
        assert cost == pytest.approx(norm.value(sparse + grouped), abs=1e-9)
        assert (sparse * grouped >= 0).all()


@pytest.mark.parametrize("k", [1, 3, 11])
def test_k_support_projection_matches_cvxpy(k):
    v, u = np.random.default_rng(k).normal(size=12).round(1), cp.Variable(12)
    cp.Problem(cp.Minimize(cp.sum_squares(u - v)), [cp.sum_largest(u**2, k) <= 0.25]).solve(
        cp.CLARABEL
    )
    assert_allclose(KSupport(k).project_dual(v, 0.5), u.value, atol=1e-4)


def test_norms_are_equal_when_their_settings_are():
    twins = copy.deepcopy(NORMS)
    assert np.array_equal([[a == b for a in NORMS] for b in twins], np.eye(len(NORMS)))
    assert len({*NORMS, *twins}) == len(NORMS)


def test_free_entries_and_symmetry():
    v, off = np.array([[2.0, 0.5], [0.5, -3.0]]), 1 - np.eye(2)
    for norm in (L1(off), Group(off.astype(int), weights=[0, 1]), Dirty(LABELS[:, :2], (off, 9))):
        assert_allclose(norm.prox(v), np.diag([2, -3]))
        assert norm.dual(v) == np.inf
    shrunk = Nuclear().prox(v, 0.3)
    assert np.array_equal(shrunk, shrunk.T)


@pytest.mark.parametrize("penalty", [MCP(), SCAD(), MCP(1.5)])
def test_concave_value_integrates_its_derivative(penalty):
    edges = np.linspace(0, 4, 4001)
    area = np.cumsum(penalty.derivative(edges[1:] - 0.0005, 0.8)) * 0.001
    assert_allclose(penalty.value(-edges[1:], 0.8), area, atol=1e-6)


def test_bounds_follow_theorem_9():
    theta = np.r_[np.linspace(1, 1.2, 10), np.zeros(190)]
    assert KSupport(12).width_bound(theta) == 200
    assert KSupport(12).compatibility_bound(theta) == pytest.approx(np.sqrt(400 / 12))
    assert KSupport(10).width_bound(theta) == pytest.approx(15 + 20 * 1.44 * np.log(20))
    assert KSupport(10).compatibility_bound(theta) == pytest.approx(np.sqrt(2) * 2.2)
    assert KSupport(3).compatibility_bound(theta) == pytest.approx(2 * np.sqrt(20 / 3))
    assert L1().compatibility_bound(theta) == pytest.approx(2 * np.sqrt(10))
    assert L1().width_estimate(theta) == pytest.approx(40.5, abs=2)


@pytest.mark.parametrize("norm", [L1(), KSupport(3), OWL(np.linspace(2, 1, 200))], ids=repr)
def test_simulated_widths_stay_below_their_bounds(norm):
    theta = np.r_[np.ones(5), np.zeros(195)]
    assert 5 < norm.width_estimate(theta, 100) < norm.width_bound(theta)
    noise = np.random.default_rng(0).normal(size=(100, 200))
    assert norm.dual_of_rows(noise).mean() < norm.ball_width_bound(200)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: KSupport(0), "k must be a whole number"),
        (lambda: KSupport(2.5), "k must be a whole number"),
        (lambda: KSupport(3).value([1, 2]), "at most the 2"),
        (lambda: OWL([1, 2]), "must not rise"),
        (lambda: OWL([0, 0]), "not all zero"),
        (lambda: OWL([1, -1]), "negative"),
        (lambda: OWL([2, 1]).prox([1, 2, 3]), "2 weights"),
        (lambda: L1().value([np.nan]), "finite"),
        (lambda: L1().prox([1], -1), "negative"),
        (lambda: L1().width_bound([0, 0]), "nonzero"),
        (lambda: Group([0, 1], 3), "order"),
        (lambda: Group([0, 1], weights=[1, 2, 3]), "2 groups"),
        (lambda: Dirty([0, 1], 1), "pair"),
        (lambda: Nuclear().value([1, 2]), "matrix"),
        (lambda: SCAD(2), "gamma"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("unit", [1e-300, 1e-170, 1e200, 1e307])
def test_the_k_support_prox_takes_any_scale(unit):
    v = np.random.default_rng(0).normal(size=9)
    for norm in map(KSupport, (1, 3, 9)):
        assert_allclose(norm.prox(v * unit, unit) / unit, norm.prox(v, 1), atol=1e-12)
    if unit > 1:
        assert KSupport(2).prox([unit, unit, 0, 1], 1)[:3].tolist() == [unit, unit, 0]
    assert KSupport(2).prox([1e200, 1e200, 0, 1], 1)[3] == pytest.approx(1 - 0.5**0.5)
