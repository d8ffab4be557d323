"""
A binary outcome and a count
============================

``pmreg(family=...)`` fits logistic, Poisson and gamma regressions. We explain a vote and a number
of visits to the doctor. Both data sets are real and ship with statsmodels: the American National
Election Study of 1996, and the RAND Health Insurance Experiment as used by Cameron and Trivedi
(2005). One section spoils a copy of the first, and says so.
"""

# %%
# Who voted for Dole?
# -------------------
# ``PID`` is party identification, from 0 (strong Democrat) to 6 (strong Republican). The three
# columns that end in ``LR`` place the respondent and the candidates from left (1) to right (7).
# The response may be text. Its second level is the event, and the summary says which that is.

import textwrap

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import statsmodels.api as sm

import robustsel as rs

voters = sm.datasets.anes96.load_pandas().data
voters["choice"] = np.where(voters["vote"] == 1, "Dole", "Clinton")
terms = "PID + selfLR + ClinLR + DoleLR + age + educ + income + TVnews"
vote = rs.pmreg(f"choice ~ {terms}", voters, family="binomial")
print(vote.summary())

# %%
# No row is flagged. A few strong partisans did vote for the other side, but among 944 voters the
# model expects a few. So this is the ordinary logistic fit of the four selected terms. Odds ratios
# are hard to feel; the average change in the probability for one step on each scale is easier:

print(vote.marginal_effects().round(3))

# %%
# What if some answers were miscoded?
# -----------------------------------
# Surveys often store "no answer" as 9. We spoil a copy by giving that code to the party of 30
# Clinton voters, who now look like more than strong Republicans.

spoilt = voters.copy()
miscoded = voters[voters["vote"] == 0].sample(30, random_state=0).index
spoilt.loc[miscoded, "PID"] = 9

robust = rs.pmreg(f"choice ~ {terms}", spoilt, family="binomial")
ordinary = sm.Logit.from_formula(f"vote ~ {' + '.join(vote.selected)}", spoilt).fit(disp=0)
fits = {"true data": vote, "spoilt, ordinary": ordinary, "spoilt, pmreg": robust}
print(
    pd.DataFrame({name: np.exp(fit.params[vote.selected]) for name, fit in fits.items()}).round(2)
)
print(f"Flagged: {robust.outliers.sum()}, of which miscoded: {robust.outliers[miscoded].sum()}")

# %%
# Three percent of the rows halve the log odds ratio of party in the ordinary fit, and inflate that
# of ideology. The robust fit finds them, because they are remote and wrong together. Had we flipped
# the votes of 30 undecided voters, no method could have told: see :doc:`/families`.
#
# Does cost sharing reduce visits to the doctor?
# ----------------------------------------------
# ``mdvis`` counts a person's visits in a year, and ``lncoins`` is the log of one plus the
# percentage of the bill that they paid. That term is the question, so we ``keep`` it, which also
# keeps the terms that could confound it. The counts are far from Poisson:

people = sm.datasets.randhie.load_pandas().data
counts = people["mdvis"]
print(f"Mean {counts.mean():.1f}, variance {counts.var():.1f}, zeros {(counts == 0).mean():.0%}")

visits = rs.pmreg("mdvis ~ .", people, family="poisson", keep="lncoins")
print(visits.summary())

# %%
# Neither the spread nor the zeros make outliers. Rows are judged under a negative binomial
# distribution, and the standard errors allow for any variance. Only a few people with a visit about
# every week are flagged. They are no errors, so we check that the answer does not rest on leaving
# them out: a huge ``mu`` flags nothing. The same person can appear in several years, and with a
# column that identified them we would pass it as ``cluster=``.

everyone = visits.at(mu=1e12)
print(rs.compare(visits, everyone, names=["pmreg", "no flags"]))

# %%
# For the paper
# -------------
# A table of rate ratios, a figure, and a sentence. Quantile residuals are standard normal if the
# fitted distribution is right. The upper tail is somewhat longer, and the flags are its end.

table = visits.ratios().drop("Intercept")
print(table.round(3))

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
visits.plot("coefficients", ax=left)
visits.plot("qq", ax=right)

ratio, low, high = table.loc["lncoins", ["ratio", "conf_low", "conf_high"]] ** np.log(1 + 25)
sentence = (
    f"In a robust Poisson regression that set aside {visits.outliers.sum()} of {visits.nobs:,} "
    f"person-years, paying 25% of the bill went with {1 - ratio:.0%} fewer visits than free care "
    f"(rate ratio {ratio:.2f}, 95% CI {low:.2f} to {high:.2f}; sandwich standard errors)."
)
print("", textwrap.fill(sentence, 80), sep="\n")
