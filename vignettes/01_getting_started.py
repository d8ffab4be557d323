"""
What does least squares miss?
=============================

We explain the 2009 murder rates of the 50 US states and the District of Columbia by five social
indicators, first by least squares and then by :func:`robustsel.pmreg`, and read the summary line by
line. The data is real: statsmodels' ``statecrime``, from the US Statistical Abstract and Census.
"""

# %%
# Least squares
# -------------
# The response is murders per 100,000 people. The predictors are percentages: high-school
# graduates, people in poverty, families with a single head, white people, and city dwellers.

import statsmodels.formula.api as smf
from statsmodels.datasets import statecrime

import robustsel as rs

data = statecrime.load_pandas().data
formula = "murder ~ hs_grad + poverty + single + white + urban"

ols = smf.ols(formula, data).fit()
print("Least squares", ols.summary().tables[1], sep="\n")
print("Largest standardised residuals:")
print((ols.resid / ols.scale**0.5).abs().nlargest(3).round(2).to_string(), end="\n\n")

# %%
# By this fit, more high-school graduates go with *more* murders, at p = 0.014. Nothing in the
# residuals warns against that: none reaches 2.5 standard deviations.
#
# The robust fit
# --------------

fit = rs.pmreg(formula, data)
print(fit.summary(), end="\n\n")

# %%
# How to read it:
#
# - **Std. errors** are of the sandwich kind, HC3, which does not assume equal variances.
# - **Noise** describes the errors of the good rows. Here nothing speaks against a normal
#   distribution with one variance. When they are skewed or their spread varies, the fit allows for
#   that before it calls a row an outlier (see :doc:`09_a_skewed_response`).
# - **Scale** is the standard deviation of those errors, and **R-squared** is over the kept rows.
# - **Breakdown** compares the number of flagged rows with the number of bad rows that the fit is
#   built to withstand. Here there is ample room.
# - **Coefficients** are least squares on the selected terms and the kept rows. Poverty and single
#   parenthood stay, and schooling is dropped. The slope of ``single`` is little more than half as
#   steep as before.
# - **Outliers** go by the data's own labels. The District of Columbia has about nine more murders
#   per 100,000 than the pattern of the states predicts.
# - **Notes** repeat any warning, suggest a remedy if the model misses a pattern, and say what the
#   standard errors take as given. The last gives the tuning values, which the fit chose itself.
#
# Why least squares could not see it
# ----------------------------------

print(fit.outlier_table().round(2), end="\n\n")
figure = fit.plot()

# %%
# The table lists the flagged rows first. The District is a *bad leverage point*: a city among
# states, far from all of them in the predictors, and off their pattern. Such a row pulls least
# squares towards itself until its own residual looks ordinary. Hawaii is remote too, but follows
# the pattern, so it is a *good leverage point* and is kept. A flagged row with ordinary predictors
# would be a *vertical outlier*. One state lies just above the dashed line, which is only a guide:
# among 51 rows, a residual of that size can be chance.
#
# Plain least squares without the District confirms the diagnosis:

without = smf.ols(formula, data[~fit.outliers]).fit()
for rows, model in {"all rows": ols, "kept rows": without}.items():
    print(f"hs_grad, {rows}: {model.params['hs_grad']:.3f} (p = {model.pvalues['hs_grad']:.3f})")

# %%
# The schooling effect was made by one row. That row is no error: a flag says that one linear model
# does not describe both a row and the rest, and a report should name such rows. These are
# associations between states, and say nothing about individuals.
#
# Predicting
# ----------
# Only the selected terms are needed. The ``obs`` interval is for one new state that is no outlier.

prediction = fit.get_prediction({"poverty": [10, 18], "single": [22, 28]})
print("", prediction.summary_frame().round(2).to_string(), sep="\n")
