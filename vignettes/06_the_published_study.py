"""
Does it reproduce the published study?
======================================

Kong, Bondell and Wu tested their estimator on simulated data. Here we rerun four of their 30
scenarios with the published estimator, compare with their tables, and then see what our defaults
change. **All data here is simulated.** The design is reconstructed from the paper's supplement.

We use 40 runs a scenario to keep this quick, so a share is uncertain by up to 0.08. The
:doc:`accuracy page </accuracy>` has all 30 scenarios at 200 runs.
"""

# %%
# The design
# ----------
# There are 100 rows and 15 correlated predictors, of which five matter, with slopes 4, 2, 1, 0.5
# and 0.2. The noise has standard deviation 0.5. A share of the rows has its response shifted by 8
# standard deviations or more, and in some scenarios its predictors too.

import matplotlib.pyplot as plt
import pandas as pd

import robustsel as rs

scenarios = {
    "I, clean": {"setting": "I", "contamination": 0.0},
    "I, 10% shifted": {"setting": "I", "contamination": 0.1},
    "II, 10% shifted": {"setting": "II", "contamination": 0.1},
    "II, 20% leverage": {"setting": "II", "contamination": 0.2, "leverage": 4.0},
}
estimators = {
    "published": {"h": 0.75, "adaptive": False, "refit": False, "criterion": "ebic"},
    "default": {},
}


def measures(sample, fit):
    chosen, true = fit.params.iloc[1:] != 0, sample.params.iloc[1:] != 0
    return {
        "all caught": fit.outliers[sample.outliers].all(),
        "good flagged": fit.outliers[~sample.outliers].mean(),
        "noise kept": chosen[~true].mean(),
        "exact model": (chosen == true).all(),
        "all true kept": chosen[true].all(),
        "error": sample.error(fit.params),
    }


runs = []
for scenario, design in scenarios.items():
    for seed in range(40):
        sample = rs.datasets.simulate_pmreg(**design, rng=seed)
        for estimator, options in estimators.items():
            fit = rs.pmreg("y ~ .", sample.data, **options)
            runs.append({"scenario": scenario, "estimator": estimator, **measures(sample, fit)})
results = pd.DataFrame(runs).groupby(["estimator", "scenario"], sort=False).mean()

# %%
# Beside the paper
# ----------------
# These are the PM rows of Tables 1 and 3 of the supplement.

paper = pd.DataFrame(
    {
        "good flagged": [0.00, 0.01, 0.01, 0.01],
        "noise kept": [0.21, 0.21, 0.04, 0.09],
        "exact model": [0.11, 0.09, 0.59, 0.35],
    },
    index=list(scenarios),
)
side_by_side = pd.concat({"paper": paper, "rerun": results.loc["published", paper.columns]}, axis=1)
print(side_by_side.swaplevel(axis=1)[paper.columns].round(2).to_string())

# %%
# The rerun agrees with the paper to within the simulation's noise. It also shows the published
# estimator's weakness. When all predictors are equally correlated (setting I), the lasso keeps a
# fifth of the noise columns, and so it finds the exact model only about one time in ten.
#
# What the defaults change
# ------------------------

print(results.swaplevel().loc[list(scenarios)].round(3).to_string())

figure, axes = plt.subplots(1, 3, figsize=(9, 3), sharey=True, layout="constrained")
for ax, measure in zip(axes, ["exact model", "all true kept", "error"], strict=True):
    table = results[measure].unstack("estimator").loc[list(scenarios), list(estimators)]
    table.plot.barh(ax=ax, title=measure, ylabel="", legend=False, color=["#E69F00", "#0072B2"])
axes[0].invert_yaxis()
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)

# %%
# Both estimators catch every outlier. The defaults keep far fewer noise columns, and their error
# is lower because the refit removes the lasso's shrinkage. The price is in the middle panel: the
# slope of 0.2 is only about three standard errors from zero, and the stricter selection drops it
# more often. If missing a weak effect is the greater harm in your study, name it in ``keep=``.
#
# Where the published rule fails
# ------------------------------
# The paper's samples have at most 200 rows. Take 2,000, and shift a fifth of them by 8 standard
# deviations.

sample = rs.datasets.simulate_pmreg("I", n=2000, contamination=0.2)
for estimator, options in estimators.items():
    fit = rs.pmreg("y ~ .", sample.data, **options)
    caught = fit.outliers[sample.outliers].sum()
    print(f"{estimator:9}  caught {caught:3} of 400, intercept {fit.params['Intercept']:.2f}")

# %%
# The true intercept is 0. The published criterion adds about twice the log of the sample size for
# each flagged row. For 400 rows that exceeds what the fit gains, so the outliers stay in without a
# warning. The default rule needs less evidence for a flag once outliers turn out to be common.
