import datetime
import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference import make_saved_fits

import robustsel as rs

SAVED = Path(__file__).parents[1] / "reference" / "saved"
STORED = json.loads((SAVED / "expected.json").read_text())
LATER = [
    pytest.param(path.parent / name, expected, id=f"{path.parent.name}-{name}")
    for path in sorted(SAVED.glob("format*/expected.json"))
    for name, expected in json.loads(path.read_text()).items()
]
N = 40
DAYS = pd.date_range("2020-03-01", periods=N)


def arrays_in(path):
    with np.load(path) as archive:
        return [archive[name] for name in archive if name != "state.json"]


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.uniform(1, 5, N), "g": list("ab") * (N // 2)})
    frame["y"] = 3 * frame.x + 2 * (frame.g == "a") + rng.normal(0, 0.3, N)
    frame.loc[3, "y"] = 98765.0
    return frame.set_axis([f"patient{k}" for k in range(N)])


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(N, 0, -1, name="row"),
        pd.MultiIndex.from_arrays([list("ab") * 20, DAYS], names=["site", None]),
        DAYS.tz_localize("Europe/Paris"),
        DAYS.tz_localize("dateutil/Etc/GMT-1"),
        DAYS.tz_localize("UTC"),
        DAYS.tz_localize("+05:30"),
        DAYS.to_period("D"),
        DAYS - DAYS[0],
        pd.interval_range(0, N),
        pd.CategoricalIndex(list("ba") * 20, list("bca"), ordered=True),
        pd.Index([1, "1", (2, "b"), None, 2.5, datetime.date(2020, 1, 1), DAYS[0], b"x"] * 5),
        pd.Index([1, None] * 20, dtype="Int64"),
        pd.Index(["a", None] * 20, dtype="string"),
        pd.Index(["a", None] * 20),
    ],
)
def test_any_index_survives_a_pickle(data, index):
    fit = rs.ltsreg("y ~ .", data.set_axis(index))
    again = pickle.loads(pickle.dumps(fit))
    pd.testing.assert_series_equal(again.resid, fit.resid, check_freq=False, check_index_type=False)
    assert str(again.summary()) == str(fit.summary())


@pytest.mark.parametrize("fitter", [rs.pmreg, rs.ltsreg, rs.sparselts])
def test_without_data_no_row_is_written(data, tmp_path, fitter):
    data.loc["patient5", "x"] = -1
    with pytest.warns(rs.InvalidValueWarning, match="patient5"):
        fit = fitter("y ~ log(x) + g", data)
    fit.save(tmp_path / "fit", data=False)
    written = (tmp_path / "fit").read_bytes()
    assert b"patient" not in written and b"98765" not in written
    assert not any(value.tobytes() in written for value in data.y.to_numpy())
    loaded = rs.load(tmp_path / "fit")
    pd.testing.assert_series_equal(loaded.predict(data), fit.predict(data))
    pd.testing.assert_frame_equal(loaded.tidy(), fit.tidy())
    assert "log(x)" in str(loaded.summary()) and loaded.breakdown == fit.breakdown
    with pytest.raises(ValueError, match="data=False"):
        _ = loaded.resid


def test_own_functions_come_from_env_even_under_a_builtin_name(data, tmp_path):
    def log(x):
        return x + 1

    fit = rs.ltsreg("y ~ log(x) + g", data)
    np.testing.assert_allclose(fit.predict(data), fit.fittedvalues)
    fit.save(tmp_path / "fit")
    with pytest.raises(ValueError, match=r"log.*env="):
        rs.load(tmp_path / "fit").predict(data)
    loaded = rs.load(tmp_path / "fit", env={"log": log})
    np.testing.assert_allclose(loaded.predict(data), fit.fittedvalues)


def test_a_fresh_process_predicts(data, tmp_path):
    fit = rs.ltsreg("y ~ bs(x, df=4) + np.sqrt(g == 'a')", data)
    fit.save(tmp_path / "fit")
    code = "import robustsel as r, sys; f = r.load(sys.argv[1]); f.summary();"
    code += "print(f.predict({'x': [2.0], 'g': ['a']})[0])"
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "fit"])
    assert float(printed) == pytest.approx(fit.predict({"x": [2.0], "g": ["a"]})[0])


