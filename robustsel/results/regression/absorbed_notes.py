"""What a user must be told about a fit's absorbed fixed effects."""

from collections.abc import Iterator

import numpy as np

from ..._design import Design
from ..._estimators.absorbed.panel import comparable_rows
from ..._estimators.regression.refit import RobustFit
from ...exceptions import FewClustersWarning, FewRowsWarning, Note, counted, listing

# With fewer, tests reject a true hypothesis far too often (MacKinnon and Webb, 2017).
_FEW_CHANGING_LEVELS = 5


def _majority_notes(design: Design, fit: RobustFit) -> Iterator[Note]:
    for factor, codes in design.absorbed:
        rows, flagged = np.bincount(codes), np.bincount(codes, fit.flagged)
        if len(divided := np.flatnonzero(2 * flagged >= rows)):
            yield Note(
                f"{factor.name} has no agreeing majority of rows in "
                f"{counted(len(divided), 'level')}: {listing(factor.levels[divided].tolist())}. "
                "The kept rows may be the wrong ones there, so those effects are unreliable."
            )


def _rare_change_notes(design: Design, fit: RobustFit) -> Iterator[Note]:
    """Warn of a treatment that starts in very few units, whose residuals then hide its error."""
    factor, codes = design.absorbed[0]
    selected, sizes = set(design.spec.terms_of(fit.active)), np.bincount(codes)
    for name, start, stop in zip(
        design.spec.term_names, design.spec.bounds, design.spec.bounds[1:], strict=False
    ):
        if name not in selected or stop > start + 1 or len(sizes) < 2 * _FEW_CHANGING_LEVELS:
            continue
        column, example = design.X[:, start], np.empty(len(sizes))
        example[codes] = column
        changing = int(np.count_nonzero(np.bincount(codes, column != example[codes])))
        if 0 < changing < _FEW_CHANGING_LEVELS and fit.refitted:
            yield Note.warn(
                FewClustersWarning,
                f"{name} changes within only {counted(changing, 'level')} of {factor.name}, so its "
                "standard error is likely to be far too small. Compare its estimate with placebo "
                "treatments in the other levels.",
            )


def absorbed_notes(design: Design, fit: RobustFit) -> Iterator[Note]:
    if not design.absorbed:
        return
    everything = np.ones(len(design.X), bool)
    comparable = comparable_rows([codes for _, codes in design.absorbed], everything)
    if lone := int(np.count_nonzero(~comparable)):
        yield Note(
            f"{counted(lone, 'singleton')}: a row that is alone in a level of the fixed effects is "
            "fitted exactly, cannot be checked, and has no say in the estimates or their errors."
        )
    yield from _majority_notes(design, fit)
    yield from _rare_change_notes(design, fit)
    if fit.df_resid < max(int(fit.active.sum()), 6):
        yield Note.warn(
            FewRowsWarning,
            f"The fixed effects and terms leave {counted(max(fit.df_resid, 0), 'degree')} of "
            "freedom, so outliers can go unseen. Use fewer terms or more rows in each level.",
        )
