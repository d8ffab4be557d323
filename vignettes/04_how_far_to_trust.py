"""
How far can I trust this fit?
=============================

A robust fit makes two kinds of decision: which rows to flag, and which terms to keep. We ask how
close the murder-rate fit of the first vignette is to breaking, and whether another sample would
decide the same. The data is real (statsmodels' ``statecrime``); the stress test spoils copies.
"""

# %%
# How many bad rows would it take?
# --------------------------------

import pandas as pd
from statsmodels.datasets import statecrime

import robustsel as rs

data = statecrime.load_pandas().data
fit = rs.pmreg("murder ~ hs_grad + poverty + single + white + urban", data)
print(fit.breakdown)
print("Margin:", fit.breakdown.margin, "rows")

# %%
# The breakdown bound says that so many bad rows cannot make the coefficients arbitrarily large. It
# does not say that they do no harm, and it is proved for fixed penalties. So we try it: ``stress``
# turns good rows into bad leverage points, and repeats the whole fit.

stress = fit.stress(progress=False)
print(stress)
ax = stress.plot()

# %%
# Three spoilt rows move the fitted values of least squares by about one and a half residual
# standard deviations. The robust fit catches every spoilt row until about 30% of the rows are bad,
# and typically moves by about half of one or less. Near the bound it stops catching them, and is
# then no better than least squares. With one row flagged, we are far from there.
#
# Does the answer depend on h?
# ----------------------------
# The fit begins with least trimmed squares, which fits the best ``h`` rows and ignores the others.
# If the data held a second group, the answer would jump at the ``h`` that forces that group in.

monitor = fit.monitor(progress=False)
figure = monitor.plot()

# %%
# It is flat: the same terms are selected and the same row is flagged at every ``h``. For contrast,
# the artificial data of Hawkins, Bradu and Kass (1984) has ten bad rows of 75:

contrast = rs.ltsreg("Y ~ .", rs.datasets.load("hbk")).monitor(progress=False)
print(contrast)
figure = contrast.plot()

# %%
# With ``h`` above 65 the trimmed fit must include some of the ten. Once it includes enough of them,
# they take over, and four good rows are flagged in their place.
#
# Would another sample decide the same?
# -------------------------------------

stability = fit.stability(progress=False)
print(stability)
figure = stability.plot()

# %%
# ``single`` is selected nearly always, and ``poverty`` about half of the time. The flag is much
# less sure than its residual suggests. A resample has some 32 distinct states, and with so few the
# District of Columbia is usually absorbed by a steeper fit with more terms. This is the weak spot
# of the analysis: no state is anywhere near the District, so the data says little about how the
# pattern continues out there.
#
# What goes in the report?
# ------------------------
# The t intervals take the terms and the flags as given. The bootstrap repeats both decisions.

intervals = {"t": fit.conf_int(), "bootstrap": fit.conf_int(method="bootstrap", progress=False)}
print(pd.concat(intervals, axis=1).loc[fit.selected].round(2))

# %%
# The bootstrap intervals are much wider, and reach 0 for a term that more than one resample in 40
# drops. The two predictors are correlated, so each can stand in for the other. We would report
# both slopes with the bootstrap intervals, name the flagged row, and say that the size of the
# ``single`` effect depends on how the District is treated. The dropped terms get no interval: being
# dropped is no evidence that an effect is zero. To estimate a term whatever the selection says,
# name it in ``keep=``. The fit then also keeps the terms that predict it, its possible confounders,
# since schooling would otherwise take on their effects.

kept = rs.pmreg(fit.formula, data, keep="hs_grad")
print(kept.confounders)
print(kept.tidy().loc[kept.selected, ["estimate", "conf_low", "conf_high"]].round(2))

# %%
# Beside those terms, schooling has an estimate near 0, and an interval that allows either sign.
