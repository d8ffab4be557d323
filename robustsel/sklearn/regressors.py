"""The robust regressions as scikit-learn estimators."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from .._typing import Array
from ..api.pmreg import pmreg
from ..api.trimmed import ltsreg, sparselts
from ..exceptions import FewRowsWarning, warn_user
from ..results.regression.prediction import linear_predictor


def _weight_options(sample_weight: Any) -> dict[str, Array]:
    """Whole numbers are counts, as scikit-learn expects. Other weights are relative."""
    if sample_weight is None:
        return {}
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    return {"freq_weights" if np.all(weights == weights.round()) else "survey_weights": weights}


class LinearEstimator(BaseEstimator):
    """Passes a matrix and its own parameters to a fit function."""

    _fitter: ClassVar[Callable[..., Any]]
    # SelectFromModel keeps every nonzero coefficient of a model that says this, and otherwise
    # only those above the mean.
    penalty = "l1"

    def _fit_columns(self, X: Array, y: Array, sample_weight: Any = None) -> tuple[Array, float]:
        """Return the slopes and the intercept."""
        names = list(getattr(self, "feature_names_in_", (f"x{j}" for j in range(X.shape[1]))))
        response = "y"
        while response in names:
            response += "_"
        frame = pd.DataFrame(np.column_stack([X, y]), columns=[*names, response], copy=False)
        options = self.get_params() | _weight_options(sample_weight)
        intercept, seed = options.pop("fit_intercept"), options.pop("random_state")
        if not isinstance(seed, int | np.integer):
            seed = int(check_random_state(seed).randint(2**31 - 1))
        formula = f"{response} ~ ." + ("" if intercept else " - 1")
        self.results_ = type(self)._fitter(formula, frame, rng=seed, progress=False, **options)
        params = self.results_.params.to_numpy()
        self.outliers_ = self.results_.outliers.to_numpy()
        return params[-X.shape[1] :].copy(), float(params[0]) if intercept else 0.0

    def _linear(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return linear_predictor(X, self.coef_.ravel()) + self.intercept_


class _Regressor(RegressorMixin, LinearEstimator):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a numeric matrix without gaps, and a response.

        A ``sample_weight`` of whole numbers acts as ``freq_weights``, and any other as
        ``survey_weights``. Either way, a light row can be an outlier.
        """
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        self.coef_, self.intercept_ = self._fit_columns(X, y, sample_weight)
        self.scale_ = self.results_.scale
        return self

    def predict(self, X: Any) -> Array:
        """Predict the response."""
        return self._linear(X)


class PMParameters:
    """The options of :func:`robustsel.pmreg` that an estimator takes."""

    def __init__(
        self,
        *,
        h: float | str = "auto",
        start: str = "auto",
        lam: float | None = None,
        mu: float | None = None,
        adaptive: bool = True,
        l1_ratio: float | None = None,
        refit: bool | None = None,
        criterion: str = "auto",
        noise: str = "auto",
        keep: Any = None,
        double_selection: bool = True,
        standardize: bool = True,
        fit_intercept: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.h = h
        self.start = start
        self.lam = lam
        self.mu = mu
        self.adaptive = adaptive
        self.l1_ratio = l1_ratio
        self.refit = refit
        self.criterion = criterion
        self.noise = noise
        self.keep = keep
        self.double_selection = double_selection
        self.standardize = standardize
        self.fit_intercept = fit_intercept
        self.random_state = random_state
        self.n_jobs = n_jobs


class PMRegressor(PMParameters, _Regressor):
    """:func:`robustsel.pmreg` for scikit-learn, with the same options.

    Fitting sets ``coef_``, ``intercept_``, ``outliers_``, ``scale_`` and the full ``results_``.

    Examples
    --------
    >>> import robustsel as rs
    >>> data = rs.datasets.load("hbk")
    >>> int(PMRegressor().fit(data[["X1", "X2", "X3"]], data["Y"]).outliers_.sum())
    10
    """

    _fitter = pmreg


def _least_trimmed_squares(formula: str, frame: pd.DataFrame, **options: Any) -> Any:
    """scikit-learn requires a regressor that takes weights to fit more columns than rows."""
    counts = options.get("freq_weights", options.get("survey_weights", np.ones(len(frame))))
    if np.count_nonzero(counts) > frame.shape[1] - formula.endswith("- 1"):
        return ltsreg(formula, frame, **options)
    warn_user("There are too few rows for LTS, so this is a sparse LTS fit.", FewRowsWarning)
    return sparselts(formula, frame, **options)


class LTSRegressor(_Regressor):
    """:func:`robustsel.ltsreg` for scikit-learn. Its attributes are as in :class:`PMRegressor`.

    With no more rows than coefficients it warns, and fits :func:`robustsel.sparselts`.
    """

    _fitter = _least_trimmed_squares
    penalty = "none"

    def __init__(
        self,
        *,
        h: float | None = None,
        noise: str = "auto",
        fit_intercept: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.h = h
        self.noise = noise
        self.fit_intercept = fit_intercept
        self.random_state = random_state
        self.n_jobs = n_jobs


class SparseLTSRegressor(_Regressor):
    """:func:`robustsel.sparselts` for scikit-learn, with attributes as in :class:`PMRegressor`."""

    _fitter = sparselts

    def __init__(
        self,
        *,
        h: float = 0.75,
        lam: float | None = None,
        l1_ratio: float = 1.0,
        criterion: str = "bic",
        noise: str = "auto",
        keep: Any = None,
        standardize: bool = True,
        fit_intercept: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.h = h
        self.lam = lam
        self.l1_ratio = l1_ratio
        self.criterion = criterion
        self.noise = noise
        self.keep = keep
        self.standardize = standardize
        self.fit_intercept = fit_intercept
        self.random_state = random_state
        self.n_jobs = n_jobs
