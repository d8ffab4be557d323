"""Estimate the effects of kept terms by post-double selection.

Selection for the response alone drops a confounder whose own effect is modest, since the kept term
stands in for it and takes on its effect. So the terms that predict a kept term stay too (Belloni,
Chernozhukov and Hansen, 2014).
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..._parallel import Workers
from ..._records import saved_as
from ..._typing import Array
from ..lts.search import THOROUGH, Effort
from ..outliers.copies import judged_rows
from ..outliers.initial import start_from_flags
from ..pmreg.fit import PMFit, PMOptions, fit_pmreg
from ..regression.problem import Problem, Regression, prepare
from ..regression.refit import RobustFit
from ..regression.selection import select_terms
from .terms import blank_terms, columns_of_terms, terms_of_columns
from .weighted import population_model, refit_columns, weighted_refit

# In robust standard deviations. Clipping there leaves Gaussian columns as they are, and keeps one
# wild cell from hiding what a column predicts.
_CLIP = 4.0
# A missed confounder biases the effect, and a needless one only widens its interval a little. So a
# term pays less to enter here: see the study "confounded" in benchmarks/interval_coverage.py.
_DISCOUNT = 2 / 3


@saved_as("Adjustment")
@dataclass(frozen=True)
class Adjustment:
    """Terms that stay for the sake of the kept ones.

    ``confounders`` lists those that predict each kept term. ``retained`` are those that only the
    fit without ``keep`` selects.
    """

    confounders: dict[int, tuple[int, ...]] = field(default_factory=dict)
    retained: tuple[int, ...] = ()

    def unpenalised(self, model: Regression) -> Regression:
        return replace(model, keep=sorted(set(model.keep).union(*self.confounders.values())))

    def completed(self, model: Regression, fit: RobustFit) -> RobustFit:
        """Add the retained terms to a fit of the :meth:`unpenalised` model."""
        if model.absorbed:  # this is done on the demeaned rows
            return fit
        wanted = columns_of_terms(model, self.retained) & ~fit.aliased
        if not (wanted & ~fit.active).any() or np.sum(wanted | fit.active) >= np.sum(~fit.flagged):
            return fit
        return refit_columns(model, fit, fit.active | wanted)


def fit_adjusted(
    model: Regression,
    options: PMOptions,
    relatives: Mapping[int, Collection[int]],
    seed: int,
    workers: Workers,
    effort: Effort = THOROUGH,
    problem: Problem | None = None,
    solve: Callable[[Regression], PMFit] | None = None,
) -> tuple[PMFit, Adjustment]:
    """Fit pmreg, with the confounders of each term that is a key of ``relatives``.

    A term's relatives are itself and the others that are computed from the same columns of the
    data. They would predict it trivially. ``problem`` is the prepared model, if it is at hand.
    ``solve`` fits the response in pmreg's place, where the rows have been judged already.
    """

    def fit(model: Regression, problem: Problem | None = None) -> PMFit:
        found = fit_pmreg(
            problem or prepare(model), options, np.random.default_rng(seed), workers, effort
        )
        return replace(found, final=weighted_refit(model, found.final, options.lam is None))

    if not relatives:
        return solve(model) if solve else fit(model, problem=problem), Adjustment()
    solve = solve or fit
    plain = solve(replace(model, keep=())).final
    confounders = find_confounders(model, plain, relatives, seed, workers, effort)
    final = solve(Adjustment(confounders).unpenalised(model))
    adjustment = Adjustment(
        confounders, terms_of_columns(model, plain.active & ~final.final.active)
    )
    return replace(final, final=adjustment.completed(model, final.final)), adjustment


def find_confounders(
    model: Regression,
    plain: RobustFit,
    relatives: Mapping[int, Collection[int]],
    seed: int,
    workers: Workers,
    effort: Effort = THOROUGH,
) -> dict[int, tuple[int, ...]]:
    """The terms that predict each key of ``relatives``, in the rows that the ``plain`` fit kept."""
    good, confounders = model.take(np.flatnonzero(~plain.flagged)), {}
    for term, family in relatives.items():
        others, chosen = blank_terms(good, family), np.zeros(len(plain.active), bool)
        columns = good.X[:, columns_of_terms(model, [term]) & ~plain.aliased].T
        for column in columns if others.X.any() else ():
            equation = replace(others, y=column)
            chosen |= _least_squares_selection(equation)
            if len(columns) == 1 and 2 * len(np.unique(column)) > len(column):
                # A continuous term can have outliers of its own.
                rng = np.random.default_rng(seed)
                chosen |= fit_pmreg(
                    prepare(equation), PMOptions(), rng, workers, effort
                ).final.active
        confounders[term] = tuple(t for t in terms_of_columns(model, chosen) if t not in relatives)
    return confounders


def _least_squares_selection(model: Regression) -> Array:
    if model.survey_weights is not None:
        model = population_model(model, np.ones(len(model.y), bool))
    problem = judged_rows(prepare(model)).problem
    data = problem.data.copy()
    data[:-1][problem.continuous] = data[:-1][problem.continuous].clip(-_CLIP, _CLIP)
    nothing = np.zeros(len(problem.terms), bool)
    # The floor on the scale is for judging rows, and would leave an indicator nothing to explain.
    problem = replace(problem, data=data, floor=problem.rounding)
    kept, prices = np.ones(problem.n, bool), problem.prices
    if problem.clusters:
        columns = problem.design_columns((problem.penalty == 0) | problem.narrow)
        prices = np.asarray(start_from_flags(problem, ~kept, columns, True, True).prices)
    blocks = select_terms(problem, kept, nothing, _DISCOUNT * prices)
    return problem.design_columns(blocks)
