"""Solid mechanics and radar."""

from itertools import permutations

import numpy as np

from ..dialect import Dialect, Tensor
from ..inputs import count, edge
from ..programs.shared import Run


def elasticity(peer: Dialect, scale: float) -> Run:
    """A rubber beam that sags from a wall: neo-Hookean tetrahedra, in explicit steps."""
    xp, across, mu, lam = peer.xp, edge(9, scale), 40.0, 60.0
    shape, dt = (4 * across + 1, across + 1, across + 1), 0.01 / across
    points = np.indices(shape).reshape(3, -1).T / across
    corners = np.arange(len(points)).reshape(shape)[:-1, :-1, :-1].ravel()
    # Each order of the three axes is a path across a cube, and so one of its six tetrahedra.
    paths = [np.cumsum([0, *order]) for order in permutations([shape[1] * shape[2], shape[2], 1])]
    nodes = peer.upload(points)
    elements = peer.upload((corners[:, None, None] + np.array(paths)).reshape(-1, 4))
    gravity = peer.upload(np.array([0.0, 0.0, -9.8]))

    def edges(x: Tensor, elements: Tensor) -> Tensor:
        vertices = x[elements]
        return (vertices[:, 1:] - vertices[:, :1]).transpose(0, 2, 1)

    @peer.jit
    def prepare(nodes: Tensor, elements: Tensor) -> Tensor:
        rest = edges(nodes, elements)
        volume = xp.abs(xp.linalg.det(rest)) / 6
        mass = peer.bincount(elements.ravel(), xp.repeat(volume / 4, 4), len(nodes))
        return elements, xp.linalg.inv(rest), volume, mass, nodes[:, 0] == 0

    @peer.jit
    def step(x: Tensor, v: Tensor, mesh: Tensor) -> Tensor:
        elements, inverse_rest, volume, mass, clamped = mesh
        f = edges(x, elements) @ inverse_rest
        f_inv_t = xp.linalg.inv(f).transpose(0, 2, 1)
        stress = mu * (f - f_inv_t) + lam * xp.log(xp.linalg.det(f))[:, None, None] * f_inv_t
        pulls = -xp.einsum("e,eij,ekj->eki", volume, stress, inverse_rest)
        force = peer.add_at(xp.zeros_like(x), elements[:, 1:], pulls)
        force = peer.add_at(force, elements[:, 0], -pulls.sum(axis=1))
        v = peer.fill(0.999 * v + dt * (force / mass[:, None] + gravity), clamped, 0.0)
        return x + dt * v, v

    def run() -> Tensor:
        x, v, mesh = nodes, xp.zeros_like(nodes), prepare(nodes, elements)
        for _ in range(15):
            x, v = step(x, v, mesh)
        return x, v

    return run


def tracking(peer: Dialect, scale: float) -> Run:
    """An extended Kalman filter for each of many targets, from range and bearing, with a gate."""
    xp, n, scans, rng = peer.xp, count(8000, scale), 50, np.random.default_rng(4)
    place, speed = rng.uniform(500, 3000, (n, 2)), rng.normal(0, 4, (n, 2))
    path = place + np.arange(1, scans + 1)[:, None, None] * speed
    seen = np.stack([np.hypot(*path.T).T, np.arctan2(path[..., 1], path[..., 0])], axis=-1)
    seen += rng.normal(0, [5, 0.004], seen.shape)
    seen[rng.random((scans, n)) < 0.03, 0] += 300
    echoes = [peer.upload(scan) for scan in seen]
    start = peer.upload(np.hstack([place + rng.normal(0, 10, (n, 2)), np.zeros((n, 2))]))
    motion = peer.upload(np.eye(4) + np.eye(4, k=2))
    process = peer.upload(0.05 * np.kron([[1 / 3, 1 / 2], [1 / 2, 1]], np.eye(2)))
    sensor = peer.upload(np.diag([5.0, 0.004]) ** 2)

    @peer.jit
    def step(x: Tensor, p: Tensor, likelihood: Tensor, echo: Tensor) -> Tensor:
        x, p = x @ motion.T, motion @ p @ motion.T + process
        east, north = x[:, 0], x[:, 1]
        r, zero = xp.hypot(east, north), xp.zeros(n)
        rows = [east / r, north / r, zero, zero], [-north / r**2, east / r**2, zero, zero]
        h = xp.stack([xp.stack(row, axis=1) for row in rows], axis=1)
        surprise = echo - xp.stack([r, xp.arctan2(north, east)], axis=1)
        s = h @ p @ h.transpose(0, 2, 1) + sensor
        s_inv = xp.linalg.inv(s)
        distance = xp.einsum("ni,nij,nj->n", surprise, s_inv, surprise)
        gain = peer.fill(p @ h.transpose(0, 2, 1) @ s_inv, distance > 16, 0.0)
        likelihood = likelihood - (xp.minimum(distance, 16) + xp.log(xp.linalg.det(s))) / 2
        return x + (gain @ surprise[..., None])[..., 0], (xp.eye(4) - gain @ h) @ p, likelihood

    def run() -> Tensor:
        x, p, likelihood = start, xp.tile(100 * xp.eye(4), (n, 1, 1)), xp.zeros(n)
        for echo in echoes:
            x, p, likelihood = step(x, p, likelihood, echo)
        return x, p, likelihood

    return run
