"""Place the nodes of a weighted graph in the plane."""

import numpy as np

from .._typing import Array

_SHARPNESS = 2.0  # the power of the weights: strong edges pull far more than weak ones
_STRONG_EDGES = 3  # for each node
_PULL, _GRAVITY = 4.0, 0.25
_STARTS, _SMALL = 10, 50


def _differences(places: Array) -> tuple[Array, Array]:
    """For each two nodes, the vector between them as (2, nodes, nodes), and its length."""
    differences = places.T[:, :, None] - places.T[:, None]
    return differences, np.maximum(np.hypot(*differences), 1e-9)


def _by_path_length(weights: Array) -> Array:
    """Make distances follow those in the graph, by stress majorisation (Gansner et al., 2004)."""
    from scipy.sparse.csgraph import shortest_path

    count = len(weights)
    lengths = np.divide(1, np.sqrt(weights), out=np.zeros((count, count)), where=weights > 1e-3)
    steps = shortest_path(lengths, directed=False)
    steps[np.isinf(steps)] = max(0.6 * steps[np.isfinite(steps)].max(), np.sqrt(count) / 2, 2.0)
    stiffness = (steps + np.eye(count)) ** -2 - np.eye(count)
    spread = np.linalg.pinv(np.diag(stiffness.sum(axis=1)) - stiffness, hermitian=True)
    # A start on a circle, in the order of the data, curls long chains instead of stretching them.
    places = circle_layout(count) * steps.max() / 2
    for _ in range(60):
        push = stiffness * steps / _differences(places)[1]
        places = spread @ (push.sum(axis=1)[:, None] * places - push @ places)
    return places


def circle_layout(count: int) -> Array:
    angles = 2 * np.pi * np.arange(count) / count
    return np.column_stack([np.sin(angles), np.cos(angles)])


def _energy(places: Array, weights: Array) -> float:
    apart = _differences(places)[1] + np.eye(len(places))
    return float(
        np.sum(_PULL * weights * apart**3 / 3 - np.log(apart)) + _GRAVITY * np.sum(places**2)
    )


def _relaxed(places: Array, weights: Array) -> Array:
    """Move the nodes down the slope of the energy, in ever smaller strides."""
    places = places * np.sqrt(len(places) / np.mean(places**2)) / 2
    for stride in np.geomspace(0.5, 0.005, 300 if len(places) <= 100 else 80):
        differences, apart = _differences(places)
        np.fill_diagonal(apart, 1.0)
        force = np.sum(differences * (apart**-2 - _PULL * weights * apart), axis=2).T
        force -= _GRAVITY * places
        places += force * stride / np.maximum(np.linalg.norm(force, axis=1, keepdims=True), 1.0)
    return places


def spring_layout(strengths: Array) -> Array:
    """Let edges pull and all nodes push (Fruchterman and Reingold, 1991)."""
    count = len(strengths)
    weights = strengths * (1 - np.eye(count))
    if not weights.any():
        return circle_layout(count)
    closest = weights.max(axis=1)
    weights = np.minimum(weights / np.median(closest[closest > 0]), 1.5) ** _SHARPNESS
    # In a dense graph the many weak edges together would crush the clusters into one.
    strong = weights >= np.sort(weights, axis=1)[:, [-min(_STRONG_EDGES, count)]]
    weights *= np.where(strong | strong.T, 1.0, 0.1)
    # Clusters can lock across each other, so small graphs try random starts too.
    others = np.random.default_rng(0).normal(size=(_STARTS if count <= _SMALL else 0, count, 2))
    layouts = [_relaxed(start, weights) for start in (_by_path_length(weights), *others)]
    places = min(layouts, key=lambda layout: _energy(layout, weights))
    places -= places.mean(axis=0)
    return places @ np.linalg.svd(places, full_matrices=False)[2].T  # the long way across


def decluttered(places: Array, sizes: Array, ends: Array, box: Array) -> Array:
    """Fit a layout to a box, and move nodes off each other and off the edges with these ``ends``.

    ``sizes`` holds each node's half width and half height, in the box's units.
    """
    low, high = sizes + 1, np.maximum(box - sizes - 1, sizes + 2)
    shares = (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9)
    places, count = low + shares * (high - low), len(places)
    # Few nodes have room for the edges between them to show.
    gap = np.clip(0.45 * np.sqrt(box.prod() / count) - 2 * sizes[:, 1].mean(), 3, 16)
    room = (sizes.T[:, :, None] + sizes.T[:, None]) + gap
    foreign = np.all(np.arange(count)[:, None, None] != ends, axis=2)
    for step in range(120):
        differences = _differences(places)[0]
        apart = np.maximum(np.hypot(*(differences / room)), 1e-9)
        moves = np.sum(differences * np.maximum(1 / apart - 1, 0), axis=2).T / 3
        if step < 100:  # the last steps only part the nodes
            moves += _off_edges(places, sizes + 3, ends, foreign) / 4
        places = np.clip(places + np.clip(moves, -4, 4), low, high)
    return places


def _off_edges(places: Array, sizes: Array, ends: Array, foreign: Array) -> Array:
    """The moves that take nodes off the ``foreign`` edges, as (nodes, edges), that cross them."""
    start, along = places[ends[:, 0]], places[ends[:, 1]] - places[ends[:, 0]]
    offsets = places[:, None] - start
    shares = np.sum(offsets * along, axis=2) / (np.sum(along**2, axis=1) + 1e-9)
    offsets -= np.clip(shares, 0, 1)[..., None] * along
    apart = np.maximum(np.linalg.norm(offsets / sizes[:, None], axis=2), 1e-9)
    return np.sum(offsets * (foreign * np.maximum(1 / apart - 1, 0))[..., None], axis=1)
