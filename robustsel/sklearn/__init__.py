"""The fits as scikit-learn estimators."""

from .regressors import LTSRegressor, PMRegressor, SparseLTSRegressor

__all__ = ["LTSRegressor", "PMRegressor", "SparseLTSRegressor"]
