"""What a user must be told about a robust fit, in their own names and labels."""

import numpy as np

from ..._design import Design
from ..._design.response import family_hint
from ..._estimators.regression.refit import RobustFit
from ..._typing import Array
from ...exceptions import (
    AliasedColumnWarning,
    AmbiguousFitWarning,
    BreakdownWarning,
    ConvergenceWarning,
    FewRowsWarning,
    Note,
    TiesWarning,
    UnreliableLevelWarning,
    counted,
    listing,
)
from .absorbed_notes import absorbed_notes

_HEAVY_TIES = 0.35
_SMALL_DESIGN = 10
_CLUSTER_LEVEL = 0.01
_DROPPED_LEVEL = 0.05


def aliasing_notes(design: Design, aliased: Array) -> list[Note]:
    if not aliased.any():
        return []
    names = listing((design.spec.column_names[j] for j in np.flatnonzero(aliased)), 10)
    cause = "absorbed by the fixed effects" if design.absorbed else "constant"
    text = (
        f"Set aside as {cause}, or as a copy or combination of earlier columns: {names}. "
        "Their coefficients are 0; remove them from the formula."
    )
    return [Note.warn(AliasedColumnWarning, text)]


def _response_notes(design: Design, fit: RobustFit) -> list[Note]:
    name, n, ties = design.spec.response_names[0], len(design.X), fit.ties
    if ties.count == n:
        return [Note(f"{name} is constant, so the fit is exact and there is nothing to explain.")]
    if fit.scale == 0:
        on_plane = n - int(fit.flagged.sum())
        return [
            Note(f"This is an exact fit: {on_plane:,} of {n:,} rows lie on it, so the scale is 0.")
        ]
    if ties.count >= max(_HEAVY_TIES * n, 6):
        text = (
            f"{name} is tied at {ties.value:g} in {ties.count:,} of {n:,} rows. Gaussian errors "
            "describe such data poorly; consider a model for counts, ratings or excess zeros."
        )
        return [Note.warn(TiesWarning, text)]
    return []


def _level_notes(design: Design, fit: RobustFit) -> list[Note]:
    if not design.factors:
        return []
    spec, notes = design.spec, []
    selected = set(spec.terms_of(fit.active))
    terms = (
        term for term, name in zip(spec.terms, spec.term_names, strict=True) if name in selected
    )
    in_model = {
        name for names in map(design.factors_in, terms) for name in (*names, ":".join(names))
    }
    cells = {name: cell for name, cell in design.cells.items() if name in in_model}
    for name, (levels, codes) in (design.factors | cells).items():
        rows = np.bincount(codes, minlength=len(levels))
        kept = rows - np.bincount(codes[fit.flagged], minlength=len(levels))
        if name in in_model and (lone := np.flatnonzero(rows == 1)).size:
            text = (
                f"{name} has a lone row in level {listing(levels[k] for k in lone)}, which cannot "
                "be checked, so its effect is unreliable. Merge it with another level."
            )
            notes.append(Note.warn(UnreliableLevelWarning, text))
        weak = (rows > 1) & (2 * kept <= rows)
        if name not in in_model and weak.any():
            from scipy.special import bdtrc

            # Among many dropped indicators, some small level is half flagged by chance.
            chance = bdtrc(rows - kept - 1, rows, fit.flagged.mean())
            weak &= chance * len(design.factors) < _DROPPED_LEVEL
        if (split := np.flatnonzero(weak)).size:
            which = listing(f"{levels[k]} ({kept[k]:,} of {rows[k]:,} rows kept)" for k in split)
            text = (
                f"{name} has no agreeing majority of rows in level {which}, so its effect is "
                "unreliable. Inspect those rows."
                if name in in_model
                else f"{name} is dropped, but its level {which} is mostly flagged. Inspect those "
                f"rows, or keep {name} in the model."
            )
            notes.append(Note.warn(UnreliableLevelWarning, text))
    return notes


def _cluster_notes(design: Design, fit: RobustFit) -> list[Note]:
    """Name the levels that hold more of the flagged rows than chance would give them."""
    total, notes = int(fit.flagged.sum()), []
    if total < 3 or not design.factors:
        return []
    from scipy.special import bdtrc

    for name, (levels, codes) in design.factors.items():
        rows = np.bincount(codes)
        flagged = np.bincount(codes[fit.flagged], minlength=len(rows))
        chance = bdtrc(flagged - 1, total, rows / len(codes)) * len(rows) * len(design.factors)
        # In a large sample, a slightly higher rate is significant without being a subgroup.
        marked = flagged * (len(codes) - rows) > 3 * rows * (total - flagged)
        if (crowded := np.flatnonzero((chance < _CLUSTER_LEVEL) & marked & (flagged >= 3))).size:
            which = listing(
                f"{levels[k]} ({flagged[k]:,} of its {rows[k]:,} rows)" for k in crowded
            )
            text = (
                f"The {total:,} flagged rows cluster in {name} level {which}. That suggests a "
                f"subgroup, not noise: try an interaction with {name}, or fit it separately."
            )
            notes.append(Note(text))
    return notes


def _trust_notes(design: Design, fit: RobustFit) -> list[Note]:
    n, flagged, notes = len(design.X), int(fit.flagged.sum()), []
    # A small design is vetted whole, however few of its terms are selected afterwards.
    columns = len(fit.aliased)
    whole = not fit.sparse_start or columns <= min(_SMALL_DESIGN, n - 1)
    size = int(np.sum(~fit.aliased) if whole else fit.active.sum())
    if n < max(2 * size, size + 6):
        text = (
            f"{counted(n, 'row')} are too few to vet {counted(size, 'coefficient')}, so outliers "
            "can go unseen. Use fewer terms or more rows."
        )
        notes.append(Note.warn(FewRowsWarning, text))
    # When so many are flagged that no margin is left, the kept rows may be tight by chance.
    if fit.capped or flagged >= fit.bound - (3 * flagged > n):
        text = (
            f"{flagged:,} of {n:,} rows are flagged, and the fit is only sure to tolerate "
            f"{fit.bound - 1:,}. Check that one model suits these rows."
        )
        if fit.capped:
            text = (
                f"{flagged:,} of {n:,} rows are flagged and more disagree with this fit, but no "
                "method can tolerate more. Check that one model suits these rows."
            )
        notes.append(Note.warn(BreakdownWarning, text))
    if fit.disputed >= max(3, 0.05 * n):
        text = (
            f"Another fit is nearly as good, and judges {fit.disputed:,} rows or more differently. "
            "The data may hold two groups; inspect the flagged rows."
        )
        notes.append(Note.warn(AmbiguousFitWarning, text))
    if not fit.converged:
        notes.append(
            Note.warn(ConvergenceWarning, "The solver did not converge. Try larger penalties.")
        )
    return notes


def robust_notes(design: Design, fit: RobustFit, gaussian: bool = True) -> tuple[Note, ...]:
    return (
        *design.notes,
        *aliasing_notes(design, fit.aliased),
        *([*_response_notes(design, fit), *family_hint(design)] if gaussian else ()),
        *absorbed_notes(design, fit),
        *_level_notes(design, fit),
        *_cluster_notes(design, fit),
        *_trust_notes(design, fit),
    )
