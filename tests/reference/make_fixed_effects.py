"""Write fixed_effects.csv and fixed_effects.json: a panel, and pyfixest's fits to it.

Run from the repository's root: PYTHONPATH=tests python tests/reference/make_fixed_effects.py
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from panel_cases import panel

HERE = Path(__file__).parent
BY_UNIT = {"CRV1": "unit"}
# Our formula and options, and pyfixest's for the same fit.
CASES = [
    ("y ~ x1 + x2 | unit", {}, {"vcov": BY_UNIT}),
    ("y ~ x1 + x2 | unit + year", {}, {"vcov": BY_UNIT}),
    ("y ~ x1 + x2 | year + unit", {}, {"vcov": {"CRV1": "year"}}),
    ("y ~ x1 * x2 + C(kind) | unit + year + shift", {}, {"vcov": BY_UNIT}),
    ("y ~ x1 + x2 | unit + region^year", {}, {"vcov": BY_UNIT}),
    ("y ~ x1 + x2 | unit + year", {"weights": "w"}, {"vcov": BY_UNIT, "weights": "w"}),
    ("y ~ x1 + x2 | unit + year", {"survey_weights": "w"}, {"vcov": BY_UNIT, "weights": "w"}),
    ("y ~ x1 + x2 | unit + year", {"cluster": "region"}, {"vcov": {"CRV1": "region"}}),
    ("y ~ x1 + x2 | unit + year", {"cluster": "shift"}, {"vcov": {"CRV1": "shift"}}),
    ("y ~ x1 + x2 | unit + year", {"cluster": ["unit", "year"]}, {"vcov": {"CRV1": "unit+year"}}),
]


def main():
    import pyfixest

    rng = np.random.default_rng(0)
    data = panel(48, 12, absent=0.35, errors="bounded")
    data = data[(data["unit"] > 2) | ~data["unit"].duplicated()]  # three singletons
    data = data.assign(
        region=data["unit"] % 12,
        shift=rng.integers(15, size=len(data)),
        kind=rng.choice(list("abc"), len(data)),
        w=rng.uniform(0.7, 1.4, len(data)),
    )
    data.round(5).to_csv(HERE / "fixed_effects.csv", index=False)
    data, fits = pd.read_csv(HERE / "fixed_effects.csv"), []
    for formula, ours, theirs in CASES:
        fit = pyfixest.feols(formula, data, fixef_tol=1e-13, **theirs)
        table = fit.tidy()[["Estimate", "Std. Error", "Pr(>|t|)"]]
        fits.append({"formula": formula, "options": ours, "table": table.T.to_dict("list")})
    stored = {"pyfixest": pyfixest.__version__, "fits": fits}
    (HERE / "fixed_effects.json").write_text(json.dumps(stored) + "\n")


if __name__ == "__main__":
    main()
