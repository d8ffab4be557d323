"""Show what each calibrated constant of the flagging rule trades, by moving one at a time.

The columns are the real tasks' measures, the share of clean samples of 30 x 6 with a false flag,
the share of crowded samples with every outlier caught, the share of exactly selected models, and
how many of three textbook data sets get their known outliers. Name some constants, or run all.
"""

import sys
import warnings
from unittest.mock import patch

import numpy as np
from harness import show
from real_tasks import overall, score
from scenarios import measure

import robustsel as rs
from robustsel._estimators.outliers import common_shift, curves, gaps, noise, search, terms
from robustsel._estimators.outliers import score as scoring
from robustsel._estimators.regression import problem
from robustsel.datasets import load, simulate_pmreg

ALTERNATIVES = {
    scoring: {
        "LOG_RANGE": (1.5, 6.0),
        "GROSS": (3.0, 12.0),
        "MOST_REMOTENESS": (1.0, 500.0),
        "TIGHTEST_CLUSTER": (0.05, 1.0),
        "WIDEST_CLUSTER": (0.1, 1.0),
    },
    noise: {
        "DEPARTURE_PRICE": (0.0, 8.0),
        "SMALL_SAMPLE_PRICE": (0.0, 1000.0),
        "HEAVIEST_TAIL": (0.3, 0.75),
        "_MOST_SKEW": (0.8, 3.0),
        "_MOST_COVARIATES": (1, 8),
    },
    gaps: {
        "SUSPECT_SHARE": (0.2, 0.6),
        "OUTLYING_SHARE": (0.2, 0.6),
        "OUTLYING_SCORE": (2.5, 4.0),
        "LEAST_EVIDENCE": (-6.0, 4.0),
        "LARGEST_GROUP": (0.0, 0.5),
    },
    search: {"_TAIL_ROWS": (1, 1000), "_DF_PER_COLUMN": (0, 20)},
    curves: {"_END_SHARE": (0.6, 2.0)},
    common_shift: {"_RIDGE": (0.002, 0.2)},
    terms: {"_UNDERSTATED": (1.0, 3.0)},
    problem: {"TERM_MARGIN": (0.0, 2.0)},
}
TEXTBOOK = [
    ("stackloss", "stack.loss ~ .", [0, 2, 3, 20]),
    ("starsCYG", "log.light ~ .", [10, 19, 29, 33]),
    ("education", "Y ~ X1 + X2 + X3 + factor(Region)", [49]),
]


def simulated(name, runs, *arguments, **options):
    samples = (simulate_pmreg(*arguments, **options, rng=seed) for seed in range(runs))
    return np.array([measure(s, rs.pmreg("y ~ .", s.data))[name] for s in samples])


def measures():
    return overall(score(rs.pmreg)) | {
        "false": np.mean(simulated("S", 400, n=30, p=6, contamination=0) > 0),
        "crowded": simulated("JD", 60, "III", n=55, contamination=0.2).mean(),
        "exact": simulated("SR", 100, n=300, p=8).mean(),
        "textbook": sum(rs.pmreg(f, load(name)).outliers[rows].all() for name, f, rows in TEXTBOOK),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", rs.RobustselWarning)
    rows = [{"constant": "as shipped", "value": np.nan, **measures()}]
    for module, constants in ALTERNATIVES.items():
        for name, values in constants.items():
            for value in values if name in sys.argv[1:] or not sys.argv[1:] else ():
                with patch.object(module, name, value):
                    rows.append({"constant": name, "value": value, **measures()})
    show("One constant moved at a time", rows)
