"""Atomic norms for sparse vectors, with the recovery bounds of Chen and Banerjee (2015)."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._kernels.prox import k_support_prox, owl_prox
from .._options import check_count, check_seed
from .._records import saved_as
from .._typing import Array, Seed
from .base import Norm, checked_weights, largest_ratio, signs


def _by_size(x: Array) -> Array:
    return np.argsort(-np.abs(x).ravel(), kind="stable")


def _falling(x: Array) -> Array:
    """Sizes along the last axis, largest first."""
    return -np.sort(-np.abs(x), axis=-1)


class AtomicNorm(Norm):
    """A norm that ignores signs, for which the Dantzig selector has recovery bounds.

    The bounds describe the cone of directions in which the norm does not grow from the true
    ``theta``. With a standard Gaussian design, recovery needs more rows than that cone's squared
    width, and the error is of order ``compatibility * ball width / sqrt(n)``.
    """

    @abstractmethod
    def dual_of_rows(self, rows: Array) -> Array:
        """The dual norm of each row of a matrix."""

    @abstractmethod
    def ball_width_bound(self, p: int) -> float:
        """A bound on the Gaussian width of the unit ball in ``p`` dimensions (Lemma 2)."""

    @abstractmethod
    def _largest_ratio(self, p: int) -> float:
        """The supremum of the norm over the l2 norm."""

    @abstractmethod
    def _envelope(self) -> tuple[float, float]:
        """Numbers such that the norm is at most the larger of their products with l1 and l2."""

    def _dual(self, u: Array) -> float:
        return float(self.dual_of_rows(u.reshape(1, -1))[0])

    def _cone(self, theta: Any) -> tuple[Array, Array, float]:
        """Sizes of the polar vector on and off the support, and their ratio kappa."""
        theta = self._read(theta)
        polar = np.abs(self._polar(theta))
        on, off = polar[theta != 0], polar[theta == 0]
        if not len(on):
            raise ValueError("The bounds need a theta with at least one nonzero entry.")
        return on, off, float(on.max() / off.min()) if len(off) and off.min() > 0 else math.inf

    def width_bound(self, theta: Any) -> float:
        """Bound the cone's squared Gaussian width (Theorems 4 and 9); at most ``len(theta)``."""
        on, off, kappa = self._cone(theta)
        s, p = len(on), len(on) + len(off)
        if math.isinf(kappa):
            return float(p)
        return min(float(p), 1.5 * s + 2 * kappa * kappa * s * math.log(p / s))

    def compatibility_bound(self, theta: Any) -> float:
        """Bound the largest ratio of the norm to the l2 norm on the cone (Theorems 5 and 9)."""
        on, off, kappa = self._cone(theta)
        if math.isinf(kappa):
            return self._largest_ratio(len(on) + len(off))
        on_l1, on_l2 = self._envelope()
        return max(on_l2, on_l1 * (1 + kappa) * math.sqrt(len(on)))

    def width_estimate(self, theta: Any, draws: int = 500, rng: Seed = 0) -> float:
        """Estimate by simulation the quantity that :meth:`width_bound` bounds.

        It is the mean squared distance from a Gaussian vector to the multiples of the polar
        vector, with entries off the support free to be smaller. For the l1 norm that is the
        cone's statistical dimension; for the others it is an upper estimate of it.
        """
        on, off, _ = self._cone(theta)
        generator, total = np.random.default_rng(check_seed(rng)), 0.0
        for _ in range(check_count("draws", draws)):
            inside = generator.standard_normal(len(on))
            outside, multiple = np.abs(generator.standard_normal(len(off))), 0.0
            # Newton's method on a convex piecewise quadratic rises to its minimum in a few steps.
            for _ in range(50):
                over = outside > multiple * off
                best = (inside @ on + outside[over] @ off[over]) / (on @ on + off[over] @ off[over])
                if best <= multiple:
                    break
                multiple = best
            total += np.sum((inside - multiple * on) ** 2)
            total += np.sum(np.maximum(outside - multiple * off, 0.0) ** 2)
        return float(total / draws)


@saved_as("L1")
@dataclass(frozen=True, eq=False, repr=False)
class L1(AtomicNorm):
    """The sum of absolute values.

    Parameters
    ----------
    weights : array, optional
        One per entry. An entry of weight 0 is free, and the dual norm is infinite unless its
        argument is zero there.

    Examples
    --------
    >>> import robustsel as rs
    >>> rs.norms.L1().prox([3, -0.5], 1).tolist()
    [2.0, 0.0]
    """

    weights: Any = None

    def __post_init__(self) -> None:
        if self.weights is not None:
            object.__setattr__(self, "weights", checked_weights("weights", self.weights))

    def __repr__(self) -> str:
        return "L1()" if self.weights is None else f"L1({self.weights.size:,} weights)"

    @property
    def _weights(self) -> Array:
        return np.ones(1) if self.weights is None else self.weights

    def check_shape(self, shape: tuple[int, ...]) -> None:
        if self.weights is not None and shape != self.weights.shape:
            raise ValueError(f"L1 has weights of shape {self.weights.shape}, but needs {shape}.")

    def _value(self, x: Array) -> float:
        return float(np.sum(self._weights * np.abs(x)))

    def _dual(self, u: Array) -> float:
        return largest_ratio(np.abs(u), self._weights)

    def dual_of_rows(self, rows: Array) -> Array:
        return np.array([largest_ratio(row, self._weights.ravel()) for row in np.abs(rows)])

    def _prox(self, v: Array, step: float) -> Array:
        return v - np.clip(v, -step * self._weights, step * self._weights)

    def _polar(self, x: Array) -> Array:
        return self._weights * signs(x)

    def ball_width_bound(self, p: int) -> float:
        return largest_ratio(np.array([2 * math.sqrt(math.log(2 * p))]), self._weights.min())

    def _largest_ratio(self, p: int) -> float:
        return math.sqrt(p * np.mean(self._weights**2))

    def _envelope(self) -> tuple[float, float]:
        return float(self._weights.max()), 0.0


