"""Loops for precision matrices: the graphical lasso, and products on a sparse pattern."""

import numpy as np

from .._typing import Array
from .compile import kernel
from .prox import soft

_PASSES = 12
_BAND = 112


@kernel
def _newton_on_signs(gram: Array, beta: Array, slack: Array, caps: Array, size: int) -> None:
    """Move the nonzero ``beta`` to their best values, dropping each that reaches zero on the way.

    Coordinate descent alone crawls when correlations are near 1.
    """
    free, step, root = np.empty(size, np.intp), np.empty(size), np.empty((size, size))
    for _ in range(size):
        count = 0
        for a in range(size):
            if beta[a] != 0:
                free[count] = a
                count += 1
        for a in range(count):
            for b in range(a + 1):
                total = gram[free[a] * size + free[b]]
                for c in range(b):
                    total -= root[a, c] * root[b, c]
                if a == b and not total > 0:
                    return
                root[a, b] = np.sqrt(total) if a == b else total / root[b, b]
            total = slack[free[a]] - (caps[free[a]] if beta[free[a]] > 0 else -caps[free[a]])
            for c in range(a):
                total -= root[a, c] * step[c]
            step[a] = total / root[a, a]
        share, blocker = 1.0, -1
        for a in range(count - 1, -1, -1):
            step[a] /= root[a, a]
            for c in range(a):
                step[c] -= root[a, c] * step[a]
            if caps[free[a]] > 0 and share * step[a] / beta[free[a]] < -1:
                share, blocker = -beta[free[a]] / step[a], a
        for a in range(count):
            change = -beta[free[a]] if a == blocker else share * step[a]
            beta[free[a]] += change
            for b in range(size):
                slack[b] -= change * gram[free[a] * size + b]
        if blocker < 0:
            return


