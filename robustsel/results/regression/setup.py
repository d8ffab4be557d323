"""The link from a labelled design to an estimator's input."""

from dataclasses import dataclass, field

from ..._design import Design
from ..._estimators.inference.sampling import Sampling
from ..._estimators.regression.problem import Regression
from ..._records import saved_as


@saved_as("Setup")
@dataclass(frozen=True)
class Setup:
    """The options that all robust regressions share. ``keep`` holds term numbers."""

    keep: tuple[int, ...]
    standardize: bool
    seed: int
    sampling: Sampling = field(default_factory=Sampling)

    def regression(self, design: Design) -> Regression:
        spec = design.spec
        groups = [codes for _, codes in (design.factors | design.cells).values()]
        return Regression(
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
        )
