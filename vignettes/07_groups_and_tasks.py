"""
Which effects come in groups, and which stand alone?
====================================================

Predictors often come in sets: the assays of one blood sample, the levels of a factor, or one
predictor's effects on several outcomes. The lasso ignores the sets, and the group lasso takes
each whole or not at all. :func:`~robustsel.dirtyreg` lets the data choose, set by set. We then ask
:func:`~robustsel.dantzig` for the simplest model that leaves nothing but noise.
"""

# %%
# Groups of predictors
# --------------------
# The diabetes data that scikit-learn ships has 442 patients, ten baseline measurements, and the
# progression of the disease a year later. Six measurements come from blood serum.

import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes

import robustsel as rs

patients = load_diabetes(as_frame=True, scaled=False).frame
groups = {
    "person": ["age", "sex"],
    "body": ["bmi", "bp"],
    "serum": ["s1", "s2", "s3", "s4", "s5", "s6"],
}
fit = rs.dirtyreg("target ~ .", patients, groups=groups)
print(fit.summary())

# %%
# The body measurements and the serum panel enter whole. Of the personal details, sex enters alone
# and age stays out, which a group lasso could not express. The serum assays are strongly
# correlated, so read the result as "the panel matters", and not as six separate findings.
#
# Several tasks
# -------------
# **The data in this section and the next is simulated**, so that we know the truth. Six tasks have
# 60 rows each and 64 predictors. Four predictors act in every task, and each task has two of its
# own. No task has enough rows for least squares.

sample = rs.datasets.simulate_tasks()
fits = {
    "dirty model, MCP": rs.dirtyreg("y ~ .", sample.data, task="task"),
    "dirty model, convex": rs.dirtyreg("y ~ .", sample.data, task="task", penalty="l1"),
    "lasso": rs.dirtyreg("y ~ .", sample.data, task="task", penalty="l1", lam=(None, np.inf)),
    "group lasso": rs.dirtyreg("y ~ .", sample.data, task="task", penalty="l1", lam=(np.inf, None)),
}
fits["dirty model, MCP"].plot()

# %%
# The heat map shows the design as it was built: four shared rows on the left, and twelve private
# effects on the right. That makes 36 nonzero slopes.

scores = {
    name: {
        "error": sample.error(each.params),
        "nonzero slopes": np.count_nonzero(each.params.drop("Intercept")),
    }
    for name, each in fits.items()
}
print(pd.DataFrame.from_dict(scores, orient="index").round(2))

# %%
# Mixing beats the group lasso clearly, and the lasso narrowly. The larger gain comes from MCP,
# which halves the convex model's error. A convex penalty shrinks the true effects, so
# cross-validation picks a small one and lets many false effects in. MCP leaves large effects alone,
# and can afford to be strict. This is one draw; :doc:`/dirtyreg` has averages.
#
# Many small tasks
# ----------------
# Schools, clinics or patients give tasks with few rows each, whose slopes are alike. Here 40
# schools have 12 pupils each, and the true slopes scatter about 1. ``task=`` shrinks each school's
# coefficients towards common ones, as a mixed model does.

rng = np.random.default_rng(0)
pupils = pd.DataFrame(rng.normal(size=(480, 2)), columns=["ses", "noise"])
pupils["school"] = np.arange(40).repeat(12)
levels, slopes = rng.normal([[0], [1]], [[0.5], [0.2]], (2, 40))
pupils["score"] = levels[pupils.school] + slopes[pupils.school] * pupils.ses + rng.normal(size=480)

pooled = rs.dirtyreg("score ~ .", pupils, task="school")
apart = rs.dirtyreg("score ~ .", pupils, task="school", pool=False)
print(pooled.common.round(2))
for name, each in {"pooled": pooled, "apart": apart}.items():
    print(f"Error of the slopes, {name}: {np.std(each.params.loc['ses'] - slopes):.2f}")

# %%
# Pooling gives the better slopes. A school that the fit has not seen is predicted from the common
# coefficients.

print(pooled.predict({"ses": [1.0, 1.0], "noise": [0.0, 0.0], "school": [0, 99]}).round(2))

# %%
# When some rows are wrong
# ------------------------
# We turn a tenth of the rows into bad leverage points. By default the fit leaves out rows that are
# wild and move the estimate.

spoilt = rs.datasets.simulate_tasks(contamination=0.1)
robust = rs.dirtyreg("y ~ .", spoilt.data, task="task")
print(pd.crosstab(spoilt.outliers.rename("bad"), robust.outliers))
print(f"Error: {spoilt.error(robust.params):.2f}")

# %%
# All 36 bad rows are flagged, and the error stays close to that on the clean data.
#
# The Dantzig selectors
# ---------------------
# Back to the patients. The selector returns the smallest coefficients, in a norm of our choice,
# whose residuals are no more correlated with the predictors than noise would be. The table gives
# effects per standard deviation.

norms = {
    "l1": rs.norms.L1(),
    "4-support": rs.norms.KSupport(4),
    "OWL": rs.norms.OWL(np.linspace(2, 0.2, 10)),
}
selectors = {name: rs.dantzig("target ~ .", patients, norm=norm) for name, norm in norms.items()}
spreads = patients.drop(columns="target").std()
effects = {name: each.params[spreads.index] * spreads for name, each in selectors.items()}
print(pd.DataFrame(effects).round(1))
selectors["l1"].plot()

# %%
# All three rest on body mass index and s5, followed by blood pressure and s3. The l1 norm stops at
# those four. The other two also admit s4, which is correlated with both s3 and s5: they share an
# effect among similar predictors where l1 picks among them. All these coefficients are shrunk;
# ``refit=True`` gives their full size.
#
# Resampling shows which of these choices would survive another sample of patients.

print(selectors["l1"].stability(50).terms.round(2))

# %%
# How many rows would be enough?
# ------------------------------
# Suppose that 5 of 200 predictors matter. The squared Gaussian width is about the number of rows
# that recovery needs, on an independent Gaussian design.

theta = np.r_[np.linspace(1, 3, 5), np.zeros(195)]
widths = {
    k: {"simulated": norm.width_estimate(theta), "bound": norm.width_bound(theta)}
    for k in (1, 3, 5, 6)
    for norm in [rs.norms.KSupport(k)]
}
print(pd.DataFrame.from_dict(widths, orient="index").rename_axis("k").round())

# %%
# A k below the true number of effects costs nothing here. At the true number the need grows,
# because the effects differ in size, and one step further it jumps to nearly all 200 rows. When in
# doubt, choose k too small.
