"""The Fourier transforms of benches/workloads/transforms.rs, for any module like `numpy.fft`."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from .dialect import Tensor
from .inputs import Array, uniform

SHAPES = {
    "fft_short": (1, 4096),
    "fft_medium": (1, 1 << 16),
    "fft_long": (1, 1 << 22),
    "fft_million": (1, 1_000_000),
    "fft_short_prime": (1, 10_007),
    "fft_long_prime": (1, 1_000_003),
    "rfft_long": (1, 1 << 22),
    "rfft_long_prime": (1, 500_009),
    "irfft_million": (1, 1_000_000),
    "fft_rows": (4096, 1024),
    "fft_rows_360": (10_000, 360),
    "fft_rows_prime": (2000, 1009),
    "rfft_rows": (4096, 1024),
    "rfft_rows_prime": (4000, 509),
    "irfft_rows": (4000, 1000),
    "fft_columns": (1024, 4096),
    "fft_plane": (1, 2048, 2048),
    "fft_plane_prime": (1, 1009, 1013),
    "rfft_plane": (1, 1080, 1920),
    "fft_volume": (1, 128, 128, 128),
    "fft_volume_prime": (1, 101, 103, 107),
    "irfft_volume": (1, 160, 150, 144),
    "filter_rows": (4096, 1024),
}


@dataclass(frozen=True)
class Transform:
    """A workload, whose name starts with its kind."""

    name: str
    is_double: bool

    @property
    def kind(self) -> str:
        return self.name.partition("_")[0]

    @property
    def batch_axis(self) -> int:
        return 1 if self.name == "fft_columns" else 0

    def __call__(self, scale: float) -> list[Array]:
        """The inputs."""
        shape, real = list(SHAPES[self.name]), np.float64 if self.is_double else np.float32
        shape[self.batch_axis] = max(int(shape[self.batch_axis] * scale), 1)
        if self.kind == "irfft":
            shape[-1] = shape[-1] // 2 + 1
        dtype = real if self.kind == "rfft" else np.result_type(real, np.complex64)
        filters = [uniform(2, (shape[-1],), dtype)] if self.kind == "filter" else []
        return [uniform(1, tuple(shape), dtype), *filters]

    def spelling(self, fft: ModuleType) -> Callable[..., Tensor]:
        shape = SHAPES[self.name]
        axes = tuple(axis for axis in range(len(shape)) if axis != self.batch_axis)
        if self.kind == "filter":
            return lambda x, h: fft.ifft(fft.fft(x) * h)
        # The arguments go by position, as PyTorch has other names for them.
        if len(axes) == 1:
            along_one = getattr(fft, self.kind)
            return lambda x: along_one(x, shape[axes[0]], axes[0])
        along_all = getattr(fft, f"{self.kind}n")
        return lambda x: along_all(x, shape[1:], axes)


TRANSFORMS = {
    f"{name}/{dtype}": Transform(name, dtype == "f64")
    for name in SHAPES
    for dtype in ("f32", "f64")
}
PLAIN_TRANSFORMS = [name for name, case in TRANSFORMS.items() if case.kind != "filter"]


def transforms(
    fft: ModuleType, jit: Callable[[Callable[..., Tensor]], Callable[..., Tensor]] = lambda it: it
) -> dict[str, list[Callable[..., Tensor]]]:
    return {name: [jit(case.spelling(fft))] for name, case in TRANSFORMS.items()}
