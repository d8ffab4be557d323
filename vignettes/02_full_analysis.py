"""
From raw data to a report
=========================

Did the pace at which a country's fertility changed in the 1970s foretell the next twenty years? We
take the question through missing values, a factor, transforms and an interaction, and end with a
table and a figure. The data is real: the World Bank's births per woman, as shipped by statsmodels.
"""

# %%
# The data
# --------
# We remove the regional totals, and class each country by its fertility in 1980. The order of the
# categories makes "low" the reference level. Countries with gaps stay in the frame.

import textwrap

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from statsmodels.datasets import fertility

import robustsel as rs

rates = fertility.load_pandas().data.set_index("Country Name").rename_axis(None)
rates = rates[~rates.index.str.contains("classification|income levels|members|small states")]


def period(year):
    """Fertility in a year, ten years before it, twenty years after it, and in 1960."""
    years = {"first": 1960, "before": year - 10, "now": year, "after": year + 20}
    frame = pd.DataFrame({name: rates[str(when)] for name, when in years.items()})
    return frame.assign(level=pd.cut(frame["now"], [0, 2.5, 5, 10], labels=["low", "mid", "high"]))


data = period(1980)
print(data.head().round(2))

# %%
# The model
# ---------
# Changes are log ratios, so -0.1 is a fall of about 10%. ``level / x`` is R's way to ask for an
# intercept and a slope of ``x`` within each level. We also offer the 1960 rate.

formula = "np.log(after / now) ~ level / np.log(now / before) + np.log(first)"
fit = rs.pmreg(formula, data)
print(fit.summary())

# %%
# The past decade matters, but its sign depends on the level. Where fertility was still high, a
# decline that had begun went on. Where it was already low, the countries that had fallen fastest
# fell least afterwards, as they would near a floor. In between, the slope cannot be told from 0.
# The 1960 rate adds too little to be kept. A factor's columns are kept or dropped together, which
# is why the weak middle slope stays.
#
# Who is left out, and who is flagged?
# ------------------------------------
# Results for rows line up with the input, gaps and all, so they can index it.

print(textwrap.fill("Left out: " + ", ".join(data.index[fit.dropped])), end="\n\n")
print(data[fit.outliers].round(2))
figure = fit.plot()

# %%
# Most of the rows left out are small islands and territories, so the gaps are not random, and the
# findings do not extend to such places. The flagged rows are no typing errors. Iran's fertility
# fell from over six births to about two, far faster than its 1970s foretold, and Timor-Leste's rose
# again after a fall. The Noise line of the summary finds the other countries' errors close enough
# to normal, though the plots show a somewhat longer lower tail.
#
# How sure are the slopes?
# ------------------------

slopes = [name for name in fit.params.index if ":" in name]
print(f"Equal slopes: p = {fit.wald_test(f'{slopes[0]} = {slopes[1]} = {slopes[2]}').pvalue:.1g}")
limits = {"t": fit.conf_int(), "bootstrap": fit.conf_int(method="bootstrap", progress=False)}
print(pd.concat(limits, axis=1).loc[slopes].round(2))

# %%
# The t intervals use sandwich standard errors, so the spread may differ between the levels. The
# bootstrap also repeats the flagging and the selection, and here it changes little. Both outer
# slopes keep their signs. We chose 1980 for illustration, so we also try other years:

others = {year: rs.pmreg(formula, period(year)) for year in (1975, 1980, 1985, 1990)}
print(pd.DataFrame({year: other.params[slopes] for year, other in others.items()}).round(2))

# %%
# The momentum of the high-fertility countries is there in every period, though its size varies.
# The rebound at the low level is weaker in the other periods, and deserves less weight.
#
# The table
# ---------
# Least squares goes beside the robust fit, so that readers see what the flagged rows do.
# ``table.as_latex()`` and ``table.as_html()`` give the same table for a manuscript.

ols = smf.ols(formula, data).fit()
table = rs.compare(ols, fit, names=["Least squares", "pmreg"], stars=True)
print(table, end="\n\n")

# %%
# The two agree in sign, so the finding does not rest on setting rows aside. The robust fit has the
# smaller scale and the steeper slope at the high level.
#
# With interactions, no single coefficient is a variable's effect. ``anova`` tests each term, and
# ``marginal_means`` compares the levels with the other variables at their means.

print(fit.anova().round(3), end="\n\n")
print(fit.marginal_means("level", pairwise=True).round(3))

# %%
# The figure
# ----------
# Predictions take raw columns, and the formula applies the transforms. The bands are 95% confidence
# intervals for the mean, given the flags and the terms.

figure, axes = plt.subplots(1, 3, figsize=(10, 3.8), sharey=True, layout="constrained")
axes[0].set_ylabel("2000 rate / 1980 rate")
shown = data.assign(past=data["now"] / data["before"], next=data["after"] / data["now"])
shown = shown.assign(flagged=fit.outliers)[~fit.dropped]
for ax, (level, rows) in zip(axes, shown.groupby("level", observed=True), strict=True):
    past = np.linspace(rows["past"].min(), rows["past"].max(), 50)
    grid = pd.DataFrame({"now": past, "before": 1.0, "level": level, "first": rows["first"].mean()})
    band = np.exp(fit.get_prediction(grid).summary_frame())
    ax.fill_between(past, band["mean_ci_lower"], band["mean_ci_upper"], alpha=0.2)
    ax.plot(past, band["mean"])
    ax.scatter(rows["past"], rows["next"], s=14, c=np.where(rows["flagged"], "#D55E00", "grey"))
    for name, row in rows[rows["flagged"]].iterrows():
        ax.annotate(f" {name.split(',')[0]}", (row["past"], row["next"]), fontsize=8, va="center")
    ax.set(title=f"{level.capitalize()} fertility in 1980", xlabel="1980 rate / 1970 rate")

# %%
# A report could say: "Among countries with over five births per woman in 1980, a 10% greater fall
# in the 1970s went with a rate that was about a sixth lower by 2000, relative to 1980." It should
# name the flagged countries and those left out, and add two cautions. Neighbouring countries are
# not independent, so even the bootstrap intervals are too narrow. And the 1980 rate is on both
# sides of the formula, so errors in it push every slope down.
