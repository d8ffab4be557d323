"""Norms that encode structure, each with its dual, proximal map and polar operator.

They take arrays of any shape. All but :class:`Nuclear` treat a matrix as its entries.
"""

from .base import Norm
from .concave import MCP, SCAD
from .grouped import Dirty, Group
from .nuclear import Nuclear
from .sparse import L1, OWL, AtomicNorm, KSupport

__all__ = [
    "L1",
    "MCP",
    "OWL",
    "SCAD",
    "AtomicNorm",
    "Dirty",
    "Group",
    "KSupport",
    "Norm",
    "Nuclear",
]
