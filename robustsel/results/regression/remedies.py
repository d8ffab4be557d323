"""Notes on patterns that a better model would remove, each with its remedy."""

import numpy as np

from ..._design import Design
from ..._estimators.outliers.patterns import crowded_end, strongest_curve
from ..._estimators.regression.refit import RobustFit
from ..._estimators.shared.subsampling import evenly_spaced
from ..._typing import Array
from ...exceptions import Note
from .prediction import linear_predictor
from .predictors import numeric_terms

_MANY, _NOTABLE, _FEWEST_FLAGS, _ONE_SIDED = 0.1, 0.02, 6, 0.9
_SAMPLE_ROWS, _MOST_TERMS, _FEWEST_ROWS = 2000, 100, 20


def _censoring(name: str, y: Array, flagged: Array) -> list[Note]:
    for side, bound in (("lowest", y.min()), ("highest", y.max())):
        heap = y == bound
        if 2 * np.count_nonzero(heap & flagged) >= np.count_nonzero(flagged):
            text = (
                f"Most flagged rows have the {side} value of {name}, {bound:g}. If that is a code "
                "for a missing value, leave those rows out. If it is a limit, the response is "
                "censored, and needs a model for that, such as a tobit."
            )
            return [Note(text)]
    return []


def _flag_patterns(design: Design, flagged: Array, resid: Array, y: Array) -> list[Note]:
    name, count, notes = design.spec.response_names[0], int(np.count_nonzero(flagged)), []
    if count > _MANY * len(flagged):
        text = (
            f"{count / len(flagged):.0%} of the rows are flagged. If so many cannot be errors, "
            "they may be a subgroup: look for a missing term, or fit them separately."
        )
        notes.append(Note(text))
    if censoring := _censoring(name, y, flagged):
        return notes + censoring
    above = np.count_nonzero(resid[flagged] > 0) / count
    if max(above, 1 - above) >= _ONE_SIDED:
        remedy = f"log({name})" if above > 0.5 and y.min() > 0 else "a missing term"
        text = (
            f"The flagged rows lie mostly {'above' if above > 0.5 else 'below'} the fit. If they "
            f"are real values and not errors, the fit {'under' if above > 0.5 else 'over'}states "
            f"the mean: try {remedy}."
        )
        notes.append(Note(text))
    return notes


def remedy_notes(design: Design, fit: RobustFit) -> list[Note]:
    spec, n = design.spec, len(design.X)
    if n < _FEWEST_ROWS or not fit.scale > 0 or design.absorbed or design.Y.shape[1] > 1:
        return []
    rows = evenly_spaced(np.arange(n), _SAMPLE_ROWS) if n > 2 * _SAMPLE_ROWS else slice(None)
    X, flagged = design.X[rows], fit.flagged[rows]
    resid = design.target[rows] - linear_predictor(X, fit.params)
    terms = numeric_terms(design)
    if len(terms) > _MOST_TERMS:
        terms = [term for term in terms if fit.active[spec.bounds[term]]]
    numbers, notes = X.T[spec.bounds[terms]], []
    if np.count_nonzero(flagged) >= max(_FEWEST_FLAGS, _NOTABLE * len(flagged)):
        notes = _flag_patterns(design, flagged, resid, design.Y[rows, 0])
        if terms and (end := crowded_end(numbers, flagged)):
            name = spec.term_names[terms[end[0]]]
            text = (
                f"The flagged rows lie mostly at {'high' if end[1] else 'low'} values of {name}. "
                f"If those values are right, its effect may bend there: try ns({name}, 3) or a log."
            )
            notes.append(Note(text))
    if design.weights is not None:
        resid = resid * np.sqrt(design.weights[rows])
    if terms and (k := strongest_curve(numbers[:, ~flagged], resid[~flagged])) is not None:
        name = spec.term_names[terms[k]]
        text = (
            f"The residuals curve in {name}, so a straight line misses its effect. Try a spline, "
            f"ns({name}, 3), or a log of it or of the response."
        )
        notes.append(Note(text))
    return notes