@saved_as("KSupport")
@dataclass(frozen=True)
class KSupport(AtomicNorm):
    """The norm whose atoms are the unit vectors with ``k`` nonzero entries.

    Its dual is the l2 norm of the ``k`` largest entries. It is l1 for k = 1 and l2 for k = p,
    and between them it shares an effect among correlated predictors. ``k`` is not the number of
    predictors selected, which is usually larger.

    Examples
    --------
    >>> import robustsel as rs
    >>> norm = rs.norms.KSupport(2)
    >>> norm.dual([3, 1, -4]), norm.polar([1, 1, 1, 1]).round(3).tolist()
    (5.0, [0.707, 0.707, 0.707, 0.707])
    """

    k: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "k", check_count("k", self.k))

    def check_shape(self, shape: tuple[int, ...]) -> None:
        if self.k > math.prod(shape):
            raise ValueError(f"k must be at most the {math.prod(shape):,} entries, not {self.k}.")

    def _raised(self, x: Array) -> tuple[Array, float]:
        """The sizes with the small ones raised to a common level, and the norm."""
        sizes = _falling(x.ravel())
        levels = np.cumsum(sizes[::-1])[::-1][: self.k] / np.arange(self.k, 0, -1)
        head = int(np.argmax(sizes[: self.k] <= levels))
        value = math.hypot(*sizes[:head], math.sqrt(self.k - head) * levels[head])
        return np.maximum(np.abs(x), levels[head]), value

    def _value(self, x: Array) -> float:
        return self._raised(x)[1]

    def dual_of_rows(self, rows: Array) -> Array:
        return np.hypot.reduce(np.partition(np.abs(rows), -self.k)[:, -self.k :], axis=1)

    def _prox(self, v: Array, step: float) -> Array:
        out = np.empty(v.size)
        k_support_prox(v.ravel(), _by_size(v), self.k, step, out)
        return out.reshape(v.shape)

    def _polar(self, x: Array) -> Array:
        sizes, value = self._raised(x)
        return signs(x) * sizes / value if value else np.full(x.shape, self.k**-0.5)

    def ball_width_bound(self, p: int) -> float:
        self.check_shape((p,))
        return math.sqrt(self.k) + 2 * math.sqrt(math.log(math.comb(p, self.k)))

    def _largest_ratio(self, p: int) -> float:
        return math.sqrt(2 * p / self.k)

    def _envelope(self) -> tuple[float, float]:
        return math.sqrt(2 / self.k), math.sqrt(2)


@saved_as("OWL")
@dataclass(frozen=True, eq=False, repr=False)
class OWL(AtomicNorm):
    """The ordered weighted l1 norm: the largest weight times the largest size, and so on.

    It gives strongly correlated predictors exactly equal coefficients.

    Parameters
    ----------
    weights : array
        One per entry, never rising, never negative and not all zero.

    Examples
    --------
    >>> import robustsel as rs
    >>> rs.norms.OWL([3, 2, 1]).value([1, -10, 0])
    32.0
    """

    weights: Any

    def __post_init__(self) -> None:
        weights = checked_weights("weights", self.weights)
        if weights.ndim != 1 or not weights.any():
            raise ValueError("OWL needs a list of weights, one per entry and not all zero.")
        if (rises := np.flatnonzero(np.diff(weights) > 0)).size:
            before, after = weights[rises[0] : rises[0] + 2]
            raise ValueError(
                f"OWL weights must not rise, but {before:g} is followed by {after:g}. "
                "Sort them, largest first."
            )
        object.__setattr__(self, "weights", weights)

    def __repr__(self) -> str:
        return f"OWL({len(self.weights):,} weights, {self.weights[0]:g} to {self.weights[-1]:g})"

    def check_shape(self, shape: tuple[int, ...]) -> None:
        if math.prod(shape) != len(self.weights):
            raise ValueError(
                f"OWL has {len(self.weights):,} weights, but needs {math.prod(shape):,}: "
                "one per entry."
            )

    def _value(self, x: Array) -> float:
        return float(_falling(x.ravel()) @ self.weights)

    def dual_of_rows(self, rows: Array) -> Array:
        return np.max(np.cumsum(_falling(rows), axis=1) / np.cumsum(self.weights), axis=1)

    def _prox(self, v: Array, step: float) -> Array:
        out = np.empty(v.size)
        owl_prox(v.ravel(), _by_size(v), self.weights, step, out)
        return out.reshape(v.shape)

    def _polar(self, x: Array) -> Array:
        # The zeros share their weights evenly, which keeps kappa small.
        shares, s = self.weights.copy(), np.count_nonzero(x)
        shares[s:] = shares[s:].sum() / max(x.size - s, 1)
        return signs(x) * shares[np.argsort(_by_size(x))].reshape(x.shape)

    def ball_width_bound(self, p: int) -> float:
        self.check_shape((p,))
        return float(
            2 * (math.sqrt(2 + math.log(p)) + math.sqrt(math.log(p))) / self.weights.mean()
        )

    def _largest_ratio(self, p: int) -> float:
        return math.hypot(*self.weights)

    def _envelope(self) -> tuple[float, float]:
        return float(self.weights[0]), 0.0
