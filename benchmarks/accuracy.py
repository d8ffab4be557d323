"""Accuracy of pmreg with its default options. Name some studies, or run them all."""

import argparse
import warnings

import numpy as np
import pandas as pd
from harness import show
from scenarios import measure, published, run_study

import robustsel as rs
from robustsel.datasets import simulate_pmreg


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


STUDIES = [scenarios, large_samples, leverage_cluster, clean_data, heavy_tails, wide_data]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help=", ".join(study.__name__ for study in STUDIES))
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    for study in STUDIES:
        if study.__name__ in options.studies or not options.studies:
            study(range(options.first_seed, options.first_seed + options.runs))
