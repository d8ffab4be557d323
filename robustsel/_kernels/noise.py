"""Maximum likelihood for the errors of the good rows: a log-linear spread and a flexible shape.

An error ``e`` with covariates ``c`` has ``sinh(delta * asinh(e / s - xi) - epsilon)`` standard
normal, where ``log s = level + gamma' c`` (the sinh-arcsinh family of Jones and Pewsey, 2009).
``theta`` holds ``xi``, ``epsilon``, ``log delta``, the level, and then ``gamma``. It is all zero,
but for the level, for Gaussian errors of one variance.
"""

import numpy as np

from .._typing import Array
from .compile import kernel
from .linear import cholesky, dot, solve

SHIFT, SKEW, TAIL, LEVEL, SLOPES = range(5)
# Prior precisions. They keep estimates finite where errors end at a sharp edge or a level is tied.
_SKEW_PRECISION, _SLOPE_PRECISION = 2.0, 1.0


@kernel
def log_spread(theta: Array, covariates: Array, active: Array, out: Array) -> None:
    out.fill(theta[LEVEL])
    for k in range(len(active)):
        slope, values = theta[SLOPES + k], covariates[active[k]]
        for i in range(len(out)):
            out[i] += slope * values[i]


@kernel
def _expand(
    theta: Array, errors: Array, covariates: Array, active: Array, used: Array, shaped: bool,
    work: Array, system: Array,
) -> float:  # fmt: skip
    """Return minus twice the log posterior, with half its Hessian and gradient in ``system``.

    ``work`` gets each row's log spread, normal score and derivative in the log spread.
    """
    size, delta = len(theta), np.exp(theta[TAIL])
    log_spread(theta, covariates, active, work[0])
    system.fill(0.0)
    gradient, loss, product = system[size], 0.0, 1.0
    for i in range(len(errors)):
        v = errors[i] * np.exp(-work[0, i])
        z, first, second, stretch = v, v, 1.0, 1.0
        by_skew = by_tail = 0.0
        if shaped:
            u = v - theta[SHIFT]
            inverse = 1.0 / np.sqrt(1.0 + u * u)
            angle = delta * np.copysign(np.log(abs(u) + 1.0 / inverse), u)
            grown = np.exp(angle - theta[SKEW])
            z, cosh = 0.5 * (grown - 1.0 / grown), 0.5 * (grown + 1.0 / grown)
            slope, bend = z * (cosh - 1.0 / cosh), cosh * cosh + z * z - 1.0 / (cosh * cosh)
            rate = delta * inverse
            first = slope * rate + u * inverse * inverse
            second = bend * rate * rate + inverse * inverse * (
                (1.0 - u * u) * inverse * inverse - slope * rate * u
            )
            by_skew, by_tail, stretch = -bend * rate, (bend * angle + slope) * rate, cosh * rate
            if used[i]:
                gradient[SKEW] -= slope
                gradient[TAIL] += slope * angle - 1.0
                system[SKEW, SKEW] += bend
                system[SKEW, TAIL] -= bend * angle
                system[TAIL, TAIL] += (bend * angle + slope) * angle
                gradient[SHIFT] -= first
                system[SHIFT, SHIFT] += second
                system[SHIFT, SKEW] -= by_skew
                system[SHIFT, TAIL] -= by_tail
        work[1, i], work[2, i] = z, 1.0 - first * v
        if not used[i]:
            continue
        loss += z * z + 2.0 * work[0, i]
        product *= stretch
        if not 1e-100 < product < 1e100:  # one logarithm serves many rows
            loss, product = loss - 2.0 * np.log(product), 1.0
        for a in range(LEVEL, size):
            value = 1.0 if a == LEVEL else covariates[active[a - SLOPES], i]
            gradient[a] += work[2, i] * value
            system[SHIFT, a] += second * v * value * shaped
            system[SKEW, a] -= by_skew * v * value
            system[TAIL, a] -= by_tail * v * value
            value *= (second * v + first) * v
            system[LEVEL, a] += value
            for b in range(SLOPES, a + 1):
                system[b, a] += value * covariates[active[b - SLOPES], i]
    for a in range(size):
        precision = _SKEW_PRECISION if a == SKEW else _SLOPE_PRECISION * (a >= SLOPES)
        loss += precision * theta[a] * theta[a]
        gradient[a] += precision * theta[a]
        system[a, a] += precision + (a < LEVEL and not shaped)
    return loss - 2.0 * np.log(product)


