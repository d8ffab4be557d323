"""Find a second mode among sorted values."""

import numpy as np

from .._typing import Array
from .compile import kernel


@kernel
def cluster_gain(values: Array, diffuse: Array, least: float, widest: float) -> float:
    """Twice the log likelihood ratio of a Gaussian cluster among sorted ``values``, less its price.

    The alternative is the ``diffuse`` density of each value alone. The cluster's standard
    deviation is at least ``least``, and at most ``widest`` times its distance from 0.
    """
    count, half = len(values), len(values) // 2
    mean, spread = 0.0, np.inf
    for i in range(count - half):  # start from the shortest half
        if values[i + half] - values[i] < spread:
            mean, spread = 0.5 * (values[i + half] + values[i]), values[i + half] - values[i]
    share, gain = 0.8, 0.0
    for _ in range(5):
        spread = max(min(spread, widest * (abs(mean) + least)), least)
        total, first, second, gain = 1e-9, 0.0, 0.0, 0.0
        for i in range(count):
            z = (values[i] - mean) / spread
            ratio = share * np.exp(-0.5 * min(z * z, 1e3)) / (2.5066 * spread * diffuse[i])
            gain += 2.0 * np.log(ratio + 1.0 - share)
            weight = ratio / (ratio + 1.0 - share)
            z = min(max(z, -30.0), 30.0)
            total, first, second = total + weight, first + weight * z, second + weight * z * z
        mean, share = mean + spread * first / total, (total + 0.5) / (count + 1.0)
        spread *= np.sqrt(max(second - first * first / total, 0.0) / max(total - 1.0, 1.0))
    # Locating the cluster uses up one row, and each of three parameters costs as in BIC.
    return gain * (1.0 - 1.0 / max(total, 1.0)) - 3.0 * np.log(count)


@kernel
def deepest_valley(values: Array, starts: Array, resolution: float) -> tuple[float, int]:
    """Test that the density of sorted ``values`` never rises again, at each of the ``starts``.

    If it only falls, then of the values in two neighbouring intervals the outer one holds at most
    its share of their length. Returns the largest likelihood ratio against that, less the log of
    the number of tests, and the last position before the widest gap in that inner interval.
    """
    best, inner, outer, lengths = 0.0, 0, 0, 0
    for start in starts:
        before, lengths = 1, 0
        while before <= min(start, len(values) - starts[0]):
            valley, after = values[start] - values[start - before], 2
            while valley > resolution and start + after <= len(values):
                share = valley / (valley + values[start + after - 1] - values[start] + resolution)
                count = before - 1.0 + after
                if before - 1 < count * share:
                    ratio = 2.0 * after * np.log(after / (count * (1.0 - share)))
                    ratio += 2.0 * (before - 1) * np.log(max(before - 1, 1) / (count * share))
                    if ratio > best + 1e-9:
                        best, inner, outer = ratio, start - before, start
                after += max(1, after // 2)
            before, lengths = before + max(1, before // 2), lengths + 1
    cut = inner
    for i in range(inner, outer):
        cut = i if values[i + 1] - values[i] > values[cut + 1] - values[cut] + 1e-9 else cut
    return (best - np.log(len(starts) * max(lengths, 1)) if best else -np.inf), cut
