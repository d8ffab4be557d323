"""pmreg for a generalised linear model: a robust start, the two penalties, and the refit."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..._parallel import Workers
from ..._records import saved_as
from ..._typing import Array
from ..inference.double_selection import Adjustment, find_confounders
from ..inference.terms import terms_of_columns
from ..lts.trimming_size import resolve_h
from ..pmreg.fit import PenalizedFit, PMOptions
from ..regression.refit import RobustFit
from .dispersion import fit_distribution
from .distributions import Distribution
from .family import GAMMA
from .objective import FamilyShiftModel
from .problem import FamilyModel, FamilyProblem, pilot_model, prepare_family
from .refit import FamilyRefit, empty_levels, refit_family
from .start import FamilyStart, family_start
from .tuning import tune


@saved_as("FamilyEstimate")
@dataclass(frozen=True)
class FamilyEstimate:
    """A fit with its linear predictor, the good rows' distribution, and the separating terms."""

    fit: RobustFit
    eta: Array
    distribution: Distribution
    separating: tuple[int, ...]


@dataclass(frozen=True)
class FamilyFit:
    final: FamilyEstimate
    penalized: PenalizedFit
    initial: FamilyEstimate


def start_of(
    problem: FamilyProblem, options: PMOptions, rng: np.random.Generator, workers: Workers
) -> FamilyStart:
    sparse = not problem.narrow if options.start == "auto" else options.start == "sparselts"
    h = resolve_h(options.h, problem.pilot, sparse)
    return family_start(problem, h, sparse, rng, workers)


def _estimate(
    problem: FamilyProblem,
    start: FamilyStart,
    kept: Array,
    blocks: Array,
    refit: FamilyRefit,
    refitted: bool,
) -> FamilyEstimate:
    pilot, outcome = problem.pilot, problem.outcome
    params, mean = pilot.basis.params(refit.coef), outcome.family.mean(refit.eta)
    used = kept & ~empty_levels(outcome, kept)
    estimated = len(pilot.columns_of(blocks)) + outcome.take(np.flatnonzero(used)).absorbed_df
    df = round(float(outcome.mass[used].sum())) - estimated
    pearson = (outcome.y[used] - mean[used]) ** 2 / outcome.family.variance(mean[used])
    dispersion = float(outcome.final_weights[used] @ pearson) / df if df > 0 else math.nan
    # Half of the events can always be made to look like the errors.
    rarest = min(int(members.sum()) for members in outcome.classes)
    bound = min(problem.n - start.h + 1, (problem.n - estimated) // 2)
    fit = RobustFit(
        params=params,
        active=pilot.design_columns(blocks) | (params != 0) & (not refitted),
        aliased=pilot.aliased,
        flagged=~kept,
        scale=1.0 if outcome.binary else math.sqrt(dispersion),
        df_resid=df,
        refitted=refitted,
        trimming=1.0,
        h=start.h,
        bound=max(1, bound if outcome.family is GAMMA else min(bound, (rarest + 1) // 2)),
        sparse_start=start.sparse,
        converged=refit.converged,
        capped=start.judged.capped,
        disputed=start.disputed,
        ties=pilot.ties,
    )
    distribution = fit_distribution(outcome, mean, used, estimated, start.judge.ordinary)
    return FamilyEstimate(
        fit, refit.eta, distribution, tuple(pilot.terms[refit.separating].tolist())
    )


def start_estimate(problem: FamilyProblem, start: FamilyStart) -> FamilyEstimate:
    """Maximum quasi-likelihood of the start's terms on its kept rows."""
    fit = start.selected
    refit = refit_family(problem, fit.kept, fit.blocks, (fit.solution.coef, fit.solution.eta))
    return _estimate(problem, start, fit.kept, fit.blocks, refit, True)


def fit_family_from(
    problem: FamilyProblem,
    start: FamilyStart,
    options: PMOptions,
    rng: np.random.Generator,
    workers: Workers,
) -> FamilyFit:
    """Tune whichever penalties are not given, and refit."""
    pilot, initial = problem.pilot, start_estimate(problem, start)
    model = FamilyShiftModel(problem, start, options)
    point = tune(model, options, rng, workers)
    penalized = PenalizedFit(
        lam=float(point.lam),
        mu=float(point.mu),
        params=pilot.basis.params(point.coef),
        shifts=point.shifts,
        l1_ratio=model.l1_ratio,
    )
    kept, blocks = point.kept, pilot.with_margins(point.blocks)
    if not options.refit:
        shrunken = FamilyRefit(point.coef, point.eta, np.zeros(len(blocks), bool), point.converged)
        final = _estimate(problem, start, kept, point.blocks, shrunken, False)
    elif np.array_equal(kept, start.selected.kept) and np.array_equal(
        blocks, start.selected.blocks
    ):
        final = initial
    elif not model.can_refit(point):
        raise ValueError(
            f"lam={point.lam:g} and mu={point.mu:g} leave too few rows or events for a refit. "
            "Raise the penalties, or pass refit=False."
        )
    else:
        final = _estimate(problem, start, kept, blocks, refit_family(problem, kept, blocks), True)
    return FamilyFit(final, penalized, initial)


def _fit(model: FamilyModel, options: PMOptions, seed: int, workers: Workers) -> FamilyFit:
    return fit_family(prepare_family(model), options, np.random.default_rng(seed), workers)


def adjusted_model(model: FamilyModel, adjustment: Adjustment | None) -> FamilyModel:
    """Leave the confounders of the kept terms unpenalised, and the terms retained beside them."""
    if adjustment is None:
        return model
    return replace(model, keep=sorted({*adjustment.unpenalised(model).keep, *adjustment.retained}))


def fit_family_adjusted(
    model: FamilyModel,
    options: PMOptions,
    relatives: Mapping[int, Collection[int]],
    seed: int,
    workers: Workers,
) -> tuple[FamilyFit, Adjustment | None]:
    """Fit with the confounders of each term that is a key of ``relatives``, as for a Gaussian."""
    if not relatives:
        return _fit(model, options, seed, workers), None
    plain = _fit(replace(model, keep=()), options, seed, workers).final.fit
    adjustment = Adjustment(find_confounders(pilot_model(model), plain, relatives, seed, workers))
    fit = _fit(adjusted_model(model, adjustment), options, seed, workers)
    if lost := terms_of_columns(model, plain.active & ~fit.final.fit.active):
        adjustment = replace(adjustment, retained=lost)
        fit = _fit(adjusted_model(model, adjustment), options, seed, workers)
    return fit, adjustment


def fit_family(
    problem: FamilyProblem, options: PMOptions, rng: np.random.Generator, workers: Workers
) -> FamilyFit:
    return fit_family_from(problem, start_of(problem, options, rng, workers), options, rng, workers)
