"""
Which variables move together, and why?
=======================================

Two variables can be correlated because one bears on the other, because a third links them, or
because something that nobody measured drives both. :func:`~robustsel.elemcov` estimates the
correlations, :func:`~robustsel.dirtygraph` finds the direct links, and
:func:`~robustsel.latentgraph` allows for hidden causes.
"""

# %%
# Correlations, without the exceptional quarters
# ----------------------------------------------
# The macroeconomic data that statsmodels ships covers the United States from 1959 to 2009. We take
# quarterly growth in percent, and changes in the two rates. Successive quarters are not quite
# independent, so the analysis is descriptive.

import numpy as np
import pandas as pd
from sklearn.covariance import ledoit_wolf
from sklearn.datasets import load_wine
from statsmodels.datasets import macrodata

import robustsel as rs

levels = macrodata.load_pandas().data
levels.index = pd.period_range("1959Q1", periods=len(levels), freq="Q")
amounts = ["realgdp", "realcons", "realinv", "realgovt", "realdpi", "cpi", "m1"]
economy = (100 * np.log(levels[amounts])).join(levels[["tbilrate", "unemp"]]).diff().dropna()

fit = rs.elemcov("~ .", economy, robust=True)
print(fit.summary())

# %%
# The flagged quarters are the swings in interest rates of 1980 and 1982, and the fall in prices at
# the end of 2008. They are real events and no errors, but they say little about ordinary times.
# ``robust=True`` leaves out every row that Gaussian data would hardly give. The default leaves out
# only wild rows, and takes such quarters for the long tails that economic data has.
#
# Direct links
# ------------
# An edge of the graph joins two variables that stay related when all the others are held fixed.

graph = rs.dirtygraph("~ .", economy, robust=True, penalty="mcp")
print(graph.edges.head(8).round(2))
graph.plot()

# %%
# Consumption and investment have a positive correlation, but a strongly negative edge. This is
# accounting: output is largely their sum, so at a given output, more of one means less of the
# other. The graph answers "all else equal", which need not be the question you had in mind.
#
# How firm are the edges? ``stability`` repeats the fit on resamples of the quarters.

graph.stability(50, progress=False).plot()

# %%
# The accounting edges are in every resample, while several weak ones come and go.
#
# Hidden causes
# -------------
# The wine data that scikit-learn ships has 13 measurements of 178 wines from three cultivars. We
# withhold the cultivar, which makes it a hidden cause of nearly everything.

wines = load_wine(as_frame=True).frame
plain = rs.dirtygraph("~ . - target", wines, robust=True)
latent = rs.latentgraph("~ . - target", wines, robust=True)
print(plain, latent, sep="\n")
latent.plot()

# %%
# Two hidden variables take the place of most of the edges, and two is what it takes to tell three
# groups apart. Are they the cultivars? The loadings say which measurements each one moves. We score
# each wine, and ask how much of the scores' variance lies between cultivars.

print(latent.factor_loadings().round(1))
scores = latent.factor_scores(wines)
between = scores.groupby(wines["target"]).transform("mean").var() / scores.var()
print(between.round(2))

# %%
# Much of it does, though the fit never saw a cultivar. The rest warns against naming a hidden
# variable too quickly: the fit finds common causes of any kind, and only up to a rotation.
#
# To read, or to predict?
# -----------------------
# The default criterion keeps only clear edges. Cross-validation keeps whatever makes new rows more
# likely. To compare them, we fit every other wine and score the rest. We also blank a tenth of the
# training cells, which leaves few complete rows; the fits use the incomplete ones too.

measures = wines.drop(columns="target")
train, test = measures[::2], measures[1::2]
train = train.mask(np.random.default_rng(0).random(train.shape) < 0.1)
for criterion in ("ebic", "cv"):
    each = rs.dirtygraph(train, criterion=criterion)
    print(f"{criterion}: {each.n_edges} edges, mean log-likelihood {each.score(test):.2f}")

# %%
# More columns than rows
# ----------------------
# **The data in this section is simulated.** There are 100 rows of 200 columns. One factor drives
# all the columns, and they also come in blocks of five. Neither a sparse nor a low-rank matrix
# describes that, but their sum does.

sample = rs.datasets.simulate_covariance(n=100, p=200)
both = rs.elemcov("~ .", sample.data, structure=("sparse", "lowrank"), progress=False)
both.plot()

# %%
# The sparse part finds the blocks along the diagonal, among faint false entries, and the low-rank
# part holds the factor.

estimates = {
    "sample covariance": sample.data.cov(),
    "Ledoit-Wolf": ledoit_wolf(sample.data)[0],
    "sparse + low rank": both.covariance,
}
print(pd.DataFrame({name: sample.errors(each) for name, each in estimates.items()}).T.round(1))

# %%
# The error is halved in the nuclear norm, which adds up the errors in all directions. The other
# norms mostly measure the error in the factor's variance, which structure does little to
# reduce. This is one draw; :doc:`/elemcov` has averages.
