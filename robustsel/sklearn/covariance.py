"""The covariance and graph fits as scikit-learn covariance estimators."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.covariance import EmpiricalCovariance
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from .._typing import Array
from ..api.dirtygraph import dirtygraph
from ..api.elemcov import elemcov
from ..api.latentgraph import latentgraph
from ..results.covariance.elemcov import NoInverseError


class _Covariance(EmpiricalCovariance):
    _fitter: ClassVar[Callable[..., Any]]
    store_precision = True

    def _frame(self, X: Any, **checks: Any) -> pd.DataFrame:
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", **checks)
        return pd.DataFrame(X, columns=getattr(self, "feature_names_in_", None)).rename(columns=str)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to a numeric matrix, which may have NaN in it. ``y`` is ignored."""
        frame = self._frame(X, ensure_min_samples=3, ensure_min_features=2)
        options = self.get_params()
        if not isinstance(seed := options.pop("random_state"), int | np.integer):
            seed = int(check_random_state(seed).randint(2**31 - 1))
        self.results_ = fit = type(self)._fitter("~ .", frame, rng=seed, progress=False, **options)
        names = frame.columns
        self.location_ = fit.location.reindex(names).fillna(frame.mean()).to_numpy(copy=True)
        self.covariance_ = _padded(fit.covariance, names)
        try:
            self.precision_ = _padded(fit.precision, names)
        except NoInverseError:
            self.precision_ = np.linalg.pinv(self.covariance_, hermitian=True)
        self.outliers_ = np.array(getattr(fit, "outliers", np.zeros(len(frame), bool)))
        self.support_ = ~(self.outliers_ | fit.dropped.to_numpy())
        return self

    def score(self, X_test: Any, y: Any = None) -> float:
        """The mean Gaussian log-likelihood of new rows. ``y`` is ignored."""
        check_is_fitted(self)
        return self.results_.score(self._frame(X_test, reset=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _padded(matrix: pd.DataFrame, names: pd.Index) -> Array:
    """Give the columns that the fit set aside rows and columns of zeros."""
    return matrix.reindex(index=names, columns=names, fill_value=0.0).to_numpy(copy=True)


class ElementaryCovariance(_Covariance):
    """:func:`robustsel.elemcov` for scikit-learn, with the same options.

    Fitting sets ``location_``, ``covariance_``, ``precision_``, ``outliers_``, ``support_`` (the
    rows that the estimate rests on) and the full ``results_``. A column that the fit sets aside,
    such as a constant, has zeros in both matrices.

    Examples
    --------
    >>> import robustsel as rs
    >>> data = rs.datasets.load("hbk")[["X1", "X2", "X3"]]
    >>> int(ElementaryCovariance().fit(data).outliers_.sum())
    14
    """

    _fitter = elemcov

    def __init__(
        self,
        *,
        structure: Any = "sparse",
        lam: Any = None,
        groups: Any = None,
        group_norm: float = 2,
        floor: float | None = None,
        shrinkage: float | None = None,
        robust: bool | str = "auto",
        correlation: str = "pearson",
        standardize: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.structure = structure
        self.lam = lam
        self.groups = groups
        self.group_norm = group_norm
        self.floor = floor
        self.shrinkage = shrinkage
        self.robust = robust
        self.correlation = correlation
        self.standardize = standardize
        self.random_state = random_state
        self.n_jobs = n_jobs


class DirtyGraphCovariance(_Covariance):
    """:func:`robustsel.dirtygraph` for scikit-learn; see :class:`ElementaryCovariance`."""

    _fitter = dirtygraph

    def __init__(
        self,
        *,
        lam: Any = None,
        penalty: str = "auto",
        gamma: float | None = None,
        criterion: str = "ebic",
        groups: Any = None,
        group_norm: float = 2,
        refit: bool | None = None,
        robust: bool | str = "auto",
        correlation: str = "pearson",
        standardize: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.lam = lam
        self.penalty = penalty
        self.gamma = gamma
        self.criterion = criterion
        self.groups = groups
        self.group_norm = group_norm
        self.refit = refit
        self.robust = robust
        self.correlation = correlation
        self.standardize = standardize
        self.random_state = random_state
        self.n_jobs = n_jobs


class LatentGraphCovariance(_Covariance):
    """:func:`robustsel.latentgraph` for scikit-learn; see :class:`ElementaryCovariance`."""

    _fitter = latentgraph

    def __init__(
        self,
        *,
        rank: int | None = None,
        n_edges: int | None = None,
        criterion: str = "ebic",
        shrinkage: float | None = None,
        robust: bool | str = "auto",
        correlation: str = "pearson",
        standardize: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.rank = rank
        self.n_edges = n_edges
        self.criterion = criterion
        self.shrinkage = shrinkage
        self.robust = robust
        self.correlation = correlation
        self.standardize = standardize
        self.random_state = random_state
        self.n_jobs = n_jobs
