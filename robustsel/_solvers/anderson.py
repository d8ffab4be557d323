"""Anderson's acceleration of a fixed-point iteration on large arrays."""

import numpy as np
from scipy.linalg.lapack import dgesv

from .._typing import Array

_MEMORY = 10
_IDENTITY = np.eye(_MEMORY)


class Anderson:
    """Extrapolates from the last few steps, and falls back on the plain step when that fails."""

    def __init__(self, size: int) -> None:
        # Differences only steer the search, so single precision serves, at half the memory.
        self.steps, self.images = np.zeros((2, _MEMORY, size), np.float32)
        self.gram = np.zeros((_MEMORY, _MEMORY))
        self.count = 0
        self.last: tuple[Array, Array, float] | None = None

    def advance(self, point: Array, step: Array, length: float) -> Array:
        """Return the next point, given the plain ``step`` from this one and its ``length``."""
        image, last = point + step, self.last
        self.last = image, step, length
        if last is None:
            return image
        if self.count and length > 2 * last[2]:
            self.count, self.last = 0, None
            return last[0]
        change = (step - last[1]).ravel()
        size = np.sqrt(change @ change)
        if size <= 1e-8 * length or not length:  # a steady drift teaches nothing
            return image
        slot, self.count = self.count % _MEMORY, self.count + 1
        used = min(self.count, _MEMORY)
        np.multiply(change, 1 / size, out=self.steps[slot])
        np.multiply((image - last[0]).ravel(), 1 / size, out=self.images[slot])
        steps = self.steps[:used]
        self.gram[slot, :used] = self.gram[:used, slot] = steps @ steps[slot]
        overlap = steps @ (step.ravel() * (1 / length)).astype(np.float32)
        ridge = 1e-6 + (1e-3 * length / size) ** 2
        mix = dgesv(self.gram[:used, :used] + ridge * _IDENTITY[:used, :used], overlap)[2]
        shift = mix.astype(np.float32) @ self.images[:used]
        return image - np.float64(length) * shift.reshape(image.shape)
