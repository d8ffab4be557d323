"""Regression that resists outliers, names them and selects the variables."""

from importlib import import_module
from importlib.metadata import version
from typing import Any

from . import datasets
from .api.pmreg import pmreg
from .api.trimmed import ltsreg, sparselts
from .exceptions import (
    AliasedColumnWarning,
    AmbiguousFitWarning,
    BreakdownWarning,
    ConvergenceWarning,
    DataError,
    FewRowsWarning,
    FormulaError,
    InvalidValueWarning,
    RobustselWarning,
    TiesWarning,
    UnreliableLevelWarning,
    WildRowsWarning,
)

__version__ = version("robustsel")

_ON_FIRST_USE = {
    "compare": ".results.compare",
    "load": ".results.saving",
    "dirtyreg": ".api.dirtyreg",
    "dantzig": ".api.dantzig",
    "elemcov": ".api.elemcov",
    "elem_moment": ".api.elemcov",
    "dirtygraph": ".api.dirtygraph",
    "latentgraph": ".api.latentgraph",
}


def __getattr__(name: str) -> Any:
    if name == "norms":
        return import_module(".norms", __name__)
    if name in _ON_FIRST_USE:
        return getattr(import_module(_ON_FIRST_USE[name], __name__), name)
    raise AttributeError(name)


__all__ = [
    "AliasedColumnWarning",
    "AmbiguousFitWarning",
    "BreakdownWarning",
    "ConvergenceWarning",
    "DataError",
    "FewRowsWarning",
    "FormulaError",
    "InvalidValueWarning",
    "RobustselWarning",
    "TiesWarning",
    "UnreliableLevelWarning",
    "WildRowsWarning",
    "datasets",
    "ltsreg",
    "pmreg",
    "sparselts",
]
