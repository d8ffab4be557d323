"""Folded-concave penalties, which stop shrinking an effect once it is large."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .._kernels import prox
from .._records import saved_as
from .._typing import Array
from .base import checked_step, checked_weights, finite_array


@dataclass(frozen=True)
class _Concave:
    gamma: float
    kind: ClassVar[int]
    _least_gamma: ClassVar[int]

    def __post_init__(self) -> None:
        if checked_step("gamma", self.gamma) <= self._least_gamma:
            name = type(self).__name__
            raise ValueError(f"gamma must exceed {self._least_gamma} for {name}, not {self.gamma}.")

    def value(self, x: Any, lam: Any) -> Array:
        """The penalty of each entry of ``x``; ``lam`` is one number, or one per entry."""
        return self._evaluate(x, lam)[0]

    def derivative(self, x: Any, lam: Any) -> Array:
        """The slope of the penalty in ``|x|`` at each entry, which is ``lam`` at zero."""
        return self._evaluate(x, lam)[1]

    def _evaluate(self, x: Any, lam: Any) -> Array:
        sizes = np.abs(finite_array("x", x))
        lams = np.broadcast_to(checked_weights("lam", lam), sizes.shape).flatten()
        out = np.empty((2, sizes.size))
        prox.concave_each(sizes.ravel(), lams, self.kind, float(self.gamma), out[0], out[1])
        return out.reshape(2, *sizes.shape)


@saved_as("MCP")
@dataclass(frozen=True)
class MCP(_Concave):
    """The minimax concave penalty, whose slope is ``max(lam - |x| / gamma, 0)``.

    Examples
    --------
    >>> import robustsel as rs
    >>> rs.norms.MCP().derivative([0, 1.5, 4], lam=1).tolist()
    [1.0, 0.5, 0.0]
    """

    gamma: float = 3.0
    kind = prox.MCP
    _least_gamma = 1


@saved_as("SCAD")
@dataclass(frozen=True)
class SCAD(_Concave):
    """The penalty whose slope is ``lam`` up to ``lam``, and then falls to 0 at ``gamma * lam``.

    Examples
    --------
    >>> import robustsel as rs
    >>> rs.norms.SCAD(3).derivative([0.5, 2, 4], lam=1).tolist()
    [1.0, 0.5, 0.0]
    """

    gamma: float = 3.7
    kind = prox.SCAD
    _least_gamma = 2