@kernel
def _small_lasso(
    gram: Array, beta: Array, slack: Array, caps: Array, size: int, tol: float
) -> None:
    """Solve a lasso on a flat Gram matrix of unit diagonal. ``slack`` is minus the gradient."""
    for done in range(1, 20 * _PASSES):
        largest = 0.0
        for a in range(size):
            change = soft(beta[a] + slack[a], caps[a]) - beta[a]
            if change != 0:
                beta[a] += change
                largest = max(largest, abs(change))
                row = gram[a * size : (a + 1) * size]
                for b in range(size):
                    slack[b] -= change * row[b]
        if largest <= tol:
            return
        if done % (_PASSES + size // 8) == 0:
            _newton_on_signs(gram, beta, slack, caps, size)


@kernel
def _combine_rows(matrix: Array, rows: Array, weights: Array, size: int, out: Array) -> None:
    for k in range(len(out)):
        out[k] = 0.0
    for a in range(size):
        if weights[a] != 0:
            weight, row = weights[a], matrix[rows[a]]
            for k in range(len(out)):
                out[k] += weight * row[k]


@kernel
def glasso_sweep(
    sample: Array, weights: Array, fitted: Array, slopes: Array, residual: Array, tol: float
) -> float:
    """Regress each variable on the others, and so update its row of the fitted correlations.

    Row j of ``slopes`` holds the coefficients, and ``residual[j]`` the variance left. Returns the
    largest change in ``fitted``, relative to that variance.
    """
    d = len(sample)
    active, inside, gram = np.empty(d, np.intp), np.zeros(d, np.bool_), np.empty(d * d)
    beta, slack, caps, row = np.empty(d), np.empty(d), np.empty(d), np.empty(d)
    moved = 0.0
    for j in range(d):
        target, cap, slope, size = sample[j], weights[j], slopes[j], 0
        for k in range(d):
            inside[k] = slope[k] != 0
            if inside[k]:
                active[size], beta[size] = k, slope[k]
                size += 1
        inside[j] = True
        while True:
            for a in range(size):
                source, total = fitted[active[a]], target[active[a]]
                for b in range(size):
                    gram[a * size + b] = source[active[b]]
                    total -= source[active[b]] * beta[b]
                slack[a], caps[a] = total, cap[active[a]]
            _small_lasso(gram, beta, slack, caps, size, tol)
            _combine_rows(fitted, active, beta, size, row)
            worst, before = 0.0, size
            for k in range(d):
                excess = abs(target[k] - row[k]) - cap[k]
                if excess > worst and not inside[k]:
                    worst = excess
            if worst <= tol:
                break
            # Weak violations mostly vanish once the strong ones are in the regression.
            least = 0.3 * worst if before == 0 else 0.0
            for k in range(d):
                if abs(target[k] - row[k]) - cap[k] > least and not inside[k]:
                    active[size], beta[size], inside[k] = k, 0.0, True
                    size += 1
            if size == before:
                break
        left = 1.0
        for a in range(size):
            slope[active[a]] = beta[a]
            left -= beta[a] * row[active[a]]
        if not left > 0:
            return np.inf
        row[j], residual[j], old = 1.0, left, fitted[j]
        for k in range(d):
            if row[k] != old[k]:
                moved = max(moved, abs(row[k] - old[k]) / left)
                old[k] = fitted[k, j] = row[k]
    return moved


@kernel
def label_components(sample: Array, weights: Array, labels: Array) -> None:
    """Label the sets of variables that entries above their weights connect. Labels start at -1."""
    stack = np.empty(len(sample), np.intp)
    for first in range(len(sample)):
        if labels[first] < 0:
            labels[first], stack[0], size = first, first, 1
            while size:
                size -= 1
                j = stack[size]
                for k in range(first, len(sample)):
                    if labels[k] < 0 and abs(sample[j, k]) > weights[j, k]:
                        labels[k], stack[size] = first, k
                        size += 1


@kernel
def scaled_dirty_prox(
    v: Array, bounds: Array, caps: Array, radii: Array, sizes: Array, sparse: Array, grouped: Array
) -> None:
    """Prox of ``sum(caps |sparse|) + radius ||grouped / sizes||`` on each group, with its split.

    What it takes from v is ``clip(v / (1 + t sizes^2), caps)``, for the least t that brings the
    norm of ``sizes`` times that within the radius.
    """
    for g in range(len(radii)):
        t, low, high = 0.0, 0.0, np.inf
        for _ in range(200 if radii[g] else 0):
            total, slope, reach = 0.0, 0.0, 0.0
            for j in range(bounds[g], bounds[g + 1]):
                damping = 1 + t * sizes[j] ** 2
                square = (sizes[j] * min(abs(v[j]) / damping, caps[j])) ** 2
                total, reach = total + square, reach + (v[j] / sizes[j]) ** 2
                if abs(v[j]) / damping < caps[j]:
                    slope += square * sizes[j] ** 2 / damping
            excess = np.sqrt(total) / radii[g] - 1
            if abs(excess) < 1e-13 or (t == 0 and excess < 0):
                break
            low, high = (t, min(high, np.sqrt(reach) / radii[g])) if excess > 0 else (low, t)
            t += excess * total / slope
            if not low < t < high:
                t = np.sqrt(low * high) if low else high / 16
        for j in range(bounds[g], bounds[g + 1]):
            damping = 1 + t * sizes[j] ** 2
            sparse[j] = soft(v[j], caps[j] * damping) if radii[g] else 0.0
            grouped[j] = (v[j] - sparse[j]) * (t * sizes[j] ** 2 / damping if radii[g] else 1.0)


@kernel
def scaled_max_prox(
    v: Array, bounds: Array, caps: Array, radii: Array, sizes: Array, sparse: Array, grouped: Array
) -> None:
    """Prox of ``sum(caps |sparse|) + radius max|grouped / sizes|`` on each group, with its split.

    What it takes from v is ``clip(soft(v, t sizes), caps)``, for the least t that brings the sum of
    ``sizes`` times that within the radius. The sum is piecewise linear in t.
    """
    for g in range(len(radii)):
        t, low, high = 0.0, 0.0, 0.0
        for j in range(bounds[g], bounds[g + 1]):
            high = max(high, abs(v[j]) / sizes[j])
        for _ in range(200 if radii[g] else 0):
            excess, slope = -radii[g], 0.0
            for j in range(bounds[g], bounds[g + 1]):
                left = abs(v[j]) - t * sizes[j]
                excess += sizes[j] * min(max(left, 0.0), caps[j])
                if 0 < left < caps[j]:
                    slope += sizes[j] ** 2
            if abs(excess) < 1e-13 * radii[g] or (t == 0 and excess < 0):
                break
            low, high = (t, high) if excess > 0 else (low, t)
            t += excess / slope
            if not low < t < high:
                t = (low + high) / 2
        for j in range(bounds[g], bounds[g + 1]):
            level = (t if radii[g] else high) * sizes[j]
            sparse[j] = soft(v[j], caps[j] + level)
            grouped[j] = min(max(v[j], -level), level)


@kernel
def mirror(matrix: Array) -> None:
    """Copy the upper triangle to the lower one, in tiles that fit the cache."""
    for start in range(0, len(matrix), 16):
        for j in range(start + 1, len(matrix)):
            for i in range(start, min(start + 16, j)):
                matrix[j, i] = matrix[i, j]


@kernel
def pattern_product(rows: Array, columns: Array, values: Array, dense: Array, out: Array) -> None:
    """Add ``V @ dense`` to ``out``, for the symmetric V with these entries in one triangle."""
    for e in range(len(values)):
        i, j, value = rows[e], columns[e], values[e]
        for _ in range(1 if i == j else 2):
            target, source = out[i], dense[j]
            for k in range(len(source)):
                target[k] += value * source[k]
            i, j = j, i


@kernel
def pattern_sandwich(rows: Array, columns: Array, values: Array, outer: Array, out: Array) -> None:
    """The entries of ``outer @ V @ outer`` on the pattern of V, whose ``rows`` must not fall.

    It takes a band of columns at a time, so that the product in between stays in the cache.
    """
    d, width, e = len(outer), min(len(outer), _BAND), 0
    band, image, line = np.zeros((d, width)), np.empty((d, width)), np.empty(d)
    for start in range(0, d, width):
        stop = min(start + width, d)
        for k in range(d):
            source, target, cleared = outer[k, start:stop], band[k], image[k]
            for b in range(len(source)):
                target[b] = source[b]
            for b in range(width):
                cleared[b] = 0.0
        pattern_product(rows, columns, values, band, image)
        for i in range(start, stop):
            column = image[:, i - start]
            for k in range(d):
                line[k] = column[k]
            while e < len(values) and rows[e] == i:
                other, total = outer[columns[e]], 0.0
                for k in range(d):
                    total += other[k] * line[k]
                out[e] = total
                e += 1


@kernel
def edge_gains(gradient: Array, metric: Array, gains: Array) -> None:
    """Raise each entry of ``gains`` to the fall in loss that one Newton step on it promises."""
    diagonal = np.empty(len(gains))
    for i in range(len(gains)):
        diagonal[i] = metric[i, i]
    for i in range(len(gains)):
        for j in range(len(gains)):
            curvature = diagonal[i] * diagonal[j] + metric[i, j] * metric[i, j]
            gains[i, j] = max(gains[i, j], gradient[i, j] * gradient[i, j] / curvature)
