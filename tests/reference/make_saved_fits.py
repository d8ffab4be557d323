"""Write the saved fits that pin the file format. Rerun it only when the format changes."""

import json
from pathlib import Path

import robustsel as rs


def main():
    folder = Path(__file__).parent / "saved"
    folder.mkdir(exist_ok=True)
    data = rs.datasets.load("education")
    regression, columns = "Y ~ log(X1) + ns(X2, 2) + X3 + factor(Region)", "~ X1 + X2 + X3 + Y"
    fits = {
        **{name: getattr(rs, name)(regression, data) for name in ("pmreg", "ltsreg", "sparselts")},
        **{
            name: getattr(rs, name)(regression, data, robust=True)
            for name in ("dirtyreg", "dantzig")
        },
        "multitask": rs.dirtyreg("cbind(Y, X2) ~ X1 + X3", data, robust=True),
        "tasks": rs.dirtyreg("Y ~ X2 + X3", data, task="Region", robust=True),
        **{
            name: getattr(rs, name)(columns, data, robust=True)
            for name in ("elemcov", "dirtygraph", "latentgraph")
        },
    }
    expected = {}
    for name, fit in fits.items():
        fit.save(folder / f"{name}.fit")
        fit.save(folder / f"{name}_rowless.fit", data=False)
        values = fit.predict(data) if hasattr(fit, "predict") else fit.covariance
        expected[name] = values.to_numpy().tolist()
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":  # pytest imports this file for doctests, which must leave the fits alone
    main()
