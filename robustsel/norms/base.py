"""What every norm offers."""

from abc import ABC, abstractmethod
from dataclasses import astuple
from typing import Any

import numpy as np

from .._typing import Array


def finite_array(name: str, values: Any) -> Array:
    """Copy into a C-ordered array of floats, which is what the kernels are compiled for."""
    try:
        array = np.array(values, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers.") from error
    if not array.size or not np.isfinite(array).all():
        raise ValueError(f"{name} must hold at least one number, and only finite ones.")
    return array


def checked_weights(name: str, values: Any) -> Array:
    weights = finite_array(name, values)
    if (weights < 0).any():
        raise ValueError(f"{name} must not be negative, but the least is {weights.min():g}.")
    return weights


def checked_step(name: str, value: Any) -> float:
    step = checked_weights(name, value)
    if step.ndim:
        raise ValueError(f"{name} must be one number.")
    return float(step)


def largest_ratio(sizes: Array, weights: Array | float) -> float:
    """``max(sizes / weights)``, where a zero weight allows only a zero size."""
    with np.errstate(divide="ignore"):
        return float(np.divide(sizes, weights, out=np.zeros_like(sizes), where=sizes > 0).max())


def signs(x: Array) -> Array:
    """Signs with +1 at zero, so that a polar vector stays as full as it can be."""
    return np.where(x < 0, -1.0, 1.0)


def _same(one: Any, other: Any) -> bool:
    """Compare nested tuples of arrays by value."""
    if isinstance(one, tuple) and isinstance(other, tuple):
        return len(one) == len(other) and all(map(_same, one, other))
    return np.array_equal(one, other)


class Norm(ABC):
    """A norm :math:`R`, with its dual :math:`R^*(u) = \\max \\{u'x : R(x) \\le 1\\}`."""

    def value(self, x: Any) -> float:
        """The norm of ``x``."""
        return self._value(self._read(x))

    def dual(self, u: Any) -> float:
        """The dual norm of ``u``."""
        return self._dual(self._read(u))

    def prox(self, v: Any, step: float = 1.0) -> Array:
        """The x that minimises ``||x - v||^2 / 2 + step * value(x)``."""
        return self._prox(self._read(v), checked_step("step", step))

    def project_dual(self, v: Any, radius: float = 1.0) -> Array:
        """The point nearest ``v`` whose dual norm is at most ``radius``."""
        v = self._read(v)
        return v - self._prox(v, checked_step("radius", radius))

    def polar(self, x: Any) -> Array:
        """A u of dual norm at most 1 whose inner product with ``x`` is ``value(x)``."""
        return self._polar(self._read(x))

    def check_shape(self, shape: tuple[int, ...]) -> None:  # noqa: B027  (most shapes suit)
        """Raise ValueError if the norm is not defined for arrays of this shape."""

    def __eq__(self: Any, other: Any) -> bool:
        return type(self) is type(other) and _same(astuple(self), astuple(other))

    def __hash__(self) -> int:
        return hash(type(self))

    def _read(self, values: Any) -> Array:
        array = np.atleast_1d(finite_array("The argument of a norm", values))
        self.check_shape(array.shape)
        return array

    @abstractmethod
    def _value(self, x: Array) -> float: ...

    @abstractmethod
    def _dual(self, u: Array) -> float: ...

    @abstractmethod
    def _prox(self, v: Array, step: float) -> Array: ...

    @abstractmethod
    def _polar(self, x: Array) -> Array: ...
