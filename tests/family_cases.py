"""Seeded binary, count and positive responses with known coefficients."""

from copy import copy

import numpy as np
import pandas as pd
import statsmodels.api as sm

FAMILIES = {
    "binomial": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(sm.families.links.Log()),
}
TERMS = ["x0", "x2", "x4"]


def respond(family, eta, rng):
    mean = FAMILIES[family].fitted(eta)
    if family == "binomial":
        return (rng.random(len(eta)) < mean).astype(float)
    return rng.poisson(mean) * 1.0 if family == "poisson" else mean * rng.gamma(5, 0.2, len(eta))


def draw(family, seed=0, n=400, p=6, bad=0, intercept=None):
    """The first ``bad`` rows are mislabelled leverage points, or inflated and half remote."""
    rng = np.random.default_rng(seed)
    X, slopes = rng.standard_normal((n, p)), np.zeros(p)
    slopes[[0, 2, 4]] = (1.4, -1.2, 1.0) if family == "binomial" else (0.5, -0.4, 0.3)
    intercept = float(family != "binomial") if intercept is None else intercept
    y = respond(family, intercept + X @ slopes, rng)
    if family == "binomial":
        X[:bad] += 3 * np.sign(slopes)
        y[:bad] = 0
    else:
        X[:bad:2] -= 3 * np.sign(slopes)
        y[:bad] = 20 * y[:bad] + 30
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def glm(formula, data, family, cov_type="nonrobust", cov_kwds=None, scale=None, **options):
    model = sm.GLM.from_formula(formula, data, family=copy(FAMILIES[family]), **options)
    return model.fit(tol=1e-13, maxiter=500, cov_type=cov_type, cov_kwds=cov_kwds, scale=scale)
