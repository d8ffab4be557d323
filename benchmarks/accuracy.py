"""Accuracy of pmreg with its default options. Name some studies, or run them all."""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from harness import command_line, show
from scenarios import measure, published, run_study

import robustsel as rs
from robustsel.datasets import simulate_pmreg

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from noise_cases import KINDS, make, with_outliers


def fit(data, **options):
    with warnings.catch_warnings(action="ignore", category=rs.RobustselWarning):
        return rs.pmreg("y ~ .", data, n_jobs=1, progress=False, **options)


def scenarios(seeds):
    ours = run_study(seeds)
    ours["of oracle"] = ours.MSE / published("ORACLE").MSE.fillna(published("LASSO").MSE)
    show("The 30 published scenarios", ours.round(3))
    means = ours[["S", "SR", "CR", "of oracle"]].mean().to_dict()
    show("Over all scenarios", [{"lowest JD": ours.JD.min(), **means}])


def large_samples(seeds):
    rows = []
    for n in (2_000, 20_000, 200_000):
        for share in (0.1, 0.2):
            for shift in (6, 8):
                samples = (
                    simulate_pmreg("I", n=n, p=8, contamination=share, vertical=shift / 2, rng=seed)
                    for seed in seeds
                )
                runs = pd.DataFrame(measure(s, fit(s.data)) for s in samples)
                rows.append(
                    {"n": n, "share": share, "sd": shift, "caught": 1 - runs.M.mean()}
                    | {"worst run": 1 - runs.M.max(), "good rows flagged": runs.S.mean()}
                )
    show("Shifted rows in large samples", rows)


def leverage_cluster(seeds):
    """A cluster of the given spread lies 6 sd out along one predictor, with a wrong response."""
    rows = []
    for n, p, share, spread in [
        (100, 3, 0.4, 0.5), (100, 3, 0.4, 0.1), (200, 10, 0.4, 0.5), (200, 10, 0.4, 1.0),
        (1000, 20, 0.4, 0.5), (1000, 5, 0.45, 0.5), (2000, 100, 0.1, 1.0),
    ]:  # fmt: skip
        runs = []
        for seed in seeds:
            rng = np.random.default_rng([seed, 1])
            sample = simulate_pmreg(n=n, p=max(p, 6), contamination=share, rng=seed)
            bad = sample.outliers
            sample.data.loc[bad] = spread * rng.normal(size=sample.data[bad].shape)
            sample.data.loc[bad, "x1"] += 6
            runs.append(measure(sample, fit(sample.data)))
        means = pd.DataFrame(runs).mean()[["JD", "S", "MSE"]].to_dict()
        rows.append({"n": n, "p": max(p, 6), "share": share, "spread": spread, **means})
    show("Bad leverage points in one cluster", rows)


def least_squares(data, terms):
    X = np.column_stack([np.ones(len(data)), data[terms]])
    params = pd.Series(np.linalg.lstsq(X, data.y, rcond=None)[0], ["Intercept", *terms])
    return params.reindex(["Intercept", *data.columns[1:]], fill_value=0.0)


def clean_data(seeds):
    """Efficiency is against the same selection with no row flagged, which is least squares."""
    rows = []
    for setting, n, p in [
        ("II", 30, 6),
        ("II", 50, 6),
        ("I", 100, 15),
        ("III", 100, 25),
        ("I", 1000, 15),
    ]:
        runs = []
        for seed in seeds:
            sample = simulate_pmreg(setting, n=n, p=p, contamination=0, rng=seed)
            result = fit(sample.data)
            plain = least_squares(sample.data, fit(sample.data, mu=1e12).selected)
            runs.append(
                [result.outliers.mean(), sample.error(result.params) ** 2, sample.error(plain) ** 2]
            )
        flagged, ours, plain = np.mean(runs, axis=0)
        rows.append({"n": n, "p": p, "flagged": flagged, "efficiency": plain / ours})
    show("Clean Gaussian data", rows)


def heavy_tails(seeds):
    rows = []
    for n in (100, 1000):
        runs = []
        for seed in seeds:
            sample = simulate_pmreg("II", n=n, contamination=0, rng=seed)
            data, terms = sample.data, list(sample.data.columns[1:])
            noise = np.random.default_rng([seed, 1]).standard_t(3, n)
            data["y"] = data[terms] @ sample.params[terms] + 0.5 * noise
            fits = fit(data).params, least_squares(data, terms), least_squares(data, terms[:5])
            runs.append([sample.error(params) for params in fits])
        names = ["pmreg", "least squares", "least squares, true terms"]
        rows.append({"n": n, **dict(zip(names, np.mean(runs, axis=0), strict=True))})
    show("Error with t(3) noise", rows)


def wide_data(seeds):
    rows = []
    for setting, leverage in [("I", 0), ("I", 4), ("II", 0), ("II", 4)]:
        samples = (simulate_pmreg(setting, p=500, leverage=leverage, rng=seed) for seed in seeds)
        means = pd.DataFrame(measure(s, fit(s.data)) for s in samples).mean()
        rows.append(
            {"setting": setting, "L": leverage, "JD": means.JD, "S": means.S, "error": means.MSE}
            | {"false variables": 495 * means.FPR}
        )
    show("100 rows, 500 columns, 10% outliers", rows)


def other_errors(seeds):
    """No outliers, and then a tenth of gross ones. Coverage is of the slope of x0."""
    rows = []
    for kind in KINDS:
        for n in (400 if "noisy" in kind else 200, 2000):
            runs = []
            for seed in seeds:
                rng = np.random.default_rng(seed)
                data = make(kind, n, rng)
                clean, (spoilt, bad) = fit(data, keep="x0"), with_outliers(data, rng)
                low, high = clean.conf_int().loc["x0"]
                runs.append(
                    [clean.outliers.mean(), low < 1 < high, fit(spoilt).outliers[bad].mean()]
                )
            means = zip(["flagged", "coverage", "caught"], np.mean(runs, axis=0), strict=True)
            rows.append({"errors": kind, "n": n, **dict(means)})
    show("Errors that are not Gaussian of one variance", rows)


def crowded(seeds):
    samples = (simulate_pmreg("III", n=55, contamination=0.2, rng=seed) for seed in seeds)
    means = pd.DataFrame(measure(s, fit(s.data)) for s in samples).mean()
    show("55 rows, 25 columns, 20% outliers", [means[["JD", "S", "MSE"]]])


def remote_rows(seeds):
    """Clean data with good rows far out: a lone high dose, or the square of a skewed predictor."""
    runs = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        dose, x, noise = (
            np.r_[np.arange(28) % 4, 12, 12],
            rng.lognormal(size=100),
            rng.normal(size=100),
        )
        lone = fit(pd.DataFrame({"dose": dose, "y": dose + noise[:30]}))
        square = fit(pd.DataFrame({"x": x, "square": x**2, "y": x + 0.2 * x**2 + noise}))
        runs.append([lone.outliers[28:].any(), square.outliers[np.argsort(x)[-3:]].any()])
    means = zip(["high dose", "square"], np.mean(runs, axis=0), strict=True)
    show("Share of clean samples with a remote row flagged", [dict(means)])


STUDIES = [
    *(scenarios, large_samples, leverage_cluster, clean_data, heavy_tails, wide_data),
    *(other_errors, crowded, remote_rows),
]

if __name__ == "__main__":
    options = command_line(__doc__, STUDIES, runs=200, first_seed=0)
    for study in options.studies:
        study(range(options.first_seed, options.first_seed + options.runs))
