"""Norms on disjoint groups of entries."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from .._kernels.prox import clipped_scale, dirty_prox
from .._options import check_choice
from .._records import saved_as
from .._typing import Array
from .base import Norm, checked_step, checked_weights, largest_ratio


class _OnGroups(Norm):
    """The least ``sum(caps |sparse|) + sum(radii ||grouped||)`` over the ways to split x.

    Inside, entries are sorted by group, so that each group is one run.
    """

    labels: Any
    order: float

    def __post_init__(self) -> None:
        check_choice("order", self.order, (2, np.inf))
        labels = np.array(self.labels)
        if not labels.size or labels.dtype.kind not in "iuU":
            raise ValueError("labels must give each entry's group, as a whole number or a name.")
        object.__setattr__(self, "labels", labels)
        _ = self._thresholds  # refuses bad weights now, and not at first use

    @property
    def _max_norm(self) -> bool:
        return self.order == np.inf

    @cached_property
    def _sorter(self) -> Array:
        return np.argsort(self.labels.ravel(), kind="stable")

    @cached_property
    def _bounds(self) -> Array:
        return np.append(0, np.cumsum(np.unique(self.labels, return_counts=True)[1]))

    @cached_property
    @abstractmethod
    def _thresholds(self) -> tuple[Array, Array]:
        """The caps, sorted by group, and the radii."""

    def _per_group(self, name: str, values: Any) -> Array:
        weights, count = checked_weights(name, values), len(self._bounds) - 1
        if weights.shape not in ((), (count,)):
            raise ValueError(f"{name} needs one value, or one for each of the {count} groups.")
        return np.full(count, weights)

    def check_shape(self, shape: tuple[int, ...]) -> None:
        if shape != self.labels.shape:
            raise ValueError(f"The labels have shape {self.labels.shape}, but the array {shape}.")

    def _unsorted(self, values: Array) -> Array:
        out = np.empty(len(values))
        out[self._sorter] = values
        return out.reshape(self.labels.shape)

    def _group_sizes(self, x: Array, order: float) -> Array:
        combine = {1: np.add, 2: np.hypot, np.inf: np.maximum}[order]
        return combine.reduceat(np.abs(x).ravel()[self._sorter], self._bounds[:-1])

    def _dual(self, u: Array) -> float:
        caps, radii = self._thresholds
        return max(
            largest_ratio(np.abs(u).ravel()[self._sorter], caps),
            largest_ratio(self._group_sizes(u, 1 if self._max_norm else 2), radii),
        )

    def _prox_parts(self, v: Array, step: float) -> tuple[Array, Array]:
        caps, radii = self._thresholds
        sparse, grouped = np.empty((2, v.size))
        caps = caps * step if step else np.where(np.isinf(caps), caps, 0.0)
        dirty_prox(
            v.ravel()[self._sorter], self._bounds, caps, radii * step, self._max_norm, sparse,
            grouped,
        )  # fmt: skip
        return self._unsorted(sparse), self._unsorted(grouped)

    def _prox(self, v: Array, step: float) -> Array:
        return np.add(*self._prox_parts(v, step))

    def _polar_and_grouped(self, x: Array) -> tuple[Array, Array]:
        caps, radii = self._thresholds
        sizes = np.abs(x).ravel()[self._sorter]
        polar, grouped = np.zeros((2, x.size))
        for (start, stop), radius in zip(pairwise(self._bounds), radii, strict=True):
            run = np.arange(start, stop)
            if self._max_norm:
                # The radius is spent on the largest entries first, and sets the common level.
                run = run[np.argsort(-sizes[run], kind="stable")]
                spent = np.cumsum(caps[run])
                polar[run] = np.diff(np.minimum(spent, radius), prepend=0.0)
                grouped[run] = np.minimum(sizes[run], sizes[run[spent > radius]].max(initial=0.0))
            elif radius == 0:
                grouped[run] = sizes[run]
            elif np.isfinite(scale := clipped_scale(sizes, caps, start, stop, radius)):
                polar[run] = np.minimum(scale * sizes[run], caps[run])
                grouped[run] = np.minimum(sizes[run], caps[run] / scale)
            else:
                polar[run] = np.where(sizes[run] > 0, caps[run], 0.0)
        return np.sign(x) * self._unsorted(polar), np.sign(x) * self._unsorted(grouped)

    def _polar(self, x: Array) -> Array:
        return self._polar_and_grouped(x)[0]


@saved_as("Group")
@dataclass(frozen=True, eq=False)
class Group(_OnGroups):
    """The sum over groups of a weight times the group's l2 or l-infinity norm.

    Parameters
    ----------
    labels : array of int or str
        The group of each entry, in the shape of the norm's argument.
    order : {2, numpy.inf}
        The norm within a group.
    weights : float or array
        One per group, in the sorted order of the labels. A group of weight 0 is free, and the
        dual norm is infinite unless its argument is zero there.

    Examples
    --------
    >>> import robustsel as rs
    >>> rs.norms.Group([0, 0, 1]).value([3, 4, -1])
    6.0
    """

    labels: Any
    order: float = 2
    weights: Any = 1.0

    @cached_property
    def _thresholds(self) -> tuple[Array, Array]:
        return np.full(self.labels.size, np.inf), self._per_group("weights", self.weights)

    def _value(self, x: Array) -> float:
        return float(self._thresholds[1] @ self._group_sizes(x, self.order))


@saved_as("Dirty")
@dataclass(frozen=True, eq=False)
class Dirty(_OnGroups):
    r"""The cheapest way to pay for x as a sparse plus a group-sparse part.

    .. math:: \min_{\alpha + \beta = x} \lambda_1 \|\alpha\|_1 + \lambda_2 \sum_g \|\beta_g\|

    Parameters
    ----------
    labels : array of int or str
        The group of each entry, in the shape of the norm's argument.
    lam : pair
        :math:`\lambda_1`, as one number or one per entry, and :math:`\lambda_2`, as one number
        or one per group in the sorted order of the labels.
    order : {2, numpy.inf}
        The norm within a group.

    Examples
    --------
    >>> import numpy as np, robustsel as rs
    >>> sparse, grouped = rs.norms.Dirty([0, 0, 0], (1, 1.5), np.inf).split([5, 2, -2])
    >>> sparse.tolist(), grouped.tolist()
    ([3.0, 0.0, 0.0], [2.0, 2.0, -2.0])
    """

    labels: Any
    lam: Any
    order: float = 2

    @cached_property
    def _thresholds(self) -> tuple[Array, Array]:
        if not isinstance(self.lam, tuple | list) or len(self.lam) != 2:
            raise ValueError("lam must be a pair: the penalty on entries, and that on groups.")
        caps = checked_weights("lam[0]", self.lam[0])
        if caps.shape not in ((), self.labels.shape):
            raise ValueError("lam[0] needs one value, or one per entry in the shape of the labels.")
        caps = np.full(self.labels.shape, caps).ravel()[self._sorter]
        return caps, self._per_group("lam[1]", self.lam[1])

    def split(self, x: Any) -> tuple[Array, Array]:
        """A cheapest sparse and grouped part of ``x``. A tie goes to the sparse part."""
        x = self._read(x)
        grouped = self._polar_and_grouped(x)[1]
        return x - grouped, grouped

    def prox_split(self, v: Any, step: float = 1.0) -> tuple[Array, Array]:
        """The sparse and the grouped part of ``prox(v, step)``."""
        return self._prox_parts(self._read(v), checked_step("step", step))

    def _value(self, x: Array) -> float:
        return float(np.vdot(x, self._polar(x)))
