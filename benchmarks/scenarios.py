"""The 30 scenarios of the published pmreg study, and its measures."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import robustsel as rs

KEYS = ["setting", "n", "V", "L", "c"]
MEASURES = ["M", "S", "JD", "FZR", "FPR", "SR", "CR", "MSE"]
_TABLES = pd.read_csv(
    Path(__file__).parent / "data" / "pmreg-published.csv", dtype={"V": str, "L": str}
)


def published(method):
    """The published row of one method for each scenario; NaN where it has none."""
    scenarios = _TABLES[KEYS].drop_duplicates()
    return scenarios.merge(_TABLES[_TABLES.method == method], how="left")[KEYS + MEASURES]


SCENARIOS = published("PM")[KEYS].to_dict("records")


def draw(scenario, seed):
    """Simulate one data set of a scenario. Each scenario has its own stream of seeds."""
    return rs.datasets.simulate_pmreg(
        scenario["setting"],
        n=scenario["n"],
        contamination=scenario["c"],
        vertical=4.0 * (scenario["V"] != "0"),
        leverage=4.0 * (scenario["L"] != "0"),
        rng=np.random.default_rng([seed, SCENARIOS.index(scenario)]),
    )


def measure(sample, fit):
    """The study's measures for one fit. ``MSE`` is a root, as in the paper."""
    flagged, bad = fit.outliers.to_numpy(), sample.outliers.to_numpy()
    chosen, true = fit.params.to_numpy()[1:] != 0, sample.params.to_numpy()[1:] != 0
    return {
        "M": 1 - flagged[bad].mean() if bad.any() else np.nan,
        "S": flagged[~bad].mean(),
        "JD": float(flagged[bad].all()) if bad.any() else np.nan,
        "FZR": 1 - chosen[true].mean(),
        "FPR": chosen[~true].mean(),
        "SR": float((chosen == true).all()),
        "CR": float(chosen[true].all()),
        "MSE": sample.error(fit.params),
    }


def run_study(seeds, **options):
    """Average the measures of ``pmreg`` over the seeds, for each scenario."""
    rows = []
    for scenario in SCENARIOS:
        samples = [draw(scenario, seed) for seed in seeds]
        with warnings.catch_warnings(action="ignore", category=rs.RobustselWarning):
            runs = [
                measure(s, rs.pmreg("y ~ .", s.data, n_jobs=1, progress=False, **options))
                for s in samples
            ]
        rows.append(scenario | pd.DataFrame(runs).mean().to_dict())
    return pd.DataFrame(rows)
