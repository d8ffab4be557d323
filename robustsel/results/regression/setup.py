"""The link from a labelled design to an estimator's input."""

from dataclasses import dataclass, field

from ..._design import Design
from ..._estimators.inference.double_selection import Adjustment
from ..._estimators.inference.sampling import Sampling
from ..._estimators.inference.terms import blank_terms
from ..._estimators.regression.problem import Regression
from ..._records import saved_as
from .inputs import Sources, relatives_of


@saved_as("Setup")
@dataclass(frozen=True)
class Setup:
    """The options that all robust regressions share.

    ``keep`` and ``unidentified`` hold term numbers; the latter are left out. ``adjustment`` is None
    unless the confounders of the kept terms are kept too.
    """

    keep: tuple[int, ...]
    standardize: bool
    seed: int
    sampling: Sampling = field(default_factory=Sampling)
    sources: Sources = field(default_factory=Sources)
    adjustment: Adjustment | None = None
    unidentified: tuple[int, ...] = ()
    noise: str = "auto"
    l1_ratio: float = 1.0

    def relatives(self, design: Design) -> dict[int, tuple[int, ...]]:
        """The terms whose confounders are sought, each with the terms that share its columns."""
        return {} if self.adjustment is None else relatives_of(design.spec, self.sources, self.keep)

    def regression(self, design: Design) -> Regression:
        spec = design.spec
        groups = [codes for _, codes in (design.factors | design.cells).values()]
        model = Regression(
            X=design.X,
            y=design.target,
            intercept=spec.intercept,
            bounds=spec.bounds,
            margins=spec.margins,
            keep=self.keep,
            groups=groups,
            weights=design.weights,
            standardize=self.standardize,
            counts=self.sampling.counts,
            clusters=self.sampling.clusters,
            survey_weights=self.sampling.survey_weights,
            absorbed=[codes for _, codes in design.absorbed],
            noisy=self.noise == "auto",
            l1_ratio=self.l1_ratio,
        )
        return blank_terms(model, self.unidentified)
