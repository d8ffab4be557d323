"""Proximal maps, and the folded-concave penalties.

Each map is the input less its projection on a ball of the dual norm. Thresholds already
include the step size.
"""

import numpy as np

from .._typing import Array
from .compile import kernel

L1, MCP, SCAD = 0, 1, 2


@kernel
def soft(value: float, threshold: float) -> float:
    if abs(value) <= threshold:
        return 0.0
    return value - threshold if value > 0 else value + threshold


@kernel
def concave_value(size: float, lam: float, kind: int, gamma: float) -> float:
    """The l1, MCP or SCAD penalty of a size from 0."""
    if size == 0 or lam == 0:
        return 0.0
    if kind == L1 or (kind == SCAD and size <= lam):
        return lam * size
    size = min(size, gamma * lam)
    if kind == MCP:
        return lam * size - size * size / (2 * gamma)
    return (2 * gamma * lam * size - size * size - lam * lam) / (2 * (gamma - 1))


@kernel
def concave_slope(size: float, lam: float, kind: int, gamma: float) -> float:
    """The derivative of :func:`concave_value`, from the right."""
    if kind == L1 or (kind == SCAD and size <= lam):
        return lam
    return max(gamma * lam - size, 0.0) / (gamma if kind == MCP else gamma - 1)


@kernel
def concave_each(
    sizes: Array, lams: Array, kind: int, gamma: float, values: Array, slopes: Array
) -> None:
    for j in range(len(sizes)):
        values[j] = concave_value(sizes[j], lams[j], kind, gamma)
        slopes[j] = concave_slope(sizes[j], lams[j], kind, gamma)


@kernel
def clipped_scale(v: Array, caps: Array, start: int, stop: int, radius: float) -> float:
    """The c at which ``min(c |v|, caps)`` has the l2 norm ``radius``; infinite if there is none."""
    scale, previous = 0.0, -1
    for _ in range(stop - start + 2):
        room, free, clipped = radius * radius, 0.0, 0
        for j in range(start, stop):
            if scale * abs(v[j]) > caps[j]:
                room -= caps[j] * caps[j]
                clipped += 1
            else:
                free += v[j] * v[j]
        if clipped == previous:
            break
        if free == 0:
            return np.inf
        scale, previous = max(scale, np.sqrt(max(room, 0.0) / free)), clipped
    return scale


@kernel
def _clipped_level(v: Array, caps: Array, start: int, stop: int, radius: float) -> float:
    """The level at which ``clip(|v| - level, 0, caps)`` sums to ``radius``."""
    low, high, level = 0.0, 0.0, 0.0
    for j in range(start, stop):
        high = max(high, abs(v[j]))
    for _ in range(100):
        excess, sloped = -radius, 0
        for j in range(start, stop):
            above = abs(v[j]) - level
            if above > 0:
                excess += min(above, caps[j])
                sloped += above <= caps[j]
        if abs(excess) <= 1e-15 * (radius + sloped * high):
            break
        if excess > 0:
            low = level
        else:
            high = level
        # Newton's step is exact on the right linear piece, and bisection finds that piece.
        level = level + excess / sloped if sloped else low
        if not low < level < high:
            level = (low + high) / 2
    return level


@kernel
def dirty_prox_group(
    v: Array,
    start: int,
    stop: int,
    caps: Array,
    radius: float,
    max_norm: bool,
    sparse: Array,
    grouped: Array,
) -> None:
    """Prox on ``v[start:stop]`` of ``sum(caps |sparse|) + radius ||grouped||``, with its split.

    The group norm is l-infinity if ``max_norm``, and l2 otherwise. Infinite ``caps`` give the
    plain group prox, and an infinite ``radius`` soft thresholding.
    """
    total = 0.0
    for j in range(start, stop):
        clipped = min(abs(v[j]), caps[j])
        total += clipped if max_norm else clipped * clipped
    if total <= (radius if max_norm else radius * radius) * (1 + 1e-14):
        for j in range(start, stop):
            sparse[j], grouped[j] = soft(v[j], caps[j]), 0.0
    elif radius == 0:
        for j in range(start, stop):
            sparse[j], grouped[j] = 0.0, v[j]
    elif max_norm:
        level = _clipped_level(v, caps, start, stop, radius)
        for j in range(start, stop):
            sparse[j], grouped[j] = soft(v[j], caps[j] + level), min(max(v[j], -level), level)
    else:
        scale = clipped_scale(v, caps, start, stop, radius)
        for j in range(start, stop):
            reach = caps[j] / scale
            sparse[j], grouped[j] = soft(v[j], reach), (1 - scale) * min(max(v[j], -reach), reach)


