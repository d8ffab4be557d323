"""Regression that resists outliers, names them and selects the variables."""

from importlib.metadata import version

from . import datasets, norms, results
from .api.dantzig import dantzig
from .api.dirtygraph import dirtygraph
from .api.dirtyreg import dirtyreg
from .api.elemcov import elem_moment, elemcov
from .api.latentgraph import latentgraph
from .api.pmreg import pmreg
from .api.trimmed import ltsreg, sparselts
from .exceptions import (
    AliasedColumnWarning,
    AmbiguousFitWarning,
    BreakdownWarning,
    ConvergenceWarning,
    DataError,
    ExtrapolationWarning,
    FewClustersWarning,
    FewRowsWarning,
    FormulaError,
    InvalidValueWarning,
    MissingRowsWarning,
    RobustselWarning,
    SeparationWarning,
    TiesWarning,
    UnreliableLevelWarning,
    WildRowsWarning,
)
from .results.compare import compare
from .results.io.archive import load

__version__ = version("robustsel")

__all__ = [
    "AliasedColumnWarning",
    "AmbiguousFitWarning",
    "BreakdownWarning",
    "ConvergenceWarning",
    "DataError",
    "ExtrapolationWarning",
    "FewClustersWarning",
    "FewRowsWarning",
    "FormulaError",
    "InvalidValueWarning",
    "MissingRowsWarning",
    "RobustselWarning",
    "SeparationWarning",
    "TiesWarning",
    "UnreliableLevelWarning",
    "WildRowsWarning",
    "compare",
    "dantzig",
    "datasets",
    "dirtygraph",
    "dirtyreg",
    "elem_moment",
    "elemcov",
    "latentgraph",
    "load",
    "ltsreg",
    "norms",
    "pmreg",
    "results",
    "sparselts",
]
