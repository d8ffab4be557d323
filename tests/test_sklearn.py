import numpy as np
import pytest
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler
from sklearn.utils.estimator_checks import check_estimator

from robustsel.sklearn import LTSRegressor, PMRegressor, SparseLTSRegressor

pytestmark = pytest.mark.filterwarnings("ignore::robustsel.RobustselWarning")
each_regressor = pytest.mark.parametrize("kind", [PMRegressor, LTSRegressor, SparseLTSRegressor])


@each_regressor
def test_check_estimator(kind):
    checks = check_estimator(kind(), on_fail=None, on_skip=None)
    assert not [(c["check_name"], c["exception"]) for c in checks if c["status"] == "failed"]


@each_regressor
def test_search_and_selection(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 5))
    y = 3 * X[:, 0] - 2 * X[:, 3] + rng.normal(0, 0.3, 90) + 30 * (np.arange(90) % 10 == 0)
    grid = {f"{kind.__name__.lower()}__h": [0.6, 0.75]}
    search = GridSearchCV(
        make_pipeline(RobustScaler(), kind()), grid, cv=3, scoring="neg_median_absolute_error"
    ).fit(X, y)
    assert search.best_score_ > -0.5
    assert search.best_estimator_[-1].outliers_[::10].all()
    assert SelectFromModel(kind()).fit(X, y).get_support(indices=True).tolist() == [0, 3]


@pytest.mark.parametrize("kind", [PMRegressor, SparseLTSRegressor])
def test_select_from_model_keeps_the_fits_own_selection(kind):
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(200, 5)), rng.normal(size=200)
    noise -= X @ np.linalg.lstsq(X, noise)[0]
    for coef in ([10, 1, 0.8, 0, 0], [0] * 5):
        selector = SelectFromModel(kind()).fit(X, X @ coef + noise)
        assert selector.get_support().tolist() == [value != 0 for value in coef]


@each_regressor
def test_sample_weights_are_counts_or_relative(kind):
    rng = np.random.default_rng(0)
    X, counts = rng.uniform(-1, 1, (200, 2)), np.repeat([1, 6], 100)
    y = X[:, 0] * np.repeat([2, 3], 100) + X[:, 1] + rng.uniform(-1, 1, 200)
    y[:5] += 30
    repeated = kind().fit(X.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_allclose(kind().fit(X, y, counts).coef_, repeated.coef_, atol=0.02)
    relative = kind().fit(X, y, counts / 7)
    np.testing.assert_allclose(relative.coef_, repeated.coef_, atol=0.1)
    assert np.flatnonzero(relative.outliers_).tolist() == [0, 1, 2, 3, 4]


@each_regressor
def test_noise_option_reaches_the_fit(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 2))
    y = X[:, 0] + np.exp(0.8 * X[:, 1]) * rng.normal(size=1000)
    assert kind().fit(X, y).outliers_.mean() < 0.015
    assert kind(noise="normal").fit(X, y).outliers_.mean() > 0.03