def test_a_failed_save_keeps_the_old_file(data, tmp_path):
    (tmp_path / "fit").write_text("old")
    with pytest.raises(ValueError, match="Cannot save"):
        rs.ltsreg("y ~ .", data.set_axis([object()] * N)).save(tmp_path / "fit")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 99}, "upgrade"),
        ({"format": "other"}, "another program"),
        ({"results": {"record": ["Popen", {"dict": []}]}}, "Popen"),
        ({"results": 1}, "no fit"),
    ],
)
def test_foreign_files_are_refused(tmp_path, change, message):
    with zipfile.ZipFile(tmp_path / "fit", "w") as archive:
        archive.writestr("state.json", json.dumps({"format": "robustsel", "version": 1} | change))
    with pytest.raises(ValueError, match=message):
        rs.load(tmp_path / "fit")


def test_damage_is_noticed(data, tmp_path):
    rs.ltsreg("y ~ .", data).save(tmp_path / "fit")
    whole = (tmp_path / "fit").read_bytes()
    for damaged in (whole[:-30], whole.replace(np.float64(98765).tobytes(), bytes(8))):
        (tmp_path / "fit").write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged"):
            rs.load(tmp_path / "fit")


@pytest.mark.parametrize("suffix", ["", "_rowless"])
@pytest.mark.parametrize("name", STORED)
def test_stored_files_still_load(name, suffix):
    fit = rs.load(SAVED / f"{name}{suffix}.fit")
    data = rs.datasets.load("education")
    values = fit.covariance if hasattr(fit, "covariance") else fit.predict(data)
    np.testing.assert_allclose(values, STORED[name])
    assert fit.nobs == 50 and "X3" in str(fit.summary())


def assert_loads_whole(stem, expected):
    data = rs.datasets.load("education")
    for suffix in ("", "_rowless"):
        fit = rs.load(f"{stem}{suffix}.fit")
        found = make_saved_fits.outputs(fit, data)
        assert str(fit.nobs) in str(fit.summary())
        # Without rows there are no flags, and a dropped factor has a single coefficient.
        names = expected.keys() & {"predict", "covariance", "scale"} if suffix else expected
        for name in names:
            np.testing.assert_allclose(found[name], expected[name], rtol=1e-9, err_msg=name)


@pytest.mark.filterwarnings("ignore::robustsel.ExtrapolationWarning")
@pytest.mark.parametrize(("stem", "expected"), LATER)
def test_stored_files_of_each_format_load_whole(stem, expected):
    assert_loads_whole(stem, expected)


def test_the_current_format_can_be_pinned_once(tmp_path):
    make_saved_fits.main(tmp_path)
    (folder,) = tmp_path.iterdir()
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        assert_loads_whole(folder / name, expected)
    with pytest.raises(FileExistsError):
        make_saved_fits.main(tmp_path)


