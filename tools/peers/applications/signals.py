"""Medical imaging and speech."""

import numpy as np

from ..dialect import Dialect, Tensor
from ..inputs import count, side
from ..programs.shared import Run


def tomography(peer: Dialect, scale: float) -> Run:
    """A slice of a CT scan, by filtered back-projection."""
    xp, n, rng = peer.xp, side(512, scale), np.random.default_rng(5)
    angles, detector = np.linspace(0, np.pi, 180, endpoint=False), np.linspace(-1.5, 1.5, 2 * n)
    shadows = np.zeros((len(angles), len(detector)))
    for cx, cy, radius in rng.uniform([-0.5, -0.5, 0.05], [0.5, 0.5, 0.4], (12, 3)):
        offset = detector - (cx * np.cos(angles) + cy * np.sin(angles))[:, None]
        shadows += 2 * np.sqrt(np.maximum(radius**2 - offset**2, 0))
    counts, pitch = peer.upload(1e5 * np.exp(-shadows)), detector[1] - detector[0]

    @peer.jit
    def sharpen(counts: Tensor) -> Tensor:
        frequency = xp.fft.rfftfreq(4 * n)
        ramp = frequency / pitch * xp.cos(np.pi * frequency)
        return xp.fft.irfft(xp.fft.rfft(-xp.log(counts / 1e5), 4 * n) * ramp)[:, : 2 * n]

    @peer.jit
    def smear(image: Tensor, x: Tensor, y: Tensor, view: Tensor, angle: Tensor) -> Tensor:
        position = (x * xp.cos(angle) + y * xp.sin(angle) + 1.5) / pitch
        left = xp.floor(position).astype(int)
        share = position - left
        return image + (1 - share) * view[left] + share * view[left + 1]

    def run() -> Tensor:
        x, y = xp.meshgrid(xp.linspace(-1, 1, n), xp.linspace(-1, 1, n))
        image = xp.zeros((n, n))
        for view, angle in zip(sharpen(counts), angles, strict=True):
            image = smear(image, x, y, view, angle)
        return peer.fill(image * np.pi / len(angles), x**2 + y**2 > 0.999, 0.0)

    return run


def speech(peer: Dialect, scale: float) -> Run:
    """Cepstra of some recordings, and their likeliest paths through a hidden Markov model."""
    xp, clips, states, rng = peer.xp, count(64, scale), 40, np.random.default_rng(6)
    time = np.arange(48_000) / 16_000
    pitch = rng.uniform(200, 900, (clips, 1)) * (time + 0.05 * np.sin(7 * time))
    sound = peer.upload(np.sin(2 * np.pi * pitch) + rng.normal(0, 0.2, pitch.shape))
    frames = (len(time) - 400) // 160
    corners = 700 * (10 ** (np.linspace(0, 2840, 28) / 2595) - 1)
    hertz = np.fft.rfftfreq(512, 1 / 16_000)
    mel = np.array([np.interp(hertz, corners[i : i + 3], [0, 1, 0]) for i in range(26)])
    cosines = np.cos(np.pi / 26 * np.outer(np.arange(26) + 0.5, np.arange(13)))
    moves = np.log(0.3 * rng.dirichlet(np.ones(states), states) + 0.7 * np.eye(states))
    gaussians = rng.normal(0, 1, (states, 13)), rng.uniform(0.5, 2, (states, 13))
    model = [peer.upload(table) for table in (mel, cosines, *gaussians)]
    transitions = peer.upload(moves)

    @peer.jit
    def listen(sound: Tensor, *model: Tensor) -> Tensor:
        mel, cosines, means, variances = model
        bright = sound[:, 1:] - 0.97 * sound[:, :-1]
        windows = bright[:, 160 * xp.arange(frames)[:, None] + xp.arange(400)] * xp.hamming(400)
        power = xp.abs(xp.fft.rfft(windows, 512)) ** 2 / 512
        cepstra = xp.log(power @ mel.T + 1e-10) @ cosines
        cepstra = (cepstra - cepstra.mean(axis=1, keepdims=True)) / cepstra.std(1, keepdims=True)
        misfit = (cepstra[:, :, None] - means) ** 2 / variances + xp.log(2 * np.pi * variances)
        return -0.5 * misfit.sum(axis=-1).transpose(1, 0, 2)

    @peer.jit
    def advance(score: Tensor, emission: Tensor, transitions: Tensor) -> Tensor:
        candidates = score[:, :, None] + transitions
        return candidates.max(axis=1) + emission, candidates.argmax(axis=1)

    @peer.jit
    def retreat(state: Tensor, origin: Tensor) -> Tensor:
        return origin[xp.arange(clips), state]

    def run() -> Tensor:
        score, origins = xp.zeros((clips, states)), []
        for emission in listen(sound, *model):
            score, origin = advance(score, emission, transitions)
            origins.append(origin)
        path = [score.argmax(axis=1)]
        for origin in origins[:0:-1]:
            path.append(retreat(path[-1], origin))
        return score.max(axis=1), peer.series(path[::-1])

    return run
