"""Read a binary, count or positive response, and refuse one that does not suit its family."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._records import saved_as
from .._typing import Array
from ..exceptions import DataError, Note, counted, listing
from .build import Design
from .factors import Categories

_COUNT_LIKE_MEDIAN = 5  # above this, the errors of a count are nearly Gaussian


@saved_as("Response")
@dataclass(frozen=True)
class Response:
    """Each response is an average over ``size`` trials or units of exposure, if there are any.

    The design's weights are those if ``sized_by_weights``.
    ``event`` says in words what a binomial model gives the probability of.
    """

    family: str
    size: Array | None = None
    sized_by_weights: bool = False
    event: str | None = None


class EventReader:
    """Turns a response of two levels into 0 and 1. The second level is the event, as in R."""

    levels: tuple[Any, ...] = ()

    def __call__(self, marked: Categories, name: str) -> Array:
        self.levels = tuple(marked.used())
        if len(self.levels) != 2:
            shown, first = listing(map(repr, self.levels)), self.levels[0]
            raise DataError(
                f"{name} has {counted(len(self.levels), 'level')} ({shown}), but a binomial "
                "response needs two."
                + f" Choose the event, as in 'I({name} == \"{first}\") ~ ...'."
                * (len(self.levels) > 2)
            )
        event = list(marked.levels).index(self.levels[1])
        return np.where(marked.codes < 0, np.nan, marked.codes == event)


def _is_whole(values: Array, tolerance: float = 1e-9) -> Array:
    return np.abs(values - values.round()) <= tolerance * np.maximum(np.abs(values), 1.0)


def _refuse(design: Design, column: int, bad: Array, need: str) -> None:
    if bad.any():
        row, others = int(bad.argmax()), int(bad.sum()) - 1
        label = design.index[design.used][row : row + 1].tolist()[0]
        more = f" (and unsuitable in {counted(others, 'other row')})" * bool(others)
        name, value = design.spec.response_names[column], design.Y[row, column]
        raise DataError(f"{name} is {value:.10g} in row {label!r}{more}, but {need}")


def _is_average(design: Design) -> bool:
    """Whether the response is a count divided by the weights, rounded as a file may hold it."""
    y, weights = design.Y[:, 0], design.weights
    if weights is None or _is_whole(y).all():
        return False
    return bool(
        (np.abs(y * weights - (y * weights).round()) <= 1e-3 * np.minimum(weights, 50)).all()
    )


def _trials(design: Design) -> tuple[Array, Response]:
    for column, counts in enumerate(design.Y.T):
        need = "cbind(successes, failures) needs whole numbers of at least 0."
        _refuse(design, column, (counts < 0) | ~_is_whole(counts), need)
    successes, size = design.Y[:, 0].round(), design.Y.round().sum(axis=1)
    return successes / size, Response("binomial", size, event=design.spec.response_names[0])


def _binomial(design: Design, levels: tuple[Any, ...]) -> tuple[Array, Response]:
    y, name = design.Y[:, 0], design.spec.response_names[0]
    distinct = np.unique(y)
    need = "family='binomial' needs 0 or 1, two levels, or cbind(successes, failures)."
    if len(distinct) == 2:
        need += f" To make {distinct[1]:g} the event, write 'I({name} == {distinct[1]:g}) ~ ...'."
    _refuse(design, 0, (y < 0) | (y > 1), need)
    if _is_average(design) and design.weights is not None and _is_whole(design.weights).all():
        size = design.weights.round()
        return (y * size).round() / size, Response("binomial", size, True, name)
    _refuse(design, 0, ~_is_whole(y), need + " For a proportion, give its trials as weights=.")
    event = f"{name} = {levels[1]} (against {levels[0]})" if levels else f"{name} = 1"
    return y.round(), Response("binomial", event=event)


def _poisson(design: Design) -> tuple[Array, Response]:
    y = design.Y[:, 0]
    _refuse(design, 0, y < 0, "family='poisson' needs counts, which cannot be negative.")
    if _is_average(design) and design.weights is not None:
        return (y * design.weights).round() / design.weights, Response(
            "poisson", design.weights, True
        )
    need = (
        "family='poisson' needs whole numbers. For a rate, fit the count with "
        "offset(log(exposure)); for a positive amount, use family='gamma'."
    )
    _refuse(design, 0, ~_is_whole(y), need)
    return y.round(), Response("poisson")


def _gamma(design: Design) -> tuple[Array, Response]:
    need = (
        "family='gamma' needs positive values. Fit the positive rows with subset=, and whether "
        "a value is positive with family='binomial'."
    )
    _refuse(design, 0, design.Y[:, 0] <= 0, need)
    return design.Y[:, 0], Response("gamma")


def read_response(
    design: Design, family: str, levels: tuple[Any, ...] = ()
) -> tuple[Array, Response]:
    """Return the response on the scale of the mean, and what else describes it.

    ``levels`` are those that an :class:`EventReader` found. Each row must have a trial.
    """
    name = ", ".join(design.spec.response_names)
    if design.Y.shape[1] == 2:
        values, response = _trials(design)
    elif family == "binomial":
        values, response = _binomial(design, levels)
    else:
        values, response = _poisson(design) if family == "poisson" else _gamma(design)
    if not values.any() or (family == "binomial" and (values == 1).all()):
        which = "no" if not values.any() else "nothing but"
        raise DataError(f"{name} has {which} events in the rows used, so there is nothing to fit.")
    return values, response


def family_hint(design: Design) -> list[Note]:
    """Point a Gaussian fit to the family that its response suggests."""
    y, name = design.Y[:, 0], design.spec.response_names[0]
    if y[0] != np.floor(y[0]) or not np.array_equal(y, np.floor(y)) or np.ptp(y) == 0:
        return []
    if y.min() == 0 and y.max() == 1:
        return [Note(f"{name} is 0 or 1. For a binary outcome, use pmreg(family='binomial').")]
    # Ratings start at 1, and lean either way. Counts reach 0 or lean to the right.
    median = np.median(y)
    if (
        y.min() >= 0
        and (y.min() == 0 or y.mean() > 1.15 * median)
        and (median <= _COUNT_LIKE_MEDIAN or (y.mean() > 1.15 * median and y.min() == 0))
    ):
        return [Note(f"{name} looks like a count. If it is one, use pmreg(family='poisson').")]
    return []
