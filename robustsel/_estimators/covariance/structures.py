"""The structures that an elementary covariance can have, as norms."""

from collections.abc import Sequence

import numpy as np

from ..._solvers.spectral import SymmetricNuclear
from ...norms import L1, Group, Norm
from .moments import Moments

STRUCTURES = ("sparse", "group", "lowrank")


def structure_norms(
    structures: Sequence[str], moments: Moments, group_norm: float
) -> dict[str, Norm]:
    """The norm of each structure. Only the nuclear norm charges for the diagonal."""
    builders = {
        "sparse": lambda: L1(1 - np.eye(moments.p)),
        "group": lambda: _block_norm(moments, group_norm),
        "lowrank": SymmetricNuclear,
    }
    return {structure: builders[structure]() for structure in structures}


def _block_norm(moments: Moments, order: float) -> Norm:
    assert moments.groups is not None
    sizes = np.bincount(moments.groups)
    labels = np.add.outer(len(sizes) * moments.groups, moments.groups)
    np.fill_diagonal(labels, len(sizes) ** 2)
    # Noise grows with a block's size, so equal weights would wipe out the small blocks first.
    relative = (sizes / sizes.max()) ** ((1 - 1 / order) * moments.standardize)
    weights = np.append(np.outer(relative, relative), 0.0)
    return Group(labels, order, weights[np.unique(labels)])
