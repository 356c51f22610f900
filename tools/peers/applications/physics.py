"""Quantum gases and reactor physics."""

import numpy as np

from ..dialect import Dialect, Tensor
from ..inputs import count, side
from ..programs.shared import Run


def condensate(peer: Dialect, scale: float) -> Run:
    """A vortex in a trapped Bose gas: the Gross-Pitaevskii equation, by split Fourier steps."""
    xp, n, width, dt, coupling = peer.xp, side(256, scale), 16.0, 0.002, 200.0
    dx = width / n
    x, y = np.meshgrid(*[np.arange(n) * dx - width / 2] * 2)
    kx, ky = np.meshgrid(*[2 * np.pi * np.fft.fftfreq(n, dx)] * 2)
    start = (x - 1 + 1j * y) * np.exp(-(x**2 + y**2) / 6)
    start /= np.sqrt(np.sum(np.abs(start) ** 2) * dx**2)
    psi0, trap, k2 = map(peer.upload, (start, (x**2 + 1.2 * y**2) / 2, kx**2 + ky**2))

    @peer.jit
    def step(psi: Tensor, trap: Tensor, drift: Tensor) -> Tensor:
        psi = psi * xp.exp(-0.5j * dt * (trap + coupling * xp.abs(psi) ** 2))
        psi = xp.fft.ifft2(drift * xp.fft.fft2(psi))
        return psi * xp.exp(-0.5j * dt * (trap + coupling * xp.abs(psi) ** 2))

    @peer.jit
    def energy(psi: Tensor, trap: Tensor, k2: Tensor) -> Tensor:
        density = xp.abs(psi) ** 2
        kinetic = xp.sum(k2 * xp.abs(xp.fft.fft2(psi)) ** 2) / (2 * n**2)
        return (kinetic + xp.sum(trap * density + coupling / 2 * density**2)) * dx**2

    def run() -> Tensor:
        psi, drift, energies = psi0, xp.exp(-0.5j * dt * k2), []
        for i in range(60):
            psi = step(psi, trap, drift)
            if i % 10 == 9:
                energies.append(float(energy(psi, trap, k2)))
        return psi, xp.array(energies)

    return run


def neutrons(peer: Dialect, scale: float) -> Run:
    """Monte Carlo transport through a shield, with cross sections from a table of energies."""
    xp, n, thickness, cells, mass = peer.xp, count(500_000, scale), 12.0, 60, 12.0
    grid = np.geomspace(1e-3, 2e6, 400)
    capture = 0.03 + 0.3 / np.sqrt(grid) + 0.25 * np.sin(3 * np.log(grid)) ** 8
    tables = [peer.upload(table) for table in (grid, capture, 0.4 + capture)]
    seeds = peer.upload(np.random.default_rng(1).integers(0, 2**63, n, dtype=np.uint64))

    def draw(state: Tensor) -> Tensor:
        """Each neutron has a generator of its own, so no history depends on another."""
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        return state, ((state >> np.uint64(11)) + 0.5) / 2.0**53

    @peer.jit
    def collide(bank: Tensor, dose: Tensor, leaked: Tensor, *tables: Tensor) -> Tensor:
        x, mu, energy, weight, state = bank
        grid, capture, total = tables
        sigma = xp.interp(energy, grid, total)
        state, u = draw(state)
        x = x - mu * xp.log(u) / sigma
        inside = (x >= 0) & (x < thickness)
        leaked = leaked + xp.sum(weight * (x >= thickness))
        weight = peer.fill(weight, ~inside, 0.0)
        cell = xp.clip(x / thickness * cells, 0, cells - 1).astype(int)
        dose = dose + peer.bincount(cell, weight / sigma, cells)

        state, u = draw(state)
        weight = peer.fill(weight, u < xp.interp(energy, grid, capture) / sigma, 0.0)
        state, u = draw(state)
        cosine = 2 * u - 1
        spread = mass**2 + 2 * mass * cosine + 1
        energy = energy * spread / (mass + 1) ** 2
        turn = (1 + mass * cosine) / xp.sqrt(spread)
        state, u = draw(state)
        across = xp.sqrt(xp.maximum((1 - mu**2) * (1 - turn**2), 0))
        mu = mu * turn + across * xp.cos(2 * np.pi * u)
        return (x, mu, energy, weight, state), dose, leaked

    def run() -> Tensor:
        bank = [xp.zeros(n), xp.ones(n), xp.full(n, 1e6), xp.ones(n), seeds]
        dose, leaked = xp.zeros(cells), xp.zeros(())
        for _ in range(20):
            bank, dose, leaked = collide(bank, dose, leaked, *tables)
            bank = peer.survivors(bank, bank[3] > 0)
        return dose / n, leaked / n

    return run
