"""Seeded stress cases for formula-driven robust regression (numpy and pandas only).

Every case is ``f(seed=0) -> (formula, DataFrame, truth)``.  ``CASES`` maps name to
function, whose docstring gives the wanted behaviour.

Keys of ``truth``
-----------------
coef       true coefficients: "Intercept", column names, "g[T.level]" for factors
           (omitted terms are zero; with aliased columns only ``mean`` is unique)
mean       true regression function at each input row (NaN where undefined)
sigma      standard deviation of the noise in the good rows
outliers   row POSITIONS (not labels) that must be flagged
either     row positions that may be flagged or not
dropped    row positions that cannot be used (missing values)
mention    words of which a message should contain at least one
Optional:  refused (only an error is right), warning (the class that must be given),
           tol (allowed RMS error of fitted values on good rows, in units of y),
           groups (row sets on which the fit is also checked separately), support,
           newdata / new_mean (prediction), same_as (case this one re-expresses),
           order (row i here is row order[i] there), max_false (allowed false-flag rate),
           unidentified (coefficients the data cannot determine).
"""

from . import designs, frames, values  # noqa: F401  (importing registers their cases)
from .building import CASES

__all__ = ["CASES"]
