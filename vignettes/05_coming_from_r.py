"""
Coming from R
=============

Do we get R's answers? We put ``ltsReg``, ``lmrob`` and ``sparseLTS`` beside our calls on Brownlee's
stack loss data, which is real, and then list what differs on purpose. R's figures were printed by
the code shown, under R 4.5.3 with robustbase 0.99-7 and robustHD 0.8.4, after ``set.seed(1)``.
"""

# %%
# ``ltsReg``
# ----------
# .. code-block:: r
#
#     lts <- ltsReg(stack.loss ~ ., stackloss)
#     lts$raw.coefficients; summary(lts); which(lts$lts.wt == 0)   # rows 1, 3, 4 and 21
#
# The formula is the same, in quotes. Rows go by the frame's labels, so we number them from 1.

import numpy as np
import pandas as pd

import robustsel as rs

data = rs.datasets.load("stackloss").rename(index=lambda row: row + 1)
lts = rs.ltsreg("stack.loss ~ .", data)

columns = {
    "raw, R": [-37.32332647, 0.74092106, 0.39152672, 0.01113454],
    "raw": lts.raw.params,
    "final, R": [-37.65245890, 0.79768556, 0.57734046, -0.06706018],
    "final": lts.params,
    "s.e., R": [4.73205, 0.06744, 0.16597, 0.06160],
    "s.e.": lts.bse,
    "nonrobust": rs.ltsreg("stack.loss ~ .", data, cov_type="nonrobust").bse,
}
print(pd.DataFrame(columns).round(4).to_string())
print("Flagged:", data.index[lts.outliers].tolist())

# %%
# The raw fit, the flagged rows and the final coefficients agree, but the standard errors differ.
# R's are those of least squares on the kept rows. Ours are an HC3 sandwich, which does not assume
# one variance, and they allow for the tails that flagging cuts off (see :doc:`/inference`). The
# slope of the air flow rests heavily on one kept row, so its standard error doubles.
# ``cov_type="nonrobust"`` assumes one variance, and comes close to R.
#
# Our outlier map is the counterpart of R's ``plot(lts, which = "rdiag")``. Its distances are more
# cautious in a small sample, so rows that R shows as leverage points are vertical outliers here.

ax = lts.plot("map")

# %%
# ``sparseLTS``
# -------------
# .. code-block:: r
#
#     x <- as.matrix(stackloss[1:3]); y <- stackloss$stack.loss
#     sparse <- sparseLTS(x, y, lambda = 1, alpha = 0.75, normalize = FALSE)
#     sparse$quan; coef(sparse, fit = "both"); sparse$objective    # 16 rows; 33.765732
#
# To solve the same problem, pass R's ``quan`` as ``h``, and switch off the scaling on both sides.

sparse = rs.sparselts("stack.loss ~ .", data, h=16, lam=1, standardize=False)
columns = {
    "raw, R": [-36.2047783, 0.8601806, 0.3349777, -0.0660875],
    "raw": sparse.raw.params,
    "final, R": [-38.64179005, 0.80946469, 0.46853651, -0.03750245],
    "final": sparse.params,
}
print(pd.DataFrame(columns).round(4))
print(f"Objective: {sparse.raw.objective:.6f}")

# %%
# These agree too. On larger data both searches are random and neither is exhaustive, so the raw
# fits can differ. The one with the lower objective is then the better answer.
#
# ``lmrob``
# ---------
# .. code-block:: r
#
#     mm <- lmrob(stack.loss ~ ., stackloss)
#     coef(mm); weights(mm, type = "robustness")[c(1, 3, 4, 21)]   # 0.81, 0.67, 0.12, 0.00
#
# We have no MM estimator. :func:`robustsel.pmreg` has the same aim, high breakdown with little loss
# on clean data. It keeps or flags each row whole, and also selects terms unless they are in
# ``keep``, where a dot means all of them.

columns = {
    "lmrob": [-41.5246160, 0.9388453, 0.5795532, -0.1129218],
    "pmreg, all terms": rs.pmreg("stack.loss ~ .", data, keep=".").params,
    "pmreg": rs.pmreg("stack.loss ~ .", data).params,
}
print(pd.DataFrame(columns).round(3))

# %%
# Here the answers differ, and the weights say why. ``lmrob`` all but rejects rows 4 and 21, but
# gives most of their weight to rows 1 and 3. Those have the highest air flow, so its slope is
# steeper. With 21 rows either reading can be defended, and a report should say that the slope
# depends on them. ``pmreg`` drops the acid concentration, which is not significant in R's fits
# either.
#
# The difference that you will notice first
# -----------------------------------------
# We flag fewer rows. Take 200 simulated data sets of 100 rows, without any outliers:
#
# .. code-block:: r
#
#     flags <- replicate(200, {
#       x <- matrix(rnorm(500), 100); y <- x[, 1] + rnorm(100)
#       sum(ltsReg(x, y, mcd = FALSE)$lts.wt == 0)
#     })
#     mean(flags); mean(flags > 0)   # 2.74 rows; 93% of the data sets

