"""Write the fits that pin the current file format into ``saved/format<N>``, once for a release.

A folder that exists is never written to. To redo a format that is not yet released, delete its
folder first. The files directly in ``saved`` are the first ones of format 1.
"""

import json
import re
import shutil
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np

import robustsel as rs

SAVED = Path(__file__).parent / "saved"
REGRESSION, COLUMNS = "Y ~ log(X1) + ns(X2, 2) + X3 + factor(Region)", "~ X1 + X2 + X3 + Y"


def fits_of_every_format(data, version):
    bases = "Y ~ poly(X2, 2) + scale(X3) + cut(X1, 2) + I(X3 > mean(X3)) + offset(X1 / 100)"
    raw = "TRUE" if version == 1 else "raw=TRUE"
    levels = f"Y ~ as.character(Region * 4) + C(X1 > 650, Sum) + poly(X2, 2, {raw}) + bs(X3, 3)"
    return {
        "weights": rs.pmreg("Y ~ X1 + X2 + X3", data, weights="X1", keep="X1"),
        "bases": rs.ltsreg(bases, data),
        "levels": rs.ltsreg(levels, data),
        "notes": rs.sparselts("Y ~ log(X1 - 400) + X2 + I(2 * X2)", data, subset="X3 > 300"),
        "plain_dirtyreg": rs.dirtyreg("Y ~ X2 + X3 + factor(Region)", data, robust=False),
        "plain_multitask": rs.dirtyreg("cbind(Y, X2) ~ X1 + X3", data, robust=False),
        "plain_tasks": rs.dirtyreg("Y ~ X2 + X3", data, task="Region", robust=False),
        "ksupport": rs.dantzig("Y ~ X1 + X2 + X3", data, norm=rs.norms.KSupport(2), robust=False),
        "owl": rs.dantzig("Y ~ X1 + X2 + X3", data, norm=rs.norms.OWL([3, 2, 1]), robust=False),
    }


def fits_of_later_formats(data):
    """Add a fit here for each new record."""
    return {
        **{name: getattr(rs, name)(REGRESSION, data) for name in ("pmreg", "ltsreg", "sparselts")},
        **{
            name: getattr(rs, name)(REGRESSION, data, robust=True)
            for name in ("dirtyreg", "dantzig")
        },
        "multitask": rs.dirtyreg("cbind(Y, X2) ~ X1 + X3", data, robust=True),
        "tasks": rs.dirtyreg("Y ~ X2 + X3", data, task="Region", robust=True),
        "clustered": rs.pmreg("Y ~ X2 + X3", data, cluster="Region"),
        "absorbed": rs.pmreg("Y ~ X2 + X3 | Region", data),
        "absorbed_lts": rs.ltsreg("Y ~ X2 + X3 | Region", data),
        "kept": rs.pmreg("Y ~ X1 + X2 + X3", data, keep="X3"),
        "ridge": rs.pmreg("Y ~ X1 + X2 + X3", data, criterion="cv", l1_ratio=0.5),
        "counts": rs.pmreg("Y ~ X2 + X3", data, freq_weights="Region"),
        "survey": rs.pmreg("Y ~ X2 + X3", data, survey_weights="X1"),
        "spread": rs.pmreg("I((Y / 100) ** 5) ~ X2 + X3", data),
        "binomial": rs.pmreg("I(Y > 270) ~ X2 + X3", data, family="binomial"),
        "trials": rs.pmreg("cbind(X3, 1000 - X3) ~ X2", data, family="binomial"),
        "poisson": rs.pmreg("Y ~ X2 + X3", data, family="poisson"),
        "gamma": rs.pmreg("X1 ~ X3", data, family="gamma"),
        "lognormal": rs.pmreg("Y ~ X2 + X3", data, family="gamma"),
        "log_student": rs.pmreg("X1 ~ X2", data, family="gamma"),
        "methods": rs.ltsreg("Y ~ X2.clip(upper=6000) + Region.map(np.sqrt)", data),
        **{
            name: getattr(rs, name)(COLUMNS, data, robust=True)
            for name in ("elemcov", "dirtygraph", "latentgraph")
        },
    }


def outputs(fit, data):
    """What a loaded fit must give again, by name."""
    found = {"predict": fit.predict(data)} if hasattr(fit, "params") else {}
    names = ("nobs", "params", "bse", "scale", "outliers", "covariance")
    found |= {name: getattr(fit, name) for name in names if hasattr(fit, name)}
    return {name: np.asarray(value, float).tolist() for name, value in found.items()}


def state_of(path):
    with zipfile.ZipFile(path) as archive:
        return archive.read("state.json").decode()


def write(fits, data, folder):
    expected = {}
    for name, fit in fits.items():
        fit.save(folder / f"{name}.fit")
        fit.save(folder / f"{name}_rowless.fit", data=False)
        expected[name] = outputs(fit, data)
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


def main(saved=SAVED):
    data = rs.datasets.load("education")
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        draft = Path(scratch) / "draft"
        draft.mkdir()
        rs.ltsreg("Y ~ X2", data).save(draft / "ltsreg.fit")
        version = json.loads(state_of(draft / "ltsreg.fit"))["version"]
        (draft / "ltsreg.fit").unlink()
        if (folder := saved / f"format{version}").exists():
            raise FileExistsError(f"{folder} exists, and stored fits are never overwritten.")
        fits = fits_of_every_format(data, version) | (
            fits_of_later_formats(data) if version > 1 else {}
        )
        write(fits, data, draft)
        shutil.copytree(draft, folder)
    if version > 1:
        from robustsel._records import BY_NAME

        states = "".join(map(state_of, folder.glob("*.fit")))
        absent = BY_NAME.keys() - set(re.findall(r'"record": \["(\w+)"', states))
        print(f"Wrote {folder}. Records that no file holds: {sorted(absent) or 'none'}.")


if __name__ == "__main__":  # pytest imports this file, which must leave the fits alone
    main()
