"""Robust logistic regression as a scikit-learn classifier."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import validate_data

from .._estimators.regression.links import LINKS
from .._typing import Array
from ..api.pmreg import pmreg
from .regressors import LinearEstimator, PMParameters


class PMClassifier(ClassifierMixin, PMParameters, LinearEstimator):
    """:func:`robustsel.pmreg` with ``family="binomial"`` for scikit-learn, with the same options.

    Fitting sets ``classes_``, ``coef_`` and ``intercept_`` as ``LogisticRegression`` does, and also
    ``outliers_`` and the full ``results_``. For more than two classes, wrap it in
    ``OneVsRestClassifier``.

    Examples
    --------
    >>> X = np.arange(40.0)[:, None]
    >>> y = np.where(np.arange(40) + 12 * (np.arange(40) % 2) > 25, "high", "low")
    >>> PMClassifier().fit(X, y).predict([[2.0], [37.0]]).tolist()
    ['low', 'high']
    """

    _fitter = staticmethod(partial(pmreg, family="binomial"))

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to a numeric matrix without gaps, and labels of two classes."""
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(y)
        if (kind := type_of_target(y, input_name="y")) != "binary":
            raise ValueError(
                f"Only binary classification is supported, and the type of y is {kind}. "
                "Wrap the classifier in OneVsRestClassifier."
            )
        self.classes_, events = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y has only one class, {self.classes_[0]}, and a fit needs two.")
        coef, intercept = self._fit_columns(X, events)
        self.coef_, self.intercept_ = coef[None], np.array([intercept])
        return self

    def decision_function(self, X: Any) -> Array:
        """The log odds of the second class."""
        return self._linear(X)

    def predict_proba(self, X: Any) -> Array:
        """The probabilities of the two classes, in the order of ``classes_``."""
        return LINKS["logit"].mean(np.outer(self._linear(X), [-1, 1]))

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of :meth:`predict_proba`."""
        return -np.logaddexp(0.0, np.outer(self._linear(X), [1, -1]))

    def predict(self, X: Any) -> Array:
        """The likelier class."""
        second = self._linear(X) > 0
        return self.classes_[second.astype(np.intp)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
