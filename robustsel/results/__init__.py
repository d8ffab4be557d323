"""What the fit functions return."""

from .covariance.dirtygraph import DirtyGraphResults
from .covariance.edge_stability import EdgeStability
from .covariance.elemcov import ElemcovResults, MomentResults
from .covariance.latentgraph import LatentGraphResults
from .diagnostics.reports import Monitor, Stability, Stress
from .inference.intervals import Prediction
from .path import Path
from .regression.breakdown import Breakdown
from .regression.family import FamilyResults
from .regression.noise import Noise
from .regression.pmreg import PMResults
from .regression.shift_path import PMPath
from .regression.trimmed import LTSResults, Raw, SparseLTSResults
from .rowless import RowlessResults
from .structured.dantzig import DantzigResults
from .structured.dirty import DirtyResults
from .structured.multitask import MultiTaskResults
from .summary import Summary

__all__ = [
    "Breakdown",
    "DantzigResults",
    "DirtyGraphResults",
    "DirtyResults",
    "EdgeStability",
    "ElemcovResults",
    "FamilyResults",
    "LTSResults",
    "LatentGraphResults",
    "MomentResults",
    "Monitor",
    "MultiTaskResults",
    "Noise",
    "PMPath",
    "PMResults",
    "Path",
    "Prediction",
    "Raw",
    "RowlessResults",
    "SparseLTSResults",
    "Stability",
    "Stress",
    "Summary",
]
