"""Absorption against least squares on the indicators."""

import numpy as np
import pytest

from robustsel._estimators.absorbed.demeaning import Absorber


def indicators(factors):
    return np.hstack([np.eye(codes.max() + 1)[codes] for codes in factors])


@pytest.mark.parametrize("sizes", [(30,), (6, 40), (40, 25, 3)])
def test_residuals_and_effects_are_those_of_weighted_least_squares(sizes):
    rng = np.random.default_rng(1)
    factors = [rng.permutation(np.arange(400) % size) for size in sizes]
    columns = rng.normal(size=(3, 400)) + 1e3 * rng.normal(size=sizes[0])[factors[0]]
    weights = rng.exponential(size=400) * (rng.random(400) > 0.1)
    absorber = Absorber(factors)
    found = absorber.demean(columns, weights)

    D, root = indicators(factors), np.sqrt(weights)[:, None]
    expected = columns.T - D @ np.linalg.lstsq(D * root, columns.T * root, rcond=1e-10)[0]
    assert found.converged
    np.testing.assert_allclose(found.columns, expected.T, atol=1e-8)
    fitted = D @ np.concatenate(absorber.split(found.effects[0]))
    np.testing.assert_allclose(columns[0] - fitted, found.columns[0], atol=1e-9)


def test_a_chain_of_levels_converges():
    worker = np.arange(600) // 3
    firm = (np.arange(600) + 1) // 6
    column = np.random.default_rng(0).normal(size=600) + 5.0 * firm
    D = indicators([worker, firm])
    expected = column - D @ np.linalg.lstsq(D, column, rcond=1e-10)[0]
    found = Absorber([worker, firm]).demean(column[None], np.ones(600))
    np.testing.assert_allclose(found.columns[0], expected, atol=1e-7)


def test_columns_that_the_factors_span_vanish():
    rng = np.random.default_rng(2)
    unit, year = rng.integers(50, size=700), rng.integers(7, size=700)
    columns = np.array([1e6 + rng.normal(size=50)[unit], 0.1 * year, year - 0.3 * unit, 0 * unit])
    found = Absorber([unit, year]).demean(columns, rng.exponential(size=700))
    assert found.converged
    assert np.abs(found.columns).max() < 1e-8
