"""Genomics and neuroscience."""

import numpy as np

from ..dialect import Dialect, Tensor
from ..inputs import count
from ..programs.shared import Run


def genes(peer: Dialect, scale: float) -> Run:
    """Differential expression: quantile normalisation, a permutation test and q-values."""
    xp, n, samples, rng = peer.xp, count(30_000, scale), 48, np.random.default_rng(2)
    levels = rng.lognormal(rng.normal(4, 1.5, (n, 1)), 0.5, (n, samples))
    levels[: n // 20, : samples // 2] *= 1.8
    measured = peer.upload(levels * rng.uniform(0.6, 1.6, samples))
    labels = peer.upload(np.arange(samples))
    shuffles = [peer.upload(rng.permutation(samples)) for _ in range(40)]

    @peer.jit
    def normalise(measured: Tensor) -> Tensor:
        logs = xp.log2(measured + 1)
        ranks = xp.argsort(xp.argsort(logs, axis=0), axis=0)
        return xp.sort(logs, axis=0).mean(axis=1)[ranks]

    @peer.jit
    def welch(data: Tensor, order: Tensor) -> Tensor:
        a, b = data[:, order[: samples // 2]], data[:, order[samples // 2 :]]
        error = xp.sqrt((a.var(axis=1, ddof=1) + b.var(axis=1, ddof=1)) / (samples // 2))
        return xp.abs(a.mean(axis=1) - b.mean(axis=1)) / (error + 0.01)

    @peer.jit
    def q_values(observed: Tensor, chance: list[Tensor]) -> Tensor:
        null = xp.sort(xp.concatenate(chance))
        p = (null.size - xp.searchsorted(null, observed).astype(float) + 1) / (null.size + 1)
        order = xp.argsort(p)
        adjusted = p[order] * n / xp.arange(1, n + 1)
        return peer.set(xp.empty(n), order, xp.minimum.accumulate(adjusted[::-1])[::-1])

    def run() -> Tensor:
        data = normalise(measured)
        observed = welch(data, labels)
        return observed, q_values(observed, [welch(data, order) for order in shuffles])

    return run


def neurons(peer: Dialect, scale: float) -> Run:
    """A random network of Hodgkin-Huxley cells, with 20 synapses on each."""
    xp, cells, dt, rng = peer.xp, count(4000, scale), 0.025, np.random.default_rng(3)
    sources = peer.upload(rng.integers(0, cells, (cells, 20)))
    strengths = peer.upload(rng.uniform(0, 0.02, (cells, 20)))
    drive = peer.upload(rng.uniform(2, 14, cells))

    def relax(gate: Tensor, opening: Tensor, closing: Tensor) -> Tensor:
        rate = opening + closing
        return opening / rate + (gate - opening / rate) * xp.exp(-dt * rate)

    @peer.jit
    def step(state: Tensor, sources: Tensor, strengths: Tensor, drive: Tensor) -> Tensor:
        v, m, h, n, released, spikes = state
        m = relax(m, 0.1 * (v + 40) / (1 - xp.exp(-(v + 40) / 10)), 4 * xp.exp(-(v + 65) / 18))
        h = relax(h, 0.07 * xp.exp(-(v + 65) / 20), 1 / (1 + xp.exp(-(v + 35) / 10)))
        n = relax(n, 0.01 * (v + 55) / (1 - xp.exp(-(v + 55) / 10)), xp.exp(-(v + 65) / 80) / 8)
        synaptic = (strengths * released[sources]).sum(axis=1)
        current = 120 * m**3 * h * (v - 50) + 36 * n**4 * (v + 77) + 0.3 * (v + 54.4) + synaptic * v
        following = v + dt * (drive - current)
        fired = (v < 0) & (following >= 0)
        released = peer.fill(released * np.exp(-dt / 5), fired, 1.0)
        return (following, m, h, n, released, spikes + fired), following.mean()

    def run() -> Tensor:
        state = tuple(xp.full(cells, value) for value in (-65.0, 0.05, 0.6, 0.32, 0.0, 0))
        field = []
        for _ in range(1000):
            state, potential = step(state, sources, strengths, drive)
            field.append(potential)
        return state[0], state[5], peer.series(field)

    return run
