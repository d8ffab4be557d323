"""The link from a labelled design to an estimator's input."""

from dataclasses import dataclass

from ..._design import Design
from ..._estimators.regression.problem import Regression
from ..._records import saved_as


@saved_as("Setup")
@dataclass(frozen=True)
class Setup:
    """The options that all robust regressions share. ``keep`` holds term numbers."""

    keep: tuple[int, ...]
    standardize: bool
    seed: int

    def regression(self, design: Design) -> Regression:
        spec = design.spec
        groups = [codes for _, codes in (design.factors | design.cells).values()]
        return Regression(
            design.X, design.target, spec.intercept, spec.bounds, spec.margins, self.keep, groups,
            design.weights, self.standardize,
        )  # fmt: skip