rng, flags = np.random.default_rng(1), []
for _ in range(200):
    clean = pd.DataFrame(rng.normal(size=(100, 5))).add_prefix("x")
    clean["y"] = clean["x0"] + rng.normal(size=100)
    flags.append(rs.ltsreg("y ~ .", clean).outliers.sum())
print(f"{np.mean(flags):.2f} rows; {np.mean(np.array(flags) > 0):.0%} of the data sets")

# %%
# R's fixed cutoff is meant to flag 2.5% of good rows. Ours allows for the number of rows tested, so
# most clean samples have no flag, and a flag is worth a look. In return, a lone row some three
# standard deviations out is kept. The difference is larger still when the errors are skewed or
# their spread varies: see :doc:`09_a_skewed_response`.
#
# Every deliberate difference
# ---------------------------
# .. list-table::
#    :header-rows: 1
#    :widths: 16 36 48
#
#    * - Topic
#      - R
#      - robustsel
#    * - Flags
#      - A fixed cut at 2.24 robust scales
#      - Each row is tested against the fit to the other kept rows. The cutoff grows with the
#        sample, and falls for remote rows and once outliers are common (:doc:`/pmreg`).
#    * - Errors of good rows
#      - Taken as normal, with one variance
#      - Their spread and shape are fitted where the data calls for it. ``noise="normal"`` makes
#        R's assumption.
#    * - Trimming
#      - ``alpha``; 0.75 of these 21 rows is 17 in ``ltsReg`` and 16 in ``sparseLTS``
#      - ``h`` is a count, or a share rounded down: 0.75 gives 15.
#    * - Search
#      - Random subsets, from the global seed
#      - Also deterministic starts and row exchanges (:doc:`/lts`). The seed is fixed unless you
#        pass ``rng``, and the order of the rows does not matter.
#    * - Scale
#      - ``lts$scale`` is 1.92 here, and ``summary(lts)`` prints 1.25
#      - ``scale`` is the second of these, corrected for trimming. ``raw.scale`` has our own
#        small-sample correction.
#    * - Standard errors
#      - Least squares on the kept rows, in ``ltsReg``
#      - A sandwich that allows for the flagging, with ``cluster=`` if needed, and a bootstrap that
#        repeats the whole fit.
#    * - Penalty
#      - You give ``lambda``, or a grid to choose from
#      - Tuned over 40 values unless given, by a BIC that is stricter when columns are many.
#    * - Scaling
#      - ``normalize = TRUE``
#      - ``standardize=True`` uses each column's MAD, so the same penalty gives another fit.
#    * - Sparse reweighting
#      - By the residuals of the shrunken fit
#      - By least squares on the selected terms, so that shrinkage cannot pass for outliers.
#    * - Factors
#      - ``sparseLTS`` penalises each dummy column
#      - A factor is selected whole, and an interaction keeps its main effects. Columns are named as
#        in statsmodels: ``g[T.b]``, and ``Intercept``.
#    * - Missing values
#      - By default, residuals are shorter than the data
#      - As with ``na.exclude``: one entry per input row, and ``dropped`` marks the gaps.
#    * - Aliased columns
#      - An error in ``ltsReg``, and ``NA`` in ``lmrob``
#      - A coefficient of 0, with a warning that names the column.
#
# Where things are
# ----------------
# =========================================== ==============================================
# R                                           robustsel
# =========================================== ==============================================
# ``coef(fit)``, ``vcov(fit)``                ``fit.params``, ``fit.cov_params()``
# ``residuals(fit)``, ``fitted(fit)``         ``fit.resid``, ``fit.fittedvalues``
# ``fit$lts.wt == 0``                         ``fit.outliers``
# ``fit$quan``, ``fit$best``                  ``fit.breakdown.h``, ``fit.raw.subset``
# ``confint(fit)``                            ``fit.conf_int()``
# ``predict(fit, new, interval = ...)``       ``fit.get_prediction(new).summary_frame()``
# ``anova(full, reduced, test = "Wald")``     ``fit.wald_test("term")``
# ``glmrob(y ~ x, family = binomial)``        ``rs.pmreg("y ~ x", data, family="binomial")``
# ``emmeans(fit, "g")``                       ``fit.marginal_means("g")``
# ``plot(fit, which = "rdiag")``              ``fit.plot("map")``
# ``saveRDS``, ``readRDS``                    ``fit.save(path)``, ``rs.load(path)``
# =========================================== ==============================================
