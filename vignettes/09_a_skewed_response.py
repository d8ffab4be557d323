"""
A skewed response: errors, or only the tail?
============================================

Blood triglycerides are skewed to the right, and vary more among the people in whom they are high.
A rule that expects normal errors of one variance takes that tail for outliers. We ask how
triglycerides go with routine measurements, and whether a fit can tell a recording error from a high
true value. The data is real: 442 patients with diabetes (Efron, Hastie, Johnstone and Tibshirani,
2004), as shipped by scikit-learn. **We plant six recording errors**, to have an answer to check.
"""

# %%
# The data
# --------
# The column ``s5`` holds the log of the triglycerides, which we turn back into mg/dL. The other
# columns are age, sex, body mass index, blood pressure, HDL cholesterol and blood sugar. In six
# random rows we slip the decimal point, so that the value is ten times too large.

import textwrap

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from sklearn.datasets import load_diabetes

import robustsel as rs

source = load_diabetes(as_frame=True, scaled=False).data
clean = source.rename(columns={"s3": "hdl", "s6": "glucose"}).assign(
    tg=np.exp(source["s5"]).round()
)
planted = clean.index.isin(clean.sample(6, random_state=0).index)
data = clean.assign(tg=clean["tg"] * np.where(planted, 10, 1))
print("Planted:", data.index[planted].tolist(), end="\n\n")

# %%
# The fit
# -------
# We stay in mg/dL, because we want differences in the mean on the scale that clinicians use.

formula = "tg ~ age + sex + bmi + bp + hdl + glucose"
fit = rs.pmreg(formula, data)
print(fit.summary(), end="\n\n")

# %%
# The **Noise** line says what the fit found about the errors of the good rows: their spread grows
# with the fitted value, and they are skewed to the right. Each row is judged against that
# distribution, and ``std. resid`` is its place there as a normal score. ``fit.noise`` has the same
# in numbers, with a standard deviation for each patient.

noise = fit.noise
print(f"The spread follows {', '.join(noise.follows)}, and the skewness is {noise.skew:.1f}.")
print("Standard deviations:", noise.scale.quantile([0.05, 0.5, 0.95]).round().to_dict(), end="\n\n")

# %%
# All six planted errors are flagged, and so is one true value, in row 353. It is not the highest
# true value, but this patient's measurements predict a low one, and at that level the spread is
# small. A flag cannot prove an error. It tells you which few records to look up.
#
# What if we assume normal errors?
# --------------------------------
# ``noise="normal"`` judges all rows by one normal distribution, as most robust regressions do.

normal = rs.pmreg(formula, data, noise="normal")
fits = {"fitted spread and skew": fit, "normal, one variance": normal}
counts = {
    name: {
        "errors flagged": result.outliers[planted].sum(),
        "true values flagged": result.outliers[~planted].sum(),
        "mean prediction": result.predict(data).mean().round(1),
    }
    for name, result in fits.items()
}
print(pd.DataFrame.from_dict(counts, orient="index"))
print(f"The true mean is {clean['tg'].mean():.1f}.", end="\n\n")
for note in normal.notes:
    print(textwrap.fill(note.text, 80), end="\n\n")

# %%
# That fit also finds the errors, but buries them among some twenty patients whose values are high
# and true. All of those lie above the fit, so leaving them out lowers the mean by about 10 mg/dL,
# as its note cautions. The note's remedy, a log, is the right model if you want ratios and
# geometric means. For ratios of ordinary means there is ``family="gamma"`` (:doc:`/families`).
#
# What can a new patient expect?
# ------------------------------
# Prediction intervals use the fitted spread and skew too. Take a patient at low risk and one at
# high risk:

new = pd.DataFrame(
    {"bmi": [22, 33], "bp": [80, 110], "hdl": [65, 35], "glucose": [80, 105]}, index=["low", "high"]
).assign(age=50, sex=1)
columns = ["mean", "obs_ci_lower", "obs_ci_upper"]
intervals = {name: f.get_prediction(new).summary_frame()[columns] for name, f in fits.items()}
print(pd.concat(intervals).round(), end="\n\n")

# %%
# With the fitted spread and skew, the intervals reach further up than down, and that of the patient
# at high risk is much the wider. The normal intervals have one width, so they allow the first
# patient a negative value and understate how high the second may go.
#
# The table
# ---------
# Least squares on the data before we spoilt it is the answer that we hope to recover.

table = rs.compare(
    smf.ols(formula, clean).fit(cov_type="HC3"),
    smf.ols(formula, data).fit(cov_type="HC3"),
    fit,
    normal,
    names=["OLS, no errors", "OLS", "pmreg", "pmreg, normal"],
)
print(table)

# %%
# Six errors distort least squares and inflate its standard errors. The default fit is close to
# least squares on the true values. Without the upper tail, the normal fit has flatter slopes for
# blood pressure, HDL and blood sugar, and standard errors that look better than they should.
#
# The figure
# ----------
# The grey band holds the 95% prediction intervals.

figure, axes = plt.subplots(1, 2, figsize=(9, 4), sharex=True, sharey=True, layout="constrained")
for ax, (name, result) in zip(axes, fits.items(), strict=True):
    rows = result.get_prediction(data).summary_frame()
    rows = rows.assign(tg=data["tg"], flagged=result.outliers, planted=planted).sort_values("mean")
    ax.fill_between(rows["mean"], rows["obs_ci_lower"], rows["obs_ci_upper"], color="0.9")
    kinds = {
        "kept": (~rows["flagged"], "grey", "."),
        "true value, flagged": (rows["flagged"] & ~rows["planted"], "#0072B2", "o"),
        "planted error, flagged": (rows["flagged"] & rows["planted"], "#D55E00", "^"),
    }
    for label, (which, colour, marker) in kinds.items():
        ax.scatter("mean", "tg", data=rows[which], s=20, color=colour, marker=marker, label=label)
    ax.set_yscale("symlog", linthresh=500, linscale=3)
    ax.set(title=name.capitalize(), xlabel="Fitted value (mg/dL)", ylim=(-80, 3000))
axes[0].set_yticks(ticks := [0, 100, 200, 300, 400, 500, 1000, 2000], labels=ticks)
axes[0].set_ylabel("Triglycerides (mg/dL; log scale above 500)")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)

# %%
# The sentence
# ------------

low, high = fit.conf_int().loc["bmi"]
sentence = (
    "In a robust regression that allowed for skewed errors of unequal spread, "
    f"{fit.outliers.sum()} of {fit.nobs} patients were set aside as outliers. Among the others, "
    f"mean triglycerides were {fit.params['bmi']:.1f} mg/dL higher (95% CI {low:.1f} to "
    f"{high:.1f}) for each unit of body mass index, at the same blood pressure, HDL cholesterol "
    "and blood sugar."
)
print("", textwrap.fill(sentence, 80), sep="\n")

# %%
# An error that lands inside the tail cannot be found. If 60 is recorded as 160, the result is an
# ordinary value for most of these patients, and no fit will flag it.
