"""
A treatment effect in a panel, with fixed effects and clustered errors
======================================================================

Do higher beer taxes reduce traffic deaths? The data is real: 48 US states from 1982 to 1988,
collected by Ruhm (1996) and distributed with Stock and Watson (2007).
"""

# %%
# Compare each state with itself
# ------------------------------
# The response is deaths per 10,000 people, and the treatment is the tax on a case of beer in 1988
# dollars. ``keep`` names the term whose effect we want, so that selection never drops it.

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import robustsel as rs

data = rs.datasets.load("fatalities")
data["rate"] = 10_000 * data["fatal"] / data["pop"]
data.index = data["state"] + " " + data["year"].astype(str)

pooled = rs.pmreg("rate ~ beertax", data, keep="beertax", cluster="state")
within = rs.pmreg("rate ~ beertax | state + year", data, keep="beertax")
print(rs.compare(pooled, within, names=["pooled", "fixed effects"]))

# %%
# Across states, higher taxes go with more deaths, because states differ in much besides their
# taxes. The factors after the bar give each state and each year an effect of its own, so that only
# changes within a state count, and the sign turns. The standard errors are clustered by state,
# the first factor, because a state's errors persist from year to year.
#
# Add what changes along with the tax
# -----------------------------------
# Fixed effects cannot remove a confounder that changes over time. We offer five. A term stays if it
# predicts the death rate or the tax.

formula = "rate ~ beertax + drinkage + jail + unemp + log(income) + log(miles) | state + year"
fit = rs.pmreg(formula, data, keep="beertax")
print(fit.summary())

# %%
# Look at the flagged rows
# ------------------------
# Each row is judged against the other years of its own state. Wyoming's high death rate is
# therefore no outlier. Nebraska in 1984 is one, and its own series shows why:

print(data.loc[data["state"] == "NE", ["rate", "miles"]].round(2))

# %%
# The average driver did not drive three times as far in that one year, so this is an error in the
# data. Least squares, which a huge ``mu`` gives by flagging no row, lets that one cell hide most of
# the effect of driving.

plain = rs.pmreg(formula, data, keep=".", mu=1e12)
robust = rs.pmreg(formula, data, keep=".")
print(pd.DataFrame({"least squares": plain.params, "robust": robust.params}).round(3))

# %%
# Check the test on placebo laws
# ------------------------------
# We invent laws that start in random states and years. A test at 5% should find an effect for
# about one in twenty. With the errors treated as independent, it finds many more.

rng, states, rejections = np.random.default_rng(0), pd.factorize(data["state"])[0], []
for _ in range(200):
    starts = np.where(rng.random(48) < 0.5, rng.integers(1983, 1989, 48), 9999)
    placebo = data.assign(law=data["year"] >= starts[states])
    fits = {
        name: rs.ltsreg("rate ~ law | state + year", placebo, cov_type=kind)
        for name, kind in (("clustered", None), ("independent", "nonrobust"))
    }
    rejections.append({name: each.pvalues["law"] < 0.05 for name, each in fits.items()})
print(pd.DataFrame(rejections).mean())

# %%
# For the paper
# -------------
# A table:

models = {"pooled": pooled, "fixed effects": within, "with controls": fit}
print(rs.compare(*models.values(), names=list(models)))

# %%
# A figure of the tax's coefficient in each model, with its 95% interval:

rows = pd.DataFrame({name: model.tidy().loc["beertax"] for name, model in models.items()}).T[::-1]
figure, ax = plt.subplots(figsize=(6, 2.4), layout="constrained")
ax.errorbar(rows["estimate"], rows.index, xerr=rows["conf_high"] - rows["estimate"], fmt="o")
ax.axvline(0, color="grey", linewidth=0.8)
ax.set(xlabel="Change in deaths per 10,000 people, per dollar of tax", ylim=(-0.5, 2.5))

# %%
# And a sentence:

tax = fit.tidy().loc["beertax"]
print(
    f"With state and year fixed effects, a dollar more of tax on a case of beer was associated\n"
    f"with a change of {tax['estimate']:.2f} traffic deaths per 10,000 people (95% CI "
    f"{tax['conf_low']:.2f} to {tax['conf_high']:.2f}, clustered\nby state), in a robust "
    f"regression that set aside {fit.outliers.sum()} of {fit.nobs} state-years as outliers."
)
