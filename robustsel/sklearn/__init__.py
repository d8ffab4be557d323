"""The fits as scikit-learn estimators."""

from .classifier import PMClassifier
from .covariance import DirtyGraphCovariance, ElementaryCovariance, LatentGraphCovariance
from .regressors import LTSRegressor, PMRegressor, SparseLTSRegressor

__all__ = [
    "DirtyGraphCovariance",
    "ElementaryCovariance",
    "LTSRegressor",
    "LatentGraphCovariance",
    "PMClassifier",
    "PMRegressor",
    "SparseLTSRegressor",
]
