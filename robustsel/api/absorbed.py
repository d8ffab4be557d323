"""The steps that differ when the formula has fixed effects after a bar."""

import numpy as np

from .._design import Design
from .._design.syntax import names_in, parse_formula
from .._estimators.absorbed.panel import Panel, as_panel
from .._estimators.regression.problem import Regression
from .._typing import Array
from ..exceptions import DataError, listing
from ..results.regression.setup import Setup


def _refuse_absorbed_terms(design: Design, spanned: Array, setup: Setup) -> None:
    """Refuse a term that was asked for and whose columns the effects have all ``spanned``.

    One that a dot brings in is set aside instead, as are the parts of ``treated * post``.
    """
    spec = design.spec
    lost = np.diff(np.cumsum(np.append(0, ~spanned))[spec.bounds]) == 0
    lost[list(setup.unidentified)] = False
    typed = set(names_in(parse_formula(spec.formula)[1][1]))
    parts = {part for term, own in spec.margins.items() if not lost[term] for part in own}
    chosen = set(setup.keep) if len(setup.keep) < len(spec.terms) else set()
    names = [
        spec.term_names[number]
        for number in np.flatnonzero(lost).tolist()
        if number in chosen
        or (number not in parts and typed.intersection(names_in(("list", spec.terms[number]))))
    ]
    if names:
        factors = " and ".join(factor.name for factor, _ in design.absorbed)
        raise DataError(
            f"The fixed effects of {factors} absorb {listing(names)}: nothing of it varies within "
            "their levels, so its effect is not identified. Remove it from the formula, or absorb "
            "fewer factors."
        )


def checked_panel(design: Design, model: Regression, setup: Setup) -> Panel:
    panel = as_panel(model)
    _refuse_absorbed_terms(design, panel.spanned, setup)
    return panel
