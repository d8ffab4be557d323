"""One pass over the rows for the Huber loss with a threshold per row."""

from .._typing import Array
from .compile import kernel


@kernel
def huber_loss(resid: Array, thresholds: Array, clipped: Array, inside: Array) -> float:
    """Return the loss; write the clipped residuals, and mark the rows within their threshold.

    A row's loss is ``r^2`` within its threshold ``t`` and ``2 t |r| - t^2`` beyond it.
    """
    total = 0.0
    for i in range(len(resid)):
        value = max(-thresholds[i], min(thresholds[i], resid[i]))
        clipped[i] = value
        inside[i] = value == resid[i]
        total += value * (2.0 * resid[i] - value)
    return total
