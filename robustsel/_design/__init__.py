"""The formula layer: from a formula and a frame to labelled arrays."""

from .build import Design, build_design
from .frame import as_frame
from .grouping import read_grouping
from .spec import Spec

__all__ = ["Design", "Spec", "as_frame", "build_design", "read_grouping"]
