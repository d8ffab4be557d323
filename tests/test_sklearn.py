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
