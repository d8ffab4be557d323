"""The fits as scikit-learn estimators."""

from .classifier import PMClassifier
from .regressors import LTSRegressor, PMRegressor, SparseLTSRegressor

__all__ = ["LTSRegressor", "PMClassifier", "PMRegressor", "SparseLTSRegressor"]
