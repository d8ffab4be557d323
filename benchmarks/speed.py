"""Time robustsel beside R's robustbase and robustHD, on the same data and warmed up.

Each peer runs at its fastest fair setting. Times are medians over several data sets, from formula
and data frame to results. Name some comparisons, or run them all.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from harness import run_r, show, timed

import robustsel as rs

R_SETUP = """
frame <- as.data.frame(data)
quietly <- function(call) function() { set.seed(1); suppressWarnings(call()) }
"""
R_LTS = """
run <- timed(quietly(function() robustbase::ltsReg(y ~ ., frame, mcd = FALSE)), budget)
fit <- run$result
resid <- data[, 1] - cbind(1, data[, -1]) %*% fit$raw.coefficients
list(seconds = run$seconds, h = fit$quan, objective = sum(sort(resid^2)[1:fit$quan]))
"""
R_LMROB = """
run <- timed(quietly(function() robustbase::lmrob(y ~ ., frame)), budget)
flagged <- abs(residuals(run$result)) > 3 * run$result$scale
list(seconds = run$seconds, params = unname(coef(run$result)), flagged = unname(flagged))
"""
# The settings that cannot change the answer are tried in turn, and the fastest counts.
R_SPARSE = """
suppressMessages(library(robustHD))
runs <- list()
for (setting in settings) runs[[length(runs) + 1]] <- timed(quietly(function()
  fit_with(use.Gram = setting[1] == 1, ncores = setting[2])), budget / 2)
best <- which.min(sapply(runs, function(run) run$seconds))
fit <- runs[[best]]$result
list(seconds = runs[[best]]$seconds, setting = settings[[best]], h = fit$quan,
     raw = unname(coef(fit, fit = "raw", zeros = TRUE)), params = unname(coef(fit, zeros = TRUE)),
     flagged = unname(weights(fit, type = "robustness") == 0))
"""


def samples(size, options):
    """Data with a tenth of the rows shifted; in every other set they are leverage points too."""
    if size == "nci60":
        data = pd.read_csv(options.nci60).rename(columns={"KRT18": "y"})
        return [(data[["y", *data.columns.drop("y")]], None)]
    n, p = size
    count = options.sets if n * p <= 400_000 else 2
    drawn = (
        rs.datasets.simulate_pmreg(
            "I" if p <= 100 else "II", n=n, p=p, leverage=4 * (k % 2), rng=options.seed + k
        )
        for k in range(count)
    )
    return [(sample.data, sample) for sample in drawn]


def time_ours(function, data, options, **arguments):
    function("y ~ .", data.iloc[:200], **{k: v for k, v in arguments.items() if k != "h"})
    return timed(lambda: function("y ~ .", data, progress=False, **arguments), options.budget)


def time_r(code, data, options):
    return run_r(f"budget <- {options.budget}\n{R_SETUP}{code}", data=data)


def time_sparse(arguments, data, options, setting):
    """Time sparseLTS at ``setting``, or at each (Gram, cores) pair if there is none yet."""
    grams = [0] if data.shape[1] > 1000 else [0, 1]
    pairs = [setting] if setting else [(gram, cores) for gram in grams for cores in (1, 2)]
    settings = ", ".join(f"c({gram}, {cores})" for gram, cores in pairs)
    call = f"fit_with <- function(...) sparseLTS(data[, -1], data[, 1], {arguments}, ...)"
    return time_r(f"settings <- list({settings})\n{call}{R_SPARSE}", data, options)


def quality(sample, fit, peer):
    if sample is None:
        return {}
    bad, theirs = sample.outliers.to_numpy(), pd.Series(peer["params"], sample.params.index)
    return {
        "caught": fit.outliers[bad].mean(),
        "R caught": np.array(peer["flagged"])[bad].mean(),
        "error": sample.error(fit.params),
        "R error": sample.error(theirs),
    }


def lts(data, sample, options, last):
    peer = time_r(R_LTS, data, options)
    seconds, fit = time_ours(rs.ltsreg, data, options, h=peer["h"])
    return seconds, peer, {"objective / R": fit.raw.objective / peer["objective"]}


def sparse(data, sample, options, last):
    n, p = len(data), data.shape[1] - 1
    lam = (1.0 if sample else 3.0) * np.sqrt(2 * np.log(p) / n)  # about the universal penalty
    peer = time_sparse(f"lambda = {lam}, normalize = FALSE", data, options, last.get("setting"))
    seconds, fit = time_ours(rs.sparselts, data, options, h=peer["h"], lam=lam, standardize=False)
    intercept, *slopes = peer["raw"]
    squares = np.sort((data.y - intercept - data.iloc[:, 1:] @ slopes) ** 2)
    objective = squares[: peer["h"]].sum() + peer["h"] * lam * np.abs(slopes).sum()
    return seconds, peer, {"objective / R": fit.raw.objective / objective}


def lmrob(data, sample, options, last):
    peer = time_r(R_LMROB, data, options)
    seconds, fit = time_ours(rs.pmreg, data, options)
    return seconds, peer, quality(sample, fit, peer)


def tuned(data, sample, options, last):
    arguments = 'lambda = seq(0.2, 0.04, length.out = 5), mode = "fraction", crit = "BIC"'
    peer = time_sparse(arguments, data, options, last.get("setting"))
    seconds, fit = time_ours(rs.pmreg, data, options)
    return seconds, peer, quality(sample, fit, peer)


SMALL, MIDDLE = [(100, 15), (200, 25)], [(1000, 20), (10_000, 20), (2000, 100)]
COMPARISONS = {
    lts: ("ltsreg beside ltsReg", dict.fromkeys([*SMALL, *MIDDLE, (100_000, 20)], 8)),
    sparse: (
        "sparselts beside sparseLTS, one penalty",
        dict.fromkeys([(100, 500), (200, 2000), "nci60"], 20)
        | dict.fromkeys([(100, 15), (1000, 20), (10_000, 50)], 5),
    ),
    lmrob: (
        "pmreg, fully tuned, beside lmrob",
        dict.fromkeys(SMALL, 3) | dict.fromkeys([*MIDDLE, (100_000, 20), (1_000_000, 10)], 15),
    ),
    tuned: (
        "pmreg, fully tuned, beside sparseLTS over five penalties",
        dict.fromkeys([(100, 15), (1000, 20), (100, 500), "nci60"], 15),
    ),
}


def compare(comparison, size, goal, options):
    runs, peer = [], {}
    for data, sample in samples(size, options):
        seconds, peer, figures = comparison(data, sample, options, peer)
        runs.append({"ms": 1e3 * seconds, "R ms": 1e3 * peer["seconds"], **figures})
    medians = pd.DataFrame(runs).median().to_dict()
    name = size if size == "nci60" else "{:,} x {:,}".format(*size)
    return {"size": name, "ratio": medians["R ms"] / medians["ms"], "goal": goal, **medians}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("comparisons", nargs="*", help=", ".join(c.__name__ for c in COMPARISONS))
    parser.add_argument("--nci60", help="CSV of robustHD's NCI-60 data, with the response KRT18")
    parser.add_argument("--sets", type=int, default=6, help="data sets for each size")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--budget", type=float, default=0.3, help="seconds of repeats for each fit")
    options = parser.parse_args()
    warnings.simplefilter("ignore", rs.RobustselWarning)
    for comparison, (title, goals) in COMPARISONS.items():
        if comparison.__name__ in options.comparisons or not options.comparisons:
            sizes = [size for size in goals if size != "nci60" or options.nci60]
            show(title, [compare(comparison, size, goals[size], options) for size in sizes])
