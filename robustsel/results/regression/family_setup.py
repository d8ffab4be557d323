"""The input of a family's estimator from a labelled design, and the notes on its fit."""

import numpy as np

from ..._design import Design
from ..._design.response import Response
from ..._estimators.families.family import BINOMIAL, GAMMA, family_named
from ..._estimators.families.fit import FamilyEstimate
from ..._estimators.families.outcome import Outcome
from ..._estimators.families.problem import FamilyModel
from ...exceptions import FewRowsWarning, Note, SeparationWarning, counted, listing
from .identification import fit_notes
from .setup import Setup

_LARGEST_AMOUNT = 1e100  # beyond it a square overflows, and the row is an outlier anyway
_EVENTS_PER_COEFFICIENT = 3


def family_model(design: Design, response: Response, setup: Setup) -> FamilyModel:
    """Only the ratios of weights matter, unless they are trials or exposures."""
    regression, family, n = setup.regression(design), family_named(response.family), len(design.X)
    size = np.ones(n) if response.size is None else response.size
    counts, survey = setup.sampling.counts, setup.sampling.survey_weights
    mass = np.ones(n) if counts is None else counts
    if design.weights is not None and family is GAMMA:
        size = design.weights / np.median(design.weights)
    elif design.weights is not None and not response.sized_by_weights:
        mass = mass * design.weights / np.average(design.weights, weights=mass)
    y = design.Y[:, 0]
    outcome = Outcome(
        family=family,
        y=np.clip(y, 1 / _LARGEST_AMOUNT if family is GAMMA else 0.0, _LARGEST_AMOUNT),
        offset=np.zeros(n) if design.offset is None else design.offset,
        size=size,
        mass=mass,
        levels=tuple(codes for _, codes in design.absorbed),
        survey=None if survey is None else survey / survey.mean(),
    )
    return FamilyModel(**vars(regression), outcome=outcome)


def _separation_notes(design: Design, estimate: FamilyEstimate) -> list[Note]:
    if not estimate.separating:
        return []
    names = listing(design.spec.term_names[term] for term in estimate.separating)
    rows = "the kept rows" if estimate.fit.flagged.any() else "the rows"
    text = (
        f"Separation: {design.spec.response_names[0]} is predicted perfectly in some of {rows} by "
        f"{names}, so an ordinary estimate would be infinite. These are Firth's finite estimates. "
        "Trust the sign of that effect, but not its size or its p-value."
    )
    return [Note.warn(SeparationWarning, text)]


def _empty_level_notes(design: Design, outcome: Outcome, estimate: FamilyEstimate) -> list[Note]:
    notes = []
    for factor, codes in design.absorbed:
        if len(empty := np.flatnonzero(np.bincount(codes, outcome.y * ~estimate.fit.flagged) == 0)):
            text = (
                f"{factor.name} has no event in {counted(len(empty), 'level')}: "
                f"{listing(factor.levels[empty].tolist())}. Those rows have no say in the slopes "
                "or their errors, and each level's effect is that of half an event."
            )
            notes.append(Note(text))
    return notes


def _event_notes(outcome: Outcome, estimate: FamilyEstimate) -> list[Note]:
    if outcome.family is GAMMA:
        return []
    kept, size = ~estimate.fit.flagged, int(estimate.fit.active.sum())
    events = (outcome.weights * outcome.y)[kept].sum()
    if outcome.family is BINOMIAL:
        events = min(events, outcome.weights[kept].sum() - events)
    if events >= _EVENTS_PER_COEFFICIENT * size:
        return []
    which = " of the rarer outcome" * (outcome.family is BINOMIAL)
    text = (
        f"{counted(round(events), 'case')}{which} cannot support "
        f"{counted(size, 'coefficient')}, so estimates and intervals are rough."
    )
    return [Note.warn(FewRowsWarning, text)]


def _weight_notes(design: Design, outcome: Outcome) -> list[Note]:
    """R's glm reads such weights as numbers of subjects."""
    weights = design.weights
    if weights is None or not outcome.binary or (weights != weights.round()).any():
        return []
    text = (
        "weights= is read as relative precisions, so each row counts as one subject. If they are "
        "numbers of subjects, pass them as freq_weights=."
    )
    return [Note(text)] if weights.max() > 1 else []


def family_notes(design: Design, outcome: Outcome, estimate: FamilyEstimate) -> tuple[Note, ...]:
    shared = fit_notes(design, estimate.fit, gaussian=False)
    if outcome.total > 2 * len(outcome.y):  # a table of counts has few rows and many subjects
        shared = tuple(note for note in shared if note.warning != FewRowsWarning.__name__)
    return (
        *shared,
        *_separation_notes(design, estimate),
        *_empty_level_notes(design, outcome, estimate),
        *_weight_notes(design, outcome),
        *_event_notes(outcome, estimate),
    )