@pytest.mark.filterwarnings("ignore::robustsel.RobustselWarning")
@pytest.mark.parametrize(
    "right", [". - z", "x + g + x:who + bs(z, 3)", "x + g + who.map(ages) + I(z - max(z))"]
)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("pmreg", {}),
        ("sparselts", {}),
        ("dantzig", {"robust": True}),
        ("dirtyreg", {"robust": True}),
        ("dirtyreg", {"robust": True, "task": "site"}),
    ],
)
def test_without_data_nothing_of_a_dropped_term_is_written(tmp_path, name, options, right):
    # Each person has the same rows, and errors come in opposite pairs: no term but x and g helps.
    rng, people = np.random.default_rng(0), [f"Person {letter}" for letter in "ABCDE"]
    rows = pd.DataFrame({"x": rng.uniform(1, 5, 12), "g": list("ab") * 6, "e": rng.normal(size=12)})
    rows = pd.concat([rows, rows.assign(e=-rows.e)])
    people = dict(zip(people, rng.random(5) + 7, strict=True))
    frame = pd.concat([rows.assign(who=who, z=z) for who, z in people.items()], ignore_index=True)
    frame["y"] = 30 * frame.x + 20 * (frame.g == "a") + frame.pop("e")
    frame = frame.assign(site=frame.index // 2 % 2) if "task" in options else frame
    ages = dict(zip(people, range(5), strict=True))  # noqa: F841  (the formula reads it)
    fit = getattr(rs, name)(f"y ~ {right}", frame, **options)
    assert sorted(fit.selected) == ["g", "x"]
    fit.save(tmp_path / "fit", data=False)
    written = (tmp_path / "fit").read_bytes()
    assert b"Person" not in written and "Person".encode("utf-32-le") not in written
    assert not any(z.tobytes() in written or str(z).encode() in written for z in people.values())
    loaded = rs.load(tmp_path / "fit")
    pd.testing.assert_series_equal(loaded.predict(frame.drop(columns="who")), fit.predict(frame))
    np.testing.assert_array_equal(loaded.params.loc["g[T.b]"], fit.params.loc["g[T.b]"])
    assert set(loaded.tidy().index.get_level_values(-1)) == set(loaded.params.index)


def test_without_data_a_function_keeps_no_sample_and_a_rank_stays_refused(data, tmp_path):
    for term in ("x.clip(upper=4)", "x.rank()"):
        rs.ltsreg(f"y ~ {term} + g", data).save(tmp_path / "fit", data=False)
        written = (tmp_path / "fit").read_bytes()
        assert not any(value.tobytes() in written for value in data.x.to_numpy())
    with pytest.raises(rs.FormulaError, match="depends on the other rows"):
        rs.load(tmp_path / "fit").predict(data[:1])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('["rivals", ', '["retired", 1], ["rivals", ', "unknown field 'retired'"),
        ('["weights_column", null]', '["formula", "y ~ x"]', "lacks the field 'weights_column'"),
    ],
)
def test_a_field_is_never_ignored_or_reset(tmp_path, old, new, message):
    with zipfile.ZipFile(SAVED / "pmreg.fit") as source:
        members = {name: source.read(name) for name in source.namelist()}
    members["state.json"] = members["state.json"].replace(old.encode(), new.encode())
    with zipfile.ZipFile(tmp_path / "fit", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    with pytest.raises(ValueError, match=message):
        rs.load(tmp_path / "fit")


@pytest.mark.filterwarnings("ignore::robustsel.RobustselWarning")
@pytest.mark.parametrize("robust", [True, False])
@pytest.mark.parametrize("name", ["elemcov", "dirtygraph", "latentgraph"])
def test_covariance_fits_survive_with_and_without_rows(data, tmp_path, name, robust):
    data = data.assign(u=np.sin(np.arange(N)), v=np.cos(np.arange(N) ** 2))
    fit = getattr(rs, name)("~ . - g", data, robust=robust)
    assert str(pickle.loads(pickle.dumps(fit)).summary()) == str(fit.summary())
    fit.save(tmp_path / "fit", data=False)
    pd.testing.assert_frame_equal(rs.load(tmp_path / "fit").covariance, fit.covariance)
    assert b"patient" not in (tmp_path / "fit").read_bytes()
    assert max(length for array in arrays_in(tmp_path / "fit") for length in (0, *array.shape)) < N


@pytest.mark.filterwarnings("ignore::robustsel.RobustselWarning")
@pytest.mark.parametrize("rows", [True, False])
@pytest.mark.parametrize("robust", [True, False])
@pytest.mark.parametrize(
    ("name", "formula", "options"),
    [
        ("dantzig", "y ~ x + g", {}),
        ("dirtyreg", "y ~ x + g", {}),
        ("dirtyreg", "cbind(y, x) ~ g", {}),
        ("dirtyreg", "y ~ x", {"task": "g"}),
    ],
)
def test_structured_fits_predict_after_loading(
    data, tmp_path, name, formula, options, robust, rows
):
    fit = getattr(rs, name)(formula, data, robust=robust, **options)
    fit.save(tmp_path / "fit", data=rows)
    loaded = rs.load(tmp_path / "fit")
    np.testing.assert_allclose(loaded.predict(data), fit.predict(data))
    assert "Coefficients" in str(loaded.summary())
    assert rows == (b"patient" in (tmp_path / "fit").read_bytes())
    assert rows == any(N in array.shape for array in arrays_in(tmp_path / "fit"))


@pytest.mark.parametrize("name", ["pmreg", "dirtyreg", "multitask", "dirtygraph"])
def test_a_loaded_fit_can_be_refitted(name):
    fit = rs.load(SAVED / f"{name}.fit")
    again = fit.at(lam=fit.tuning["lam"])
    values = "precision" if name == "dirtygraph" else "params"
    np.testing.assert_allclose(getattr(again, values), getattr(fit, values), rtol=1e-3)


def test_a_loaded_fit_resamples_as_the_original_does(data):
    fit = rs.pmreg("y ~ .", data)
    assert str(pickle.loads(pickle.dumps(fit)).stability(10)) == str(fit.stability(10))


@pytest.mark.filterwarnings("ignore::robustsel.RobustselWarning")
@pytest.mark.parametrize("rows", [3, N])
def test_exact_and_tiny_fits_can_be_shared(data, tmp_path, rows):
    fit = rs.pmreg("y ~ x + g", data.assign(y=2 * data.x)[:rows])
    fit.save(tmp_path / "fit", data=False)
    expected = fit.params if "g" in fit.selected else fit.params.rename({"g[T.b]": "g"})
    pd.testing.assert_series_equal(rs.load(tmp_path / "fit").params, expected)
