"""Anderson's acceleration of a fixed-point iteration on large arrays."""

import numpy as np

from .._typing import Array

_MEMORY = 10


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
        size = np.linalg.norm(change)
        if size <= 1e-8 * length or not length:  # a steady drift teaches nothing
            return image
        slot, self.count = self.count % _MEMORY, self.count + 1
        used = min(self.count, _MEMORY)
        self.steps[slot], self.images[slot] = change / size, (image - last[0]).ravel() / size
        steps = self.steps[:used]
        self.gram[slot, :used] = self.gram[:used, slot] = steps @ steps[slot]
        pull = steps @ (step.ravel() / length).astype(np.float32)
        ridge = 1e-6 + (1e-3 * length / size) ** 2
        mix = np.linalg.solve(self.gram[:used, :used] + ridge * np.eye(used), pull)
        shift = mix.astype(np.float32) @ self.images[:used]
        return image - np.float64(length) * shift.reshape(image.shape)
