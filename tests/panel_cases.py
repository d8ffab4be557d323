"""Seeded panels, in which the slopes of x1 and x2 are 1 and -0.5, and that of x3 is 0."""

import numpy as np
import pandas as pd


def panel(units=100, years=6, seed=0, *, absent=0.0, spread=0.0, errors="normal"):
    """``absent`` is the share of rows left out, and ``spread`` the sd of the units' log spreads."""
    rng = np.random.default_rng(seed)
    unit, year = np.divmod(np.arange(units * years), years)
    effect = 2 * rng.normal(size=units)[unit] + rng.normal(size=years)[year]
    X = rng.normal(size=(3, len(unit))) + 0.3 * effect
    noise = {
        "normal": rng.normal(size=len(unit)),
        "bounded": rng.uniform(-1, 1, len(unit)),
        "skewed": (rng.gamma(2.0, size=len(unit)) - 2) / np.sqrt(2),
    }[errors]
    sd = np.exp(spread * rng.normal(size=units))[unit]
    data = pd.DataFrame(dict(zip(("x1", "x2", "x3"), X, strict=True)))
    data = data.assign(y=X[0] - 0.5 * X[1] + effect + sd * noise, unit=unit, year=2000 + year)
    return data[rng.random(len(data)) >= absent].reset_index(drop=True)


def spoil(data, share=0.05, *, y=0.0, x1=0.0, seed=0):
    """Shift some rows, and return the data with their mask."""
    bad = np.random.default_rng([seed, 1]).random(len(data)) < share
    return data.assign(y=data["y"] + y * bad, x1=data["x1"] + x1 * bad), bad


def with_indicators(data, columns, factors):
    """The design of the given columns and an indicator for each level."""
    dummies = [pd.get_dummies(data[name], drop_first=k > 0) for k, name in enumerate(factors)]
    return np.column_stack([data[columns], *dummies]).astype(float)