@kernel
def dirty_prox(
    v: Array,
    bounds: Array,
    caps: Array,
    radii: Array,
    max_norm: bool,
    sparse: Array,
    grouped: Array,
) -> None:
    """:func:`dirty_prox_group` on each group ``v[bounds[g]:bounds[g + 1]]``."""
    for g in range(len(radii)):
        dirty_prox_group(v, bounds[g], bounds[g + 1], caps, radii[g], max_norm, sparse, grouped)


@kernel
def sort_by_size(v: Array, order: Array) -> None:
    """Mend ``order`` so that ``|v[order]|`` falls. Quick only if it nearly does already."""
    for i in range(1, len(order)):
        moved, j = order[i], i
        while j > 0 and abs(v[order[j - 1]]) < abs(v[moved]):
            order[j] = order[j - 1]
            j -= 1
        order[j] = moved


@kernel
def owl_prox(v: Array, order: Array, weights: Array, step: float, out: Array) -> None:
    """Prox of the OWL norm, by pooling adjacent violators. ``|v[order]|`` must fall."""
    sums, ends, pools = np.empty(len(v)), np.zeros(len(v) + 1, np.intp), 0
    for i in range(len(v)):
        total = abs(v[order[i]]) - step * weights[i]
        while pools and (
            sums[pools - 1] * (i + 1 - ends[pools]) <= total * (ends[pools] - ends[pools - 1])
        ):
            pools -= 1
            total += sums[pools]
        sums[pools], ends[pools + 1] = total, i + 1
        pools += 1
    for pool in range(pools):
        size = max(sums[pool], 0.0) / (ends[pool + 1] - ends[pool])
        for i in range(ends[pool], ends[pool + 1]):
            out[order[i]] = size if v[order[i]] > 0 else -size


@kernel
def k_support_prox(v: Array, order: Array, k: int, step: float, out: Array) -> None:
    """Prox of the k-support norm. ``|v[order]|`` must fall.

    With a multiplier m, the projection divides the ``head`` largest entries by 1 + m, sets the
    next ones up to ``tail`` to one level, and leaves the rest. That middle run only widens as m
    grows, so one walk finds it, and Newton's method then finds m.
    """
    # Sizes are shares of the largest, and the multiplier is never squared, so nothing overflows.
    k, unit = min(k, len(v)), abs(v[order[0]]) if v[order[0]] != 0 else 1.0
    head, tail, top, radius = k - 1, k, 0.0, step / unit
    squares = np.zeros(k)
    for i in range(head):
        top += (v[order[i]] / unit) ** 2
        squares[i + 1] = top
    middle = abs(v[order[head]]) / unit
    if top + middle * middle <= radius * radius or radius < 1e-280:
        for j in range(len(v)):
            out[j] = v[j] if radius < 1e-280 else 0.0
        return
    multiplier = 0.0
    while middle > 0:
        width, slots, joins_tail, joins_head = tail - head, k - head, np.inf, np.inf
        below = abs(v[order[tail]]) / unit if tail < len(v) else 0.0
        above = abs(v[order[head - 1]]) / unit if head > 0 else np.inf
        if below > 0:
            joins_tail = (middle / below - width) / slots
        if middle > slots * above:
            joins_head = (above * width - middle) / (middle - above * slots)
        event = min(joins_tail, joins_head)
        first, second = radius * (1 + event), radius * (width + event * slots) / middle
        if not event < np.inf or squares[head] / first / first + slots / second / second <= 1:
            break
        multiplier = event
        if joins_tail <= joins_head:
            middle, tail = middle + below, tail + 1
        else:
            middle, head = middle + above, head - 1
    width, slots = tail - head, k - head
    for _ in range(50):
        first = np.sqrt(squares[head]) / (1 + multiplier)
        second = np.sqrt(slots) * middle / (width + multiplier * slots)
        size = np.hypot(first, second)
        share = (first / size) ** 2
        slope = share / (1 + multiplier) + (1 - share) * slots / (width + multiplier * slots)
        change = (size / radius - 1) / slope
        multiplier += change
        if abs(change) <= 1e-14 * (1 + multiplier):
            break
    level = middle / (width + multiplier * slots) * unit
    for j in range(len(v)):
        out[j] = soft(v[j], max(level, abs(v[j]) / (1 + multiplier)))
