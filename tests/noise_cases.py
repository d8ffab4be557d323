"""Seeded data with no outlier, whose errors are not Gaussian of one variance.

``make(kind, n, rng)`` returns a frame for ``y ~ .``. The best linear predictor of y is
x0 + x1 + 0.5 x2, with intercept 0; x3 to x7 have no effect on the mean.
"""

import numpy as np
import pandas as pd

# kind: (x0 from a normal draw, the error from the generator, the predictors and the mean)
KINDS = {
    "normal": (None, lambda g, X, m: g.normal(size=len(m))),
    "fan": (None, lambda g, X, m: g.normal(0, np.exp(0.6 * X[:, 0]))),
    "fan_in_a_noise_column": (None, lambda g, X, m: g.normal(0, np.exp(0.6 * X[:, 5]))),
    "spread_follows_skewed_x": (
        lambda z: np.exp(0.8 * z),
        lambda g, X, m: g.normal(0, 0.6 * X[:, 0]),
    ),
    "noisy_arm": (lambda z: z > 0, lambda g, X, m: g.normal(0, 1 + 2 * X[:, 0])),
    "small_noisy_group": (lambda z: z > 1.04, lambda g, X, m: g.normal(0, 1 + 3 * X[:, 0])),
    "exponential": (None, lambda g, X, m: g.exponential(size=len(m)) - 1),
    "gamma_times_mean": (None, lambda g, X, m: 0.3 * (m + 8) * (g.gamma(2, 0.5, len(m)) - 1)),
    "curved": (None, lambda g, X, m: g.normal(0.4 * (X[:, 0] ** 2 - 1), 0.5)),
    "lognormal": (None, lambda g, X, m: g.lognormal(size=len(m)) - np.exp(0.5)),
    "t3": (None, lambda g, X, m: g.standard_t(3, len(m))),
}


def make(kind, n, rng, kinds=KINDS):
    first, error = kinds[kind]
    X = rng.normal(size=(n, 8))
    if first:
        X[:, 0] = first(X[:, 0])
    mean = X[:, :3] @ [1, 1, 0.5]
    return pd.DataFrame(X).add_prefix("x").assign(y=mean + error(rng, X, mean))


def with_outliers(data, rng, share=0.1):
    """Move a share of the responses by 8 to 15 of the errors' standard deviations."""
    bad = np.arange(len(data)) < share * len(data)
    errors = data.y - data.x0 - data.x1 - 0.5 * data.x2
    signs = rng.choice([-1, 1], len(data) if rng.random() < 0.5 else 1)
    return data.assign(y=data.y + bad * signs * errors.std() * rng.uniform(8, 15, len(data))), bad
