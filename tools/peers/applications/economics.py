"""Household finance."""

import numpy as np

from ..dialect import Dialect, Tensor
from ..inputs import side
from ..programs.shared import Run


def savings(peer: Dialect, scale: float) -> Run:
    """Saving against a risky income: value iteration, and then the distribution of wealth."""
    xp, n, levels, patience, interest = peer.xp, side(600, scale), 7, 0.9, 0.05
    log_income = np.linspace(-0.9, 0.9, levels)
    odds = np.exp(-((log_income - 0.85 * log_income[:, None]) ** 2) / (2 * 0.25**2))
    chain, income = peer.upload(odds / odds.sum(1, keepdims=True)), peer.upload(np.exp(log_income))
    assets = peer.upload(20 * np.linspace(0, 1, n) ** 2)

    @peer.jit
    def rewards(income: Tensor, assets: Tensor) -> Tensor:
        spending = income[:, None, None] + (1 + interest) * assets[:, None] - assets
        return xp.where(spending > 0, -2 / xp.sqrt(xp.maximum(spending, 1e-12)), -np.inf)

    @peer.jit
    def improve(value: Tensor, utility: Tensor) -> Tensor:
        better = (utility + patience * (chain @ value)[:, None, :]).max(axis=2)
        return better, xp.abs(better - value).max()

    @peer.jit
    def choose(value: Tensor, utility: Tensor) -> Tensor:
        return (utility + patience * (chain @ value)[:, None, :]).argmax(axis=2)

    @peer.jit
    def age(people: Tensor, policy: Tensor) -> Tensor:
        moved = peer.add_at(xp.zeros_like(people), (xp.arange(levels)[:, None], policy), people)
        following = chain.T @ moved
        return following, xp.abs(following - people).max()

    def run() -> Tensor:
        utility, value, change = rewards(income, assets), xp.zeros((levels, n)), 1.0
        while change > 1e-8:
            value, change = improve(value, utility)
        policy, people, change = choose(value, utility), xp.full((levels, n), 1 / (levels * n)), 1.0
        while change > 1e-10:
            people, change = age(people, policy)
        return value, people, (people * assets).sum()

    return run
