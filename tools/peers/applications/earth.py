"""Geostatistics."""

import numpy as np

from ..dialect import Dialect, Tensor
from ..inputs import side
from ..programs.shared import Run


def kriging(peer: Dialect, scale: float) -> Run:
    """A map of ore grades and of their variance, each point from its 16 nearest boreholes."""
    xp, n, near, rng = peer.xp, side(96, scale), 16, np.random.default_rng(7)
    sites = rng.uniform(0, 10, (600, 2))
    assays = np.sin(sites[:, 0]) * np.cos(0.7 * sites[:, 1]) + rng.normal(2, 0.1, len(sites))
    holes, grades = peer.upload(sites), peer.upload(assays)
    grid = peer.upload(np.stack(np.meshgrid(*[np.linspace(0, 10, n)] * 2), axis=-1).reshape(-1, 2))

    def covariance(distance: Tensor) -> Tensor:
        reach = np.sqrt(3) * distance / 1.5
        return (1 + reach) * xp.exp(-reach)

    @peer.jit
    def estimate(points: Tensor, holes: Tensor, grades: Tensor) -> Tensor:
        distances = xp.linalg.norm(points[:, None] - holes, axis=2)
        nearest = xp.argpartition(distances, near, axis=1)[:, :near]
        around = holes[nearest]
        between = covariance(xp.linalg.norm(around[:, :, None] - around[:, None], axis=3))
        # The last row and column make the weights add up to one.
        system = xp.ones((len(points), near + 1, near + 1))
        system = peer.set(system, np.s_[:, :near, :near], between + 0.01 * xp.eye(near))
        system = peer.set(system, np.s_[:, near, near], 0.0)
        toward = covariance(xp.take_along_axis(distances, nearest, axis=1))
        target = xp.concatenate([toward, xp.ones((len(points), 1))], axis=1)
        weights = xp.linalg.solve(system, target[..., None])[..., 0]
        return (weights[:, :near] * grades[nearest]).sum(axis=1), 1 - (weights * target).sum(axis=1)

    def run() -> Tensor:
        parts = [estimate(grid[i : i + 1024], holes, grades) for i in range(0, n * n, 1024)]
        return tuple(xp.concatenate(maps).reshape(n, n) for maps in zip(*parts, strict=True))

    return run
