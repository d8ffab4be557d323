"""
More variables than rows
========================

Can a fit find the few predictors that matter, and the bad rows, when there are six times as many
columns as rows? We need data in which the answer can be checked. The test results and twelve
predictors of 303 Californian school districts are real (statsmodels' ``star98``, from Jeff Gill's
*Generalized Linear Models: A Unified Approach*). We add 500 simulated noise columns, fit to only 80
districts, and plant errors in 8 of those.
"""

# %%
# The data
# --------
# The response is the log odds that a ninth-grader scores above the national median in mathematics.
# The planted error multiplies the odds by 100, as if a count had lost two digits.

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import LassoCV
from sklearn.preprocessing import scale
from statsmodels.datasets import star98

import robustsel as rs

districts = star98.load_pandas().data
noise = pd.DataFrame(np.random.default_rng(0).normal(size=(303, 500))).add_prefix("noise")
X = districts.loc[:, "LOWINC":"PCTYRRND"].join(noise)
data = X.assign(y=np.log(districts["NABOVE"] / districts["NBELOW"]))


def split(seed):
    """Return 80 districts, of which the first 8 are spoilt, and the others."""
    train = data.sample(80, random_state=seed)
    return train.assign(y=train["y"] + np.log(100) * (np.arange(80) < 8)), data.drop(train.index)


train, test = split(0)
print("Spoilt:", sorted(train.index[:8]))

# %%
# The fit
# -------
# The call is the usual one. Least squares could pass through every row here, bad ones included, so
# the fit starts from sparse LTS, as the summary's last note says.

fit = rs.pmreg("y ~ .", train)
print(fit.summary())

# %%
# Every planted error is flagged, with a residual near the log(100) = 4.6 that we added. Any
# further flag is a real district that the model fits badly. Of 512 columns only a handful stay, led
# by ``LOWINC``, the percentage of pupils from low-income homes.
#
# The first note points out that the flagged rows all lie above the fit. That would be a reason to
# doubt the model if they were true values, but here we know that they are errors.
#
# The fit gives each outlier its own *shift*, a parameter that absorbs its residual, and ``mu`` is
# the penalty on shifts. The first plot shows how clear the flags are: as ``mu`` falls, the spoilt
# rows get their shifts together, long before any other row. The second follows the slopes as their
# penalty ``lam`` falls. ``LOWINC`` enters first, and noise columns only below the chosen value.

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
ax = fit.path.plot("shifts", ax=left)
ax = fit.path.plot(ax=right)

# %%
# Would the same terms come up again?
# -----------------------------------
# The p-values above take the selection as given. After a search through 512 columns, even a noise
# column that got in would look significant. Resampling is the better guide.

stability = fit.stability(50, progress=False)
figure = stability.plot()

# %%
# The planted errors are flagged nearly every time, and ``LOWINC`` is by far the steadiest term. The
# others come and go: they are correlated with income and with each other, and 80 rows cannot settle
# which belong. We would report them as candidates.
#
# Does it predict?
# ----------------
# The districts that we held back give an honest test. We repeat the whole exercise on five splits,
# beside :func:`robustsel.sparselts` and scikit-learn's cross-validated lasso.

scaled = pd.DataFrame(scale(X), columns=X.columns)
scores = []
for seed in range(5):
    train, test = split(seed)
    lasso = LassoCV(eps=0.05).fit(scaled.loc[train.index], train["y"])
    found = {"lasso": (lasso.predict(scaled.loc[test.index]), X.columns[lasso.coef_ != 0])}
    for method in (rs.pmreg, rs.sparselts):
        result = method("y ~ .", train)
        found[method.__name__] = result.predict(test), result.selected
    for name, (predicted, terms) in found.items():
        decoys = sum(term.startswith("noise") for term in terms)
        error = np.sqrt(np.mean((test["y"] - predicted) ** 2))
        scores.append((name, error, len(terms) - decoys, decoys))

scores = pd.DataFrame(scores, columns=["method", "test error", "real terms", "noise terms"])
print(scores.groupby("method").mean().round(2))
print(f"Standard deviation of the response: {data['y'].std():.2f}")

# %%
# Eight bad rows cost the lasso most of its power to predict, and most of what it selects is noise.
# Both robust fits remove about two thirds of the variance, and admit hardly any noise columns.
# ``sparselts`` keeps more terms and shrinks them, which suits prediction when effects are many and
# small. ``pmreg`` gives the shorter list, with coefficients at their full size.
#
# If prediction is the only aim, ``pmreg`` takes ``criterion="cv"``. Cross-validation then chooses
# the penalty, how much of it is ridge, and whether to finish with least squares. When shrunken
# coefficients predict best, the result has no standard errors.
#
# All this rests on a few predictors carrying most of the signal. If hundreds matter a little, no
# method can tell a bad row from an unexplained one with so few rows.