@kernel
def fit_errors(
    theta: Array, errors: Array, covariates: Array, active: Array, used: Array, shaped: bool,
    limits: Array, steps: int, work: Array, hessian: Array,
) -> float:  # fmt: skip
    """Improve ``theta`` in place by damped Newton steps, and return its loss.

    ``limits`` holds the lowest and highest values of the first four. ``work`` is filled as by
    :func:`_expand`, and ``hessian`` with the upper triangle of half of it.
    """
    size, damping = len(theta), 0.0
    system, trial = np.empty((size + 1, size)), theta.copy()
    gradient, loss, current = np.empty(size), np.inf, True
    for step in range(steps + 1):
        for a in range(SLOPES):
            trial[a] = min(max(trial[a], limits[0, a]), limits[1, a])
        value = _expand(trial, errors, covariates, active, used, shaped, work, system)
        current = value <= loss or step == 0
        if current:
            loss, damping = value, damping / 5.0
            for a in range(size):
                theta[a], gradient[a] = trial[a], system[size, a]
                for b in range(size):
                    hessian[a, b] = system[a, b]
        else:
            damping = max(0.02, 8.0 * damping)
        while True:
            for a in range(size):
                for b in range(size):
                    system[a, b] = hessian[a, b]
                system[a, a] += damping * (abs(hessian[a, a]) + 0.1 * len(errors))
            for a in range(SLOPES):  # a parameter that presses against its limit stays there
                system[a, a] += 1e12 * (theta[a] == limits[int(gradient[a] < 0.0), a])
            upper, definite = cholesky(system, size), True
            for a in range(size):
                definite &= upper[a, a] > 1e-3
            if definite or not damping < 1e6:
                break
            damping = max(0.002, 3.0 * damping)
        move = solve(upper, gradient)
        if step == steps or (current and not dot(move, gradient) > 0.2 / (1.0 + 30.0 * damping)):
            break
        length = 1.0 / max(1.0, np.sqrt(dot(move, move)))
        for a in range(size):
            trial[a] = theta[a] - length * move[a]
    if not current:
        _expand(theta, errors, covariates, active, used, shaped, work, system)
    return loss


@kernel
def score_tests(covariates: Array, used: Array, work: Array, out: Array) -> float:
    """Write Koenker's (1981) studentised statistic for a spread in each covariate into ``out``.

    Returns Jarque and Bera's statistic of the normal scores, with light tails not counted.
    """
    count = mean = square = third = fourth = 0.0
    weights, centred = np.empty(len(used)), np.empty(len(used))
    for i in range(len(used)):
        weights[i], z = used[i], work[1, i] if used[i] else 0.0
        centred[i] = work[2, i] if used[i] else 0.0
        count, mean, square = count + used[i], mean + centred[i], square + z * z
        third, fourth = third + z * z * z, fourth + z * z * z * z
    for i in range(len(used)):
        centred[i] -= weights[i] * mean / count
    variance = dot(centred, centred) / count + 1e-300
    for j in range(len(covariates)):
        values, total, spread, along = covariates[j], 0.0, 0.0, 0.0
        for i in range(len(used)):
            total += weights[i] * values[i]
            spread += weights[i] * values[i] * values[i]
            along += centred[i] * values[i]
        out[j] = along * along / (variance * (spread - total * total / count + 1e-6))
    square = square / count + 1e-300
    excess = max(fourth / count / square**2 - 3.0, 0.0)
    return third * third / count / square**3 / 6.0 + count * excess * excess / 24.0


@kernel
def normal_scores(values: Array, knots: Array, reach: float, out: Array) -> None:
    """Interpolate each line of ``values`` from its ``knots`` to steps in ``[-reach, reach]``."""
    step = 2.0 * reach / (knots.shape[1] - 1)
    for j in range(len(values)):
        source, target = values[j], out[j]
        target.fill(0.0)
        for k in range(knots.shape[1] - 1):
            # Measuring from the middle puts a value that several knots share halfway up.
            middle = 0.5 * (knots[j, k] + knots[j, k + 1])
            rate = step / (knots[j, k + 1] - knots[j, k] + 1e-6)
            for i in range(len(source)):
                target[i] += min(max((source[i] - middle) * rate, -0.5 * step), 0.5 * step)
