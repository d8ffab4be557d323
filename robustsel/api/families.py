"""The steps of pmreg that differ for a binary, count or positive response."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .._design import Design
from .._design.response import EventReader, Response, read_response
from .._estimators.families.family import FAMILIES
from .._estimators.families.fit import fit_family_adjusted
from .._estimators.inference.sampling import Sampling
from .._estimators.pmreg.fit import PMOptions
from .._options import check_choice
from .._parallel import Workers
from ..exceptions import DataError, FormulaError, Note, counted
from ..results.regression.family import FamilyResults
from ..results.regression.family_setup import family_model, family_notes
from ..results.regression.setup import Setup
from .absorbed import checked_panel

_LINKS = {"gaussian": "identity"} | {name: each.link_name for name, each in FAMILIES.items()}


def check_family(family: Any) -> str:
    """Name a family that is given as text, or as one of statsmodels' objects."""
    if isinstance(family, type) and hasattr(family, "links"):
        family = family()
    if not hasattr(family, "link"):
        return check_choice(
            "family", family.lower() if isinstance(family, str) else family, tuple(_LINKS)
        )
    name = check_choice("family", type(family).__name__.lower(), tuple(_LINKS))
    if (link := type(family.link).__name__).lower() != _LINKS[name]:
        raise ValueError(
            f"The {name} family is fitted with the {_LINKS[name]} link only, not {link}. "
            f"Pass family={name!r}."
        )
    return name


def family_design(
    build: Callable[..., tuple[Design, Sampling]], family: str
) -> tuple[Design, Sampling, Response]:
    """Build the design, whose one response is then on the scale of the mean."""
    reader = EventReader() if family == "binomial" else None
    design, sampling = build(read_levels=reader)
    if design.absorbed and family == "binomial":
        raise FormulaError(
            "Absorbed effects bias a binomial fit when a level has few rows. Where all have many, "
            "write them as terms: 'y ~ x + factor(unit)'."
        )
    if not design.X.shape[1]:
        raise FormulaError("With a family, the formula needs a term beside its fixed effects.")
    if reader and design.Y.shape[1] == 2 and (idle := ~design.Y.any(axis=1)).any():
        if idle.all():
            raise DataError("No row has any trials.")
        used = design.used.copy()
        used[used] = ~idle
        note = Note(f"{counted(int(idle.sum()), 'row')} left out for having no trials.")
        notes = (*design.notes, note)
        design, sampling = build(read_levels=reader, subset=used)
        design = replace(design, notes=notes)
    values, response = read_response(design, family, reader.levels if reader else ())
    return replace(design, Y=values[:, None]), sampling, response


def family_results(
    design: Design, response: Response, options: PMOptions, workers: Workers, setup: Setup
) -> FamilyResults:
    model = family_model(design, response, setup)
    if design.absorbed:
        checked_panel(design, model, setup)
    fit, adjustment = fit_family_adjusted(
        model, options, setup.relatives(design), setup.seed, workers
    )
    return FamilyResults(
        notes=family_notes(design, model.outcome, fit.final),
        _design=design,
        _fit=fit.final.fit,
        _setup=replace(setup, adjustment=adjustment),
        _penalized=fit.penalized,
        _initial=fit.initial.fit,
        _options=options,
        _response=response,
        _estimate=fit.final,
        _start=fit.initial,
    )
